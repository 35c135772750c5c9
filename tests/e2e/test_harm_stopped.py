"""Only the call that stops a machine starts it again, so no later call may pass for its end."""

import threading

import pytest

from clouds import Response
from clouds.aws_errors import throttled
from clouds.azure import GROUP

APPLY = ("apply", "-auto-approve", "-no-color")
# With this, unstick does not attach to the apply, and so has no ledger.
LOCAL_EXEC = 'resource "terraform_data" "x" {\n provisioner "local-exec" { command = "true" }\n}'
BUSY = {"message": "Another operation is in progress.", "code": "AnotherOperationInProgress"}
INSTANCE = """
variable "size" { default = "t3.micro" }
resource "aws_instance" "it" {
  ami           = "ami-12345678"
  instance_type = var.size
}
"""
MACHINE = f"""
variable "group" {{}}
variable "size" {{ default = "small" }}
resource "azurerm_linux_virtual_machine" "it" {{
  name                            = "web"
  resource_group_name             = var.group
  location                        = "westeurope"
  size                            = var.size
  admin_username                  = "deployer"
  admin_password                  = "Simulated-1-password"
  disable_password_authentication = false
  network_interface_ids           = ["{GROUP}/providers/Microsoft.Network/networkInterfaces/web"]
  source_image_id                 = "{GROUP}/providers/Microsoft.Compute/images/web"
  os_disk {{
    caching              = "None"
    storage_account_type = "Standard_LRS"
  }}
}}
"""
DISK_AND_A_NAMESAKE_OF_ITS_MACHINE = """
variable "sku" { default = "Standard_LRS" }
resource "azurerm_managed_disk" "it" {
  name                 = "data"
  resource_group_name  = "demo"
  location             = "westeurope"
  storage_account_type = var.sku
  create_option        = "Empty"
  disk_size_gb         = 8
}
resource "azurerm_network_security_group" "it" {
  name                = "web"
  resource_group_name = "demo"
  location            = "westeurope"
  tags                = { disks = var.sku }
}
"""
GOOGLE_INSTANCE = """
variable "display" { default = false }
resource "google_compute_instance" "it" {
  name                      = "web"
  zone                      = "us-central1-a"
  machine_type              = "e2-small"
  allow_stopping_for_update = true
  enable_display            = var.display
  boot_disk { source = "projects/demo/zones/us-central1-a/disks/boot" }
  network_interface { network = "default" }
}
"""


@pytest.fixture
def engine():
    return "terraform"


def simulate_power(azure):
    def show_power(*_):
        verbs = [it.path.rpartition("/")[2] for it in azure.requests("POST", "/web/")]
        power = "running" if verbs[-1:] in ([], ["start"]) else "stopped"
        return Response(200, {"statuses": [{"code": f"PowerState/{power}"}]})

    azure.intercept("POST", "/web/(powerOff|deallocate|start)$", lambda *_: Response(200, {}))
    azure.intercept("GET", "/instanceView$", show_power)
    azure.intercept("GET", "/vmSizes$", lambda *_: Response(200, {"value": [{"name": "large"}]}))


def simulate_instance(google):
    zone = "https://www.googleapis.com/compute/v1/projects/demo/zones/us-central1-a"
    done = Response(200, {"name": "operation-1", "status": "DONE", "zone": zone})
    instance = {}

    def create(request, _):
        instance.update(request.json, status="RUNNING", zone=zone, selfLink=f"{zone}/instances/web")
        instance.update(metadata={"fingerprint": "YQ=="}, tags={"fingerprint": "YQ=="})
        instance["disks"][0]["source"] = f"{zone}/disks/boot"
        return done

    def switch(request, _):
        instance["status"] = "RUNNING" if request.path.endswith("/start") else "TERMINATED"
        return done

    for path in ["", "/machineTypes/e2-small", "/disks/boot"]:
        link = zone + path
        body = {"name": link.rpartition("/")[2], "selfLink": link, "type": "diskTypes/pd-standard"}
        google.intercept("GET", f"/us-central1-a{path}$", lambda *_, it=body: Response(200, it))
    google.intercept("POST", "/instances$", create)
    google.intercept("GET", "/web$", lambda *_: Response(200, instance))
    google.intercept("POST", "/web/(stop|start)$", switch)
    google.intercept("PATCH", "/updateDisplayDevice$", lambda *_: done)
    return instance


@pytest.mark.parametrize("beside", ["", LOCAL_EXEC], ids=["ledger", "no-ledger"])
def test_each_apply_fails_until_the_instance_runs_again(workspace, aws, beside):
    ws = workspace("aws", hcl=INSTANCE + beside)
    ws.plain(*APPLY).expect()
    ws.set_vars(size="t3.large")
    failed = aws.intercept("POST", "^StartInstances$", lambda request, _: throttled(request))
    ws.unstick(*APPLY).expect(1)
    failed.clear()
    assert "start it if it is off" in ws.unstick(*APPLY).expect(1).stderr
    aws.ec2("StartInstances", **{"InstanceId.1": aws.instances()[0]})
    ws.unstick(*APPLY).expect()


@pytest.mark.parametrize("group", ["demo", "listings"])
def test_resize_that_left_the_machine_off_is_no_success(workspace, azure, group):
    simulate_power(azure)
    ws = workspace("azure", hcl=MACHINE, group=group)
    ws.plain(*APPLY).expect()
    busy = azure.refuse("PATCH", "/web$", 409, "Wait.", code="RetryableError", times=1)
    result = ws.unstick(*APPLY, "-var=size=large").expect(1)
    assert (len(busy.hits), "stops a machine" in result.stderr) == (1, True)
    assert "start it if it is off" in ws.unstick(*APPLY, "-var=size=large").expect(1).stderr


def test_resize_is_not_run_again_on_the_errors_word_alone(workspace, azure):
    simulate_power(azure)
    ws = workspace("azure", hcl=MACHINE + LOCAL_EXEC, group="demo")
    ws.plain(*APPLY).expect()
    azure.refuse("PATCH", "/web$", 409, times=1, **BUSY)
    ws.unstick(*APPLY, "-var=size=large").expect(1)
    assert len(azure.requests("PATCH", "/web$")) == 1


def test_stop_whose_answer_is_lost_is_named_and_not_waited_for(workspace, azure):
    azure.intercept("POST", "/web/powerOff$", lambda *_: None)
    simulate_power(azure)
    ws = workspace("azure", hcl=MACHINE, group="demo")
    ws.plain(*APPLY).expect()
    result = ws.unstick(*APPLY, "-var=size=large").expect(1)
    assert "stops a machine" in result.stderr
    assert "new values to show" not in result.stderr


def test_error_that_names_only_the_setting_licenses_no_second_update(workspace, google):
    words = "The resource 'projects/demo/zones/us-central1-a/instances/web' is not ready"
    google.refuse("PATCH", "/updateDisplayDevice$", 400, words, code="resourceNotReady", times=1)
    instance = simulate_instance(google)
    ws = workspace(hcl=GOOGLE_INSTANCE + LOCAL_EXEC)
    ws.plain(*APPLY).expect()
    ws.unstick(*APPLY, "-var=display=true").expect(1)
    assert len(google.requests("PATCH", "/updateDisplayDevice$")) == 1
    assert instance["status"] == "TERMINATED"


def test_disks_stop_is_not_taken_for_a_namesake_of_the_machine(workspace, azure):
    machine = f"{GROUP}/providers/Microsoft.Compute/virtualMachines/web"
    profile = {"osDisk": {"createOption": "FromImage"}}
    azure.add(machine, location="westeurope", properties={"storageProfile": profile})
    ws = workspace("azure", hcl=DISK_AND_A_NAMESAKE_OF_ITS_MACHINE)
    ws.plain(*APPLY).expect()
    azure.resources[f"{GROUP}/providers/Microsoft.Compute/disks/data"].body["managedBy"] = machine
    has_begun, has_stopped = threading.Event(), threading.Event()

    def keep_the_namesakes_call_open(request, proceed):
        has_begun.set()
        has_stopped.wait(120)
        return proceed(request)

    def show_running_once_it_is_open(*_):
        has_begun.wait(120)
        return Response(200, {"statuses": [{"code": "PowerState/running"}]})

    azure.intercept("PUT|PATCH", "SecurityGroups/web$", keep_the_namesakes_call_open)
    azure.intercept("GET", "/instanceView$", show_running_once_it_is_open, times=1)
    azure.intercept("POST", "/deallocate$", lambda *_: has_stopped.set() or Response(200, {}))
    simulate_power(azure)
    azure.refuse("PATCH", "/disks/data$", 409, times=1, **BUSY)
    ws.unstick(*APPLY, "-var=sku=Premium_LRS").expect(1)
    assert (has_stopped.is_set(), len(azure.requests("PATCH", "/disks/data$"))) == (True, 1)
