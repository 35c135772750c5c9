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

  # The autoscaler's nodes block the subnet.
  provisioner "remote-exec" {
    when       = destroy
    on_failure = continue
    inline = [
      <<-SH
        echo é ${each.key} ${self.private_ip}
        %{for queue in each.value.queues~}
          stop ${queue} $${HOME}
        %{endfor~}
      SH
    ]
  } # then it can go

  tags = {}
}

output "done" {
  value = true
}
