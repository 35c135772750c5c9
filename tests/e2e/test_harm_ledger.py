"""A ledger must never prove more than happened."""

import threading

import pytest

from clouds import Response
from clouds.aws_errors import throttled
from clouds.azure import GROUP, SUBSCRIPTION

APPLY = ("apply", "-auto-approve", "-no-color")
IGNORED = """
resource "aws_cloudwatch_log_group" "it" {
  name              = "audit"
  retention_in_days = 30
  lifecycle { ignore_changes = [retention_in_days] }
}
"""
GROUP_WITH_A_RULE = """
resource "aws_security_group" "it" {
  ingress {
    from_port   = 5432
    to_port     = 5432
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/8"]
  }
}
"""
INSTANCE = """
variable "size" { default = "t3.micro" }
resource "aws_instance" "it" {
  ami           = "ami-12345678"
  instance_type = var.size
}
"""
BESIDE_A_DATA_SOURCE = """
resource "terraform_data" "first" {}
data "azurerm_log_analytics_workspace" "logs" {
  name                = "logs"
  resource_group_name = "demo"
  depends_on          = [terraform_data.first]
}
resource "azurerm_resource_group" "it" {
  name     = "theirs"
  location = "westeurope"
}
"""
FIREWALL = """
variable "range" { default = "10.1.0.0/16" }
resource "google_compute_firewall" "it" {
  name          = "web"
  network       = "default"
  source_ranges = [var.range]
  allow { protocol = "tcp" }
  timeouts { update = "10s" }
}
"""
NAMESAKES = """
resource "google_compute_network" "it" { name = "main" }
resource "google_pubsub_topic" "it" { name = "main" }
"""


@pytest.fixture
def engine():
    return "terraform"


def throttle(aws, action, **limits):
    return aws.intercept("POST", f"^{action}$", lambda request, _: throttled(request), **limits)


@pytest.mark.parametrize(
    ("hcl", "action", "word"),
    [(IGNORED, "PutRetentionPolicy", b""), (GROUP_WITH_A_RULE, "RevokeSecurityGroupEgress", b"v6")],
    ids=["ignored-setting", "default-rule"],
)
def test_create_whose_missing_step_no_plan_has_stays_tainted(workspace, aws, hcl, action, word):
    ws = workspace("aws", hcl=hcl)
    failed = throttle(aws, action, times=1, when=lambda request: word in request.body)
    result = ws.unstick(*APPLY).expect(1)
    assert (len(ws.tainted()), len(failed.hits)) == (1, 1)
    assert "healed" not in result.stderr


def test_update_that_left_the_instance_stopped_is_no_success(workspace, aws):
    ws = workspace("aws", hcl=INSTANCE)
    ws.plain(*APPLY).expect()
    failed = throttle(aws, "StartInstances")
    ws.unstick(*APPLY, "-var=size=t3.large").expect(1)
    assert failed.hits


def test_data_sources_post_is_not_taken_for_a_create(workspace, azure):
    ws = workspace("azure", hcl=BESIDE_A_DATA_SOURCE)
    azure.add(f"/subscriptions/{SUBSCRIPTION}/resourceGroups/theirs", location="westeurope")
    logs = f"{GROUP}/providers/Microsoft.OperationalInsights/workspaces/logs"
    azure.add(logs, location="westeurope", properties={"sku": {"name": "PerGB2018"}})
    read, has_posted = azure.hold("GET", "workspaces/logs$"), threading.Event()

    def deny_after_the_post(*_):
        read.clear()
        has_posted.wait(120)
        return azure.error(403, "The client does not have authorization.", "AuthorizationFailed")

    azure.intercept("POST", "(?i)sharedKeys", lambda *_: has_posted.set() or Response(200, {}))
    azure.intercept("GET", "(?i)resourceGroups/theirs$", deny_after_the_post, times=1)
    ws.unstick(*APPLY).expect(1)
    assert (has_posted.is_set(), "azurerm_resource_group.it" in ws.state()) == (True, False)


def test_answer_to_a_namesakes_poll_is_not_taken_for_a_create(workspace, google):
    ws = workspace(hcl=NAMESAKES)
    google.pubsub.add_topic("main")
    running = google.stall("POST", "/networks$")

    def deny_after_two_polls(*_):
        google.wait_for("GET", "/operations/", len(google.requests("GET", "/operations/")) + 2)
        running.clear()
        return google.error(403, "User not authorized to perform this action.")

    google.intercept("PUT", "/topics/main", deny_after_two_polls)
    ws.unstick(*APPLY).expect(1)
    assert list(ws.state()) == ["google_compute_network.it"]


def test_secret_that_the_cloud_echoes_is_hidden_before_it_is_respaced(workspace, aws):
    secret = "correct  horse  battery"
    parameter = (
        'resource "aws_ssm_parameter" "it" {\n name = "a"\n type = "String"\n value = var.it\n}'
    )
    ws = workspace("aws", hcl='variable "it" { sensitive = true }\n' + parameter, it=secret)
    error = {"__type": "ThrottlingException", "message": f"Rate exceeded for {secret}"}
    aws.refuse("POST", "^PutParameter$", 400, body=error, times=1)
    result = ws.unstick(*APPLY).expect()
    assert "Rate exceeded for [redacted]" in result.stderr
    assert "horse" not in result.output


@pytest.mark.parametrize("is_poll_held", [False, True], ids=["between-polls", "during-a-poll"])
def test_update_whose_operation_is_still_running_is_no_success(workspace, google, is_poll_held):
    ws = workspace(hcl=FIREWALL)
    ws.plain(*APPLY).expect()
    running = google.stall("PATCH", "/firewalls/")
    poll = google.hold("GET", "/operations/", skip=1 if is_poll_held else 1000)
    result = ws.unstick(*APPLY, "-var=range=10.2.0.0/16").expect(1)
    assert "had not finished" in result.stderr
    running.clear()
    poll.clear()
    ws.unstick(*APPLY, "-var=range=10.2.0.0/16").expect()
    assert len(running.hits) == 1
