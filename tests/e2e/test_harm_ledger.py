"""A ledger must never prove more than happened."""

import threading

import pytest

from clouds import Response
from clouds.aws_errors import throttled, unavailable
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
GUARDED = """
resource "aws_cloudwatch_log_group" "it" {
  name              = "audit"
  retention_in_days = 7
  skip_destroy      = true
}
resource "aws_secretsmanager_secret" "it" {
  name                    = "db"
  recovery_window_in_days = 20
  policy                  = jsonencode({ Version = "2012-10-17", Statement = [] })
}
"""
PEERING = """
variable "accept" { type = bool }
variable "tag" { default = "old" }
resource "aws_vpc" "it" {
  count      = 2
  cidr_block = "10.${count.index}.0.0/16"
}
resource "aws_vpc_peering_connection" "it" {
  vpc_id      = aws_vpc.it[0].id
  peer_vpc_id = aws_vpc.it[1].id
  auto_accept = var.accept
  tags        = { stage = var.tag }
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


@pytest.mark.parametrize("polls", ["answered", "held", "unavailable"])
def test_update_whose_operation_is_still_running_is_no_success(workspace, google, polls):
    ws = workspace(hcl=FIREWALL)
    ws.plain(*APPLY).expect()
    running = google.stall("PATCH", "/firewalls/")
    if polls == "held":
        google.hold("GET", "/operations/", delay=12)
    if polls == "unavailable":
        google.refuse("GET", "/operations/", 503, skip=1, seconds=12)
    result = ws.unstick(*APPLY, "-var=range=10.2.0.0/16").expect(1)
    assert "did not see the cloud finish" in result.stderr
    running.clear()
    ws.unstick(*APPLY, "-var=range=10.2.0.0/16").expect()
    assert len(running.hits) == 1


def test_tainted_resource_keeps_the_settings_that_guard_its_delete(workspace, aws):
    ws = workspace("aws", hcl=GUARDED)
    denial = {"__type": "AccessDeniedException", "message": "user/ci is not authorized."}
    aws.refuse("POST", "^Put(Retention|Resource)Policy$", 400, body=denial)
    ws.unstick(*APPLY).expect(1)
    assert len(ws.tainted()) == 2
    ws.unstick("destroy", "-auto-approve").expect()
    (delete,) = aws.requests("POST", "^Delete(LogGroup|Secret)$")
    assert (delete.action, delete.json.get("RecoveryWindowInDays")) == ("DeleteSecret", 20)


def test_create_whose_unsent_switch_no_read_shows_stays_tainted(workspace, aws):
    ws = workspace("aws", hcl=PEERING, accept=True)
    throttle(aws, "DescribeVpcPeeringConnections", times=1)
    ws.unstick(*APPLY).expect(1)
    assert ws.tainted() == ["aws_vpc_peering_connection.it"]


@pytest.mark.parametrize("accept", [True, False])
def test_lost_switch_that_no_read_shows_fails_the_next_apply(workspace, aws, accept):
    ws = workspace("aws", hcl=PEERING, accept=not accept)
    ws.plain(*APPLY).expect()
    ws.set_vars(accept=accept, tag="new")
    aws.intercept("POST", "^CreateTags$", lambda request, _: unavailable(request), times=1)
    ws.write("unstick.toml", 'patience.propagation = "1s"')
    ws.unstick(*APPLY).expect(1)
    assert "`auto_accept`" in ws.unstick(*APPLY).expect(1).stderr
