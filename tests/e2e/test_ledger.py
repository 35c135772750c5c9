"""Healing from what a provider's log shows, for types of which unstick knows nothing."""

import json
import sys

import pytest

from clouds.aws_errors import throttled, unavailable
from clouds.azure import GROUP
from e2e.workspace import CONFIGS

APPLY = ("apply", "-auto-approve", "-no-color")
DESTROY = ("destroy", "-auto-approve", "-no-color")
ADDRESSES = """
variable "timeout" { default = "5m" }
variable "stage" { default = "one" }
resource "azurerm_public_ip" "it" {
  for_each            = toset(["a", "b", "c"])
  name                = each.key
  location            = "westeurope"
  resource_group_name = "demo"
  allocation_method   = "Static"
  tags                = { stage = var.stage }
  timeouts { create = var.timeout }
}
"""
LOG_GROUP = """
resource "aws_cloudwatch_log_group" "it" {
  name              = "/app"
  retention_in_days = 7
}
"""
GROUP_IN_USE = """
variable "name" { default = "old" }
data "aws_subnets" "all" {}
resource "aws_security_group" "it" { name = var.name }
resource "aws_network_interface" "it" {
  subnet_id       = sort(data.aws_subnets.all.ids)[0]
  security_groups = [aws_security_group.it.id]
}
"""


@pytest.fixture
def engine():
    return "terraform"


def throttle(aws, action, **limits):
    return aws.intercept("POST", f"^{action}$", lambda request, _: throttled(request), **limits)


def lose(aws, action):
    def effect(request, proceed):
        proceed(request)
        return unavailable(request)

    return aws.intercept("POST", f"^{action}$", effect, times=1)


def assert_healed(ws, *args):
    result = ws.unstick(*APPLY, *args).expect()
    assert ws.tainted() == []
    ws.assert_plan_is_empty(*args)
    return result


def test_refused_changes_are_told_apart_and_sent_again(workspace, azure):
    ws = workspace("azure", hcl=ADDRESSES)
    for stage in ("one", "two"):
        busy = azure.refuse("PUT|PATCH", "/b$", 409, "Wait.", code="RetryableError", times=1)
        result = assert_healed(ws, f"-var=stage={stage}")
        assert (len(busy.hits), len(azure.created)) == (1, 3)
    assert "simulated-azure" not in result.output


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_create_that_timed_out_and_left_no_state_is_recorded_and_kept(workspace, azure):
    ws = workspace("azure", hcl=ADDRESSES.replace('"a", "b", ', ""), timeout="8s")
    slow = azure.keep_updating("/c$")
    apply = ws.start_unstick(*APPLY)
    apply.wait_for_output('azurerm_public_ip.it["c"]: waiting for the resource to be ready')
    assert ws.tainted() == ['azurerm_public_ip.it["c"]'], "it is in state before the wait"
    slow.clear()
    apply.finish().expect()
    assert (ws.tainted(), len(azure.requests("PUT"))) == ([], 1)


def test_somebody_elses_resource_gets_an_import_command_that_works(workspace, azure):
    ws = workspace("azure", hcl=ADDRESSES.replace('"a", "b", ', ""))
    theirs = f"{GROUP}/providers/Microsoft.Network/publicIPAddresses/c"
    azure.add(theirs, location="westeurope", properties={"publicIPAllocationMethod": "Static"})
    result = ws.unstick(*APPLY).expect(1)
    assert (ws.state(), azure.requests("PUT")) == ({}, [])
    assert f"terraform import 'azurerm_public_ip.it[\"c\"]' {theirs}" in result.stderr


@pytest.mark.parametrize("action", ["CreateLogGroup", "PutRetentionPolicy", "DescribeLogGroups"])
@pytest.mark.parametrize("fault", [throttle, lose], ids=["refused", "lost"])
def test_create_is_finished_whichever_request_fails(workspace, aws, action, fault):
    ws = workspace("aws", hcl=LOG_GROUP)
    failed = fault(aws, action, **({"times": 1} if fault is throttle else {}))
    assert_healed(ws)
    accepted = [it for it in aws.requests("POST", "^CreateLogGroup$") if it.status != 400]
    assert (len(failed.hits), len(accepted)) == (1, 1)


def test_create_that_is_present_but_now_absent_is_kept(workspace, google):
    ws = workspace("topics", topics=1)
    created = google.after("PUT", "/topics/", lambda _: None)
    # The provider waits for the topic to show, and then reads it once more.
    lagging = google.refuse("GET", "/topics/", 404, skip=1, times=1, when=lambda _: created.hits)
    assert_healed(ws)
    assert (len(created.hits), len(lagging.hits)) == (1, 1)


def test_key_whose_secret_was_lost_is_not_kept(workspace, aws):
    user = 'resource "aws_iam_user" "it" { name = "ci" }\n'
    ws = workspace(
        "aws", hcl=user + 'resource "aws_iam_access_key" "it" { user = aws_iam_user.it.name }'
    )
    lose(aws, "CreateAccessKey")
    ws.unstick(*APPLY).expect(1)
    assert list(ws.state()) == ["aws_iam_user.it"]
    assert len(aws.requests("POST", "^CreateAccessKey$")) == 1


def test_group_whose_default_rule_is_still_there_is_not_kept(workspace, aws):
    ws = workspace("aws", hcl='resource "aws_security_group" "it" {}')
    throttle(aws, "RevokeSecurityGroupEgress", times=1)
    ws.unstick(*APPLY).expect(1)
    assert ws.tainted() == ["aws_security_group.it"]


def test_update_that_stopped_between_two_requests_is_finished(workspace, aws):
    role = """
    variable "hours" { default = 1 }
    resource "aws_iam_role" "it" {
      description          = "for ${var.hours} hours"
      tags                 = { hours = "for-${var.hours}" }
      assume_role_policy   = jsonencode({ Version = "2012-10-17", Statement = [] })
    }
    """
    ws = workspace("aws", hcl=role)
    ws.plain(*APPLY).expect()
    refused = throttle(aws, "TagRole", times=1)
    assert_healed(ws, "-var=hours=2")
    assert (len(refused.hits), len(aws.requests("POST", "^UpdateRoleDescription$"))) == (1, 1)


def test_drain_runs_while_the_provider_still_retries(workspace, aws):
    ws = workspace("subnet", delete_timeout="20m")
    ws.plain(*APPLY).expect()
    instance = aws.launch_instance(*aws.subnets())
    drain = json.dumps([sys.executable, str(CONFIGS / "subnet/drain.py")])
    ws.write("unstick.toml", f"resource.aws_subnet.drain = {drain}")
    ws.unstick(*DESTROY).expect()
    assert (aws.subnets(), instance in aws.instances()) == ([], False)


def test_providers_own_retries_are_shown_with_the_blocker_and_the_cause(workspace, aws):
    ws = workspace("subnet", delete_timeout="20m")
    ws.plain(*APPLY).expect()
    instance = aws.launch_instance(*aws.subnets())
    destroy = ws.start_unstick(*DESTROY)
    destroy.wait_for_output(f"delete aws_subnet.nodes: waiting for {instance} to go away")
    aws.terminate(instance)
    assert "DependencyViolation: The subnet" in destroy.finish().expect().stderr


def test_delete_that_waits_for_a_later_step_of_the_plan_is_stopped(workspace, aws):
    ws = workspace("aws", hcl=GROUP_IN_USE)
    ws.plain(*APPLY).expect()
    before = ws.state()
    ws.write("unstick.toml", 'resource.aws_security_group.drain = "touch drained"')
    aws.refuse("POST", "^DeleteSecurityGroup$", 400, "It is in use.", code="DependencyViolation")
    result = ws.unstick(*APPLY, "-var=name=new").expect(1)
    assert "create_before_destroy" in result.stderr
    assert (ws.state().keys(), (ws.dir / "drained").exists()) == (before.keys(), False)


@pytest.mark.parametrize("is_granted", [True, False])
def test_denial_is_waited_out_only_after_a_grant_in_this_run(workspace, aws, is_granted):
    grant = 'resource "aws_iam_user" "it" { name = "deployer" }\n' * is_granted
    group = LOG_GROUP.replace("= 7", "= 7\n depends_on = [aws_iam_user.it]" * is_granted or "= 7")
    ws = workspace("aws", hcl=grant + group)
    denial = {"__type": "AccessDeniedException", "message": "user/deployer is not authorized."}
    aws.refuse("POST", "^CreateLogGroup$", 400, body=denial, times=1)
    ws.unstick(*APPLY).expect(0 if is_granted else 1)
    assert len(aws.requests("POST", "^CreateLogGroup$")) == 1 + is_granted


def test_inconsistent_final_plan_is_cured_by_a_new_one(workspace, aws):
    tags = 'default_tags {\n tags = { release = terraform_data.release.id, team = "web" }\n}'
    group = LOG_GROUP.replace("= 7", '= 7\n tags = { name = "app" }')
    ws = workspace("aws", hcl=group + 'resource "terraform_data" "release" {}')
    ws.write("override.tf", f'provider "aws" {{\n{tags}\n}}')
    result = assert_healed(ws)
    assert "only a value that the provider computes had changed" in result.stderr
