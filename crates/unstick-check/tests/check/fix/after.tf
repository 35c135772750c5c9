resource "aws_instance" "head" {
  for_each = var.clusters # one each
  ami      = var.ami

  connection {
    host        = aws_instance.head[each.key].public_ip
    private_key = file(var.private_key_path) # not the key itself
  }

  provisioner "remote-exec" {
    inline = ["setup ${var.ami}"]
  }

  tags = {}
}

# Is destroyed before aws_instance.head, and runs its destroy-time provisioners.
resource "terraform_data" "head_destroy" {
  for_each = var.clusters

  triggers_replace = aws_instance.head[each.key].id

  input = {
    head_public_ip   = aws_instance.head[each.key].public_ip
    private_key_path = var.private_key_path
    private_ip       = aws_instance.head[each.key].private_ip
    queues           = each.value.queues
  }

  connection {
    host        = self.input.head_public_ip
    private_key = file(self.input.private_key_path) # not the key itself
  }

  # The autoscaler's nodes block the subnet.
  provisioner "remote-exec" {
    when       = destroy
    on_failure = continue
    inline = [
      <<-SH
        echo é ${each.key} ${self.input.private_ip}
        %{for queue in self.input.queues~}
          stop ${queue} $${HOME}
        %{endfor~}
      SH
    ]
  } # then it can go
}

output "done" {
  value = true
}
