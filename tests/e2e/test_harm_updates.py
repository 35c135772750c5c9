"""After an update that did not end well, no later apply succeeds until the cloud is as configured.

State has the new values by then, so the plan is empty and the plain engine exits 0.
"""

import hashlib
import json

import pytest

from clouds import Response

APPLY = ("apply", "-auto-approve", "-no-color")
NOTES = ".terraform/unstick-unhealthy.json"
#: A local-exec provisioner turns the middleware off.
HOOK = 'resource "terraform_data" "hook" {\n provisioner "local-exec" { command = "true" }\n}\n'
SECRET = """
variable "revision" { default = 1 }
resource "kubernetes_secret_v1" "db" {
  metadata { name = "db" }
  data_wo          = { password = "password-${var.revision}" }
  data_wo_revision = var.revision
}
"""
CONFIG_MAP = """
variable "revision" { default = 1 }
resource "kubernetes_config_map_v1" "app" {
  metadata { name = "app" }
  data = { revision = var.revision }
}
"""


@pytest.fixture
def engine():
    return "terraform"


def applied(workspace, *args, **options):
    ws = workspace(*args, **options)
    ws.plain(*APPLY).expect()
    ws.write("unstick.toml", 'timeout = "1s"')
    return ws


def group_that_turns_unhealthy(workspace, google, hcl=None):
    """Its next apply is an update, after which it never becomes stable."""
    ws = applied(workspace, "instance-group", hcl=hcl)
    google.compute.destabilise("web")
    ws.set_vars(template="v2", timeout="1s")
    return ws


def assert_three_applies_fail(ws, google, *args):
    results = [ws.unstick(*APPLY, *args) for _ in range(3)]
    group = google.compute.groups["web"]
    assert (group.template, group.stable) == ("v2", False)
    assert [it.code for it in results] == [1, 1, 1], [it.output for it in results]


@pytest.mark.parametrize(
    ("engine", "args", "hcl"),
    [
        ("terraform", ["-state=terraform.tfstate"], None),
        ("tofu", ["-concise"], None),
        ("terraform", [], HOOK),
    ],
    ids=["state", "concise", "no-middleware"],
)
def test_stuck_update_fails_every_later_apply(workspace, google, args, hcl):
    ws = group_that_turns_unhealthy(workspace, google, hcl)
    assert_three_applies_fail(ws, google, *args)


def test_update_that_ends_in_a_failed_state_fails_every_later_apply(workspace, google):
    ws = group_that_turns_unhealthy(workspace, google)

    def fail_afterwards(request, proceed):
        error = {"code": "CONDITION_NOT_MET", "message": "The resource is in a failed state."}
        return Response(200, proceed(request).body | {"error": {"errors": [error]}})

    google.intercept("PATCH", "/instanceGroupManagers/", fail_afterwards, times=1)
    assert_three_applies_fail(ws, google)


def test_update_whose_wait_met_stale_credentials_fails_every_later_apply(workspace, google):
    ws = group_that_turns_unhealthy(workspace, google)
    stale = google.refuse(
        "GET",
        "/instanceGroupManagers/",
        401,
        "Request had invalid authentication credentials.",
        when=lambda _: google.requests("PATCH"),
        times=1,
    )
    assert_three_applies_fail(ws, google)
    assert len(stale.hits) == 1


def test_update_that_empties_a_list_and_never_arrives_is_not_called_healed(workspace, google):
    ws = workspace("instance-group")
    pools = 'resource "google_compute_instance_group_manager" "web" { target_pools = [%s] }'
    ws.write("override.tf", pools % '"projects/demo/regions/us-central1/targetPools/a"')
    ws.plain(*APPLY).expect()
    ws.write("unstick.toml", 'timeout = "3s"')
    ws.write("override.tf", pools % "")
    google.refuse("PATCH", "/instanceGroupManagers/", 504)
    result = ws.unstick(*APPLY, "--report=report.json").expect(1)
    assert google.compute.groups["web"].spec["targetPools"]
    faults = json.loads((ws.dir / "report.json").read_text())["faults"]
    assert {fault["status"] == "healed" for fault in faults} == {False}, result.output


@pytest.mark.parametrize(
    ("status", "hcl"),
    [(504, ""), (422, ""), (504, HOOK)],
    ids=["lost", "rejected", "no-middleware"],
)
def test_write_only_value_that_never_arrived_is_no_success(workspace, kubernetes, status, hcl):
    ws = applied(workspace, "cluster", hcl=SECRET + hcl)
    ws.set_vars(revision=2)
    failed = kubernetes.refuse("PATCH", "/secrets/", status, times=1)
    for _ in range(3):
        result = ws.unstick(*APPLY)
        has_arrived = kubernetes.secret("db") == {"password": "password-2"}
        assert result.code == (0 if has_arrived else 1), result.output
    assert len(failed.hits) == 1

    ws.set_vars(revision=3)
    ws.unstick(*APPLY).expect()
    assert kubernetes.secret("db") == {"password": "password-3"}
    ws.unstick(*APPLY).expect()


@pytest.mark.parametrize("hcl", [CONFIG_MAP, SECRET], ids=["readable", "write-only"])
@pytest.mark.parametrize("revision", [1, 3], ids=["reverted", "corrected"])
def test_rejected_update_raises_no_alarm_once_it_is_undone(workspace, kubernetes, hcl, revision):
    ws = applied(workspace, "cluster", hcl=hcl)
    kubernetes.refuse("PATCH", "", 422, "The value is invalid.", times=1)
    ws.unstick(*APPLY, "-var=revision=2").expect(1)
    ws.set_vars(revision=revision)
    ws.unstick(*APPLY).expect()
    ws.unstick(*APPLY).expect()


@pytest.mark.parametrize("damage", ["directory", "cut-short"])
def test_notes_that_cannot_be_read_are_an_error(workspace, damage):
    ws = workspace(hcl='resource "terraform_data" "a" {}')
    ws.write(*((f"{NOTES}/file", "") if damage == "directory" else (NOTES, '[{"workspace":')))
    assert "unstick-unhealthy.json" in ws.unstick(*APPLY).expect(1).stderr
    assert ws.state() == {}


def test_notes_of_the_first_release_still_count(workspace, google):
    ws = applied(workspace, "instance-group")
    [(address, group)] = ws.state().items()
    name = f"google_compute_instance_group_manager {group['attributes']['id']}"
    key = hashlib.sha256(name.encode()).hexdigest()
    ws.write(NOTES, json.dumps([{"workspace": "default", "address": address, "object": key}]))
    google.compute.destabilise("web")
    assert address in ws.unstick(*APPLY).expect(1).stderr
    google.compute.stabilise("web")
    (ws.dir / "unstick.toml").unlink()
    ws.unstick(*APPLY).expect()


def test_apply_to_another_backend_leaves_the_note_alone(workspace, kubernetes):
    secret = SECRET.replace('name = "db"', "name = var.stage")
    hcl = 'terraform {\n backend "local" {}\n}\nvariable "stage" {}\n' + secret
    ws = workspace("cluster", hcl=hcl, init=False)

    def apply(stage, revision):
        ws.set_vars(stage=stage, revision=revision)
        ws.plain("init", "-reconfigure", f"-backend-config=path={stage}.tfstate").expect()
        return ws.unstick(*APPLY).code

    kubernetes.refuse("PATCH", "/secrets/prod", 504, times=1)
    stages = [("prod", 1), ("prod", 2), ("staging", 1), ("staging", 2), ("prod", 2)]
    assert [apply(*it) for it in stages] == [0, 1, 0, 0, 1]


@pytest.mark.parametrize("how", ["plain", "one-piece", "moved"])
def test_note_is_cleared_however_the_value_is_sent_again(workspace, kubernetes, how):
    ws = applied(workspace, "cluster", hcl=SECRET)
    kubernetes.refuse("PATCH", "/secrets/", 504, times=1)
    ws.unstick(*APPLY, "-var=revision=2").expect(1)
    ws.set_vars(revision=3)
    if how == "plain":
        ws.plain(*APPLY).expect()
    if how == "moved":
        moved = "moved {\n from = kubernetes_secret_v1.db\n to = kubernetes_secret_v1.new\n}"
        ws.write("inline.tf", SECRET.replace('"db" {', '"new" {') + moved)
    ws.unstick(*APPLY, *["-state=terraform.tfstate"] * (how == "one-piece")).expect()
    assert kubernetes.secret("db") == {"password": "password-3"}
    assert not (ws.dir / NOTES).exists()


def test_flag_that_only_the_provider_reads_raises_no_alarm(workspace, aws):
    role = """
    variable "is_new" { default = false }
    resource "aws_iam_role" "it" {
      description           = "new: ${var.is_new}"
      force_detach_policies = var.is_new
      assume_role_policy    = jsonencode({ Version = "2012-10-17", Statement = [] })
    }
    """
    ws = applied(workspace, "aws", hcl=role)
    ws.set_vars(is_new=True)
    aws.refuse("POST", "^UpdateRole", 403, "Not authorized.", code="AccessDenied", times=1)
    assert [ws.unstick(*APPLY).code for _ in range(3)] == [1, 0, 0]
