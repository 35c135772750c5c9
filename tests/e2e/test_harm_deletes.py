"""A delete reaches only the object that was approved, and only that object's absence ends it."""

import threading

import pytest

APPLY = ("apply", "-auto-approve", "-no-color")
DESTROY = ("destroy", "-auto-approve", "-no-color")
BUSY = "Another operation is in progress on this object."
#: A local-exec provisioner turns the middleware off, so a failure is healed between runs.
HOOK = 'resource "terraform_data" "hook" {\n provisioner "local-exec" { command = "true" }\n}\n'
CONFIG_MAP = """
resource "kubernetes_config_map_v1" "LABEL" {
  metadata { name = "app" }
  data = { owner = "LABEL" }
}
"""
TOPIC = """
resource "google_pubsub_topic" "LABEL" {
  name   = "app"
  labels = { owner = "LABEL" }
}
"""
NAMESPACE = """
resource "kubernetes_namespace_v1" "team" {
  metadata { name = "team" }
  timeouts { delete = "1s" }
}
"""
PROXY_PAGE = "<html><head><title>404 Not Found</title></head><body>nginx</body></html>"

both_loops = pytest.mark.parametrize("hook", ["", HOOK], ids=["in-flight", "between-runs"])


@pytest.fixture
def engine():
    return "terraform"


def rename(ws, cloud, create, hcl):
    """Applies `hcl` under a new label. The delete is performed, then the create of the same name,
    and only then is the delete answered, with a 504."""
    ws.write("it.tf", hcl.replace("LABEL", "old"))
    ws.plain("init").expect()
    ws.plain(*APPLY).expect()
    ws.write("it.tf", hcl.replace("LABEL", "new"))
    remade = threading.Event()
    held = cloud.hold(create, "")
    cloud.after("GET", "/app$", lambda _: remade.set(), when=lambda _: landed.hits)
    landed = cloud.after(create, "", lambda _: None)

    def answer_late(request, proceed):
        proceed(request)
        held.clear()
        remade.wait(120)
        return cloud.error(504)

    cloud.intercept("DELETE", "/app$", answer_late, times=1)
    return ws.unstick(*APPLY)


@both_loops
def test_renamed_config_map_survives_the_lost_delete_of_the_old_one(workspace, kubernetes, hook):
    ws = workspace("cluster", hcl=hook, init=False)
    result = rename(ws, kubernetes, "POST", CONFIG_MAP)
    assert kubernetes.deleted == ["default/app"], result.output
    assert kubernetes.config_maps["default/app"]["data"] == {"owner": "new"}
    if not hook:
        result.expect()
        assert list(ws.state()) == ["kubernetes_config_map_v1.new"]


@both_loops
def test_renamed_topic_survives_though_nothing_tells_it_from_the_old_one(workspace, google, hook):
    result = rename(workspace(hcl=hook, init=False), google, "PUT", TOPIC)
    assert google.pubsub.deleted == ["app"], result.output
    assert google.pubsub.topics["app"]["labels"]["owner"] == "new"


@both_loops
@pytest.mark.parametrize(("status", "message"), [(409, BUSY), (504, "")], ids=["busy", "timeout"])
def test_config_map_that_somebody_remade_is_spared(workspace, kubernetes, hook, status, message):
    ws = workspace("cluster", hcl=CONFIG_MAP.replace("LABEL", "ours") + hook)
    ws.plain(*APPLY).expect()

    def remake(*_):
        # The data is the same, so only the uid tells the two apart.
        kubernetes.add_config_map("app", {"owner": "ours"})
        return kubernetes.error(status, message)

    failed = kubernetes.intercept("DELETE", "/app$", remake, times=1)
    result = ws.unstick(*DESTROY)
    assert (kubernetes.deleted, len(failed.hits)) == ([], 1), result.output


def test_namespace_remade_during_the_wait_for_its_end_is_spared(workspace, kubernetes):
    ws = workspace("cluster", hcl=NAMESPACE)
    ws.plain(*APPLY).expect()
    ws.write("unstick.toml", 'timeout = "30s"')
    kubernetes.linger("team")
    destroy = ws.start_unstick(*DESTROY)
    destroy.wait_for_output("waiting for")
    kubernetes.add_namespace("team")
    result = destroy.finish()
    assert kubernetes.deleted == [], result.output
    result.expect()
    assert ws.state() == {}


def test_missing_parent_does_not_end_a_delete(workspace, rest):
    ws = workspace("objects")
    ws.plain(*APPLY).expect()
    ws.write("unstick.toml", 'timeout = "3s"')
    missing = "The project was not found."
    deletes = rest.refuse("DELETE", "/objects/", 400, missing)
    rest.refuse("GET", "/objects/", 400, missing, when=lambda _: deletes.hits)
    ws.unstick(*DESTROY).expect(1)
    assert (list(ws.state()), list(rest.objects)) == (['restapi_object.object["a"]'], ["a.1"])


def test_proxys_404_page_does_not_end_a_delete(workspace, aws):
    ws = workspace("aws", hcl='resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }')
    ws.plain(*APPLY).expect()
    ws.write("unstick.toml", 'timeout = "3s"')
    page = {"body": PROXY_PAGE, "headers": {"Content-Type": "text/html"}}
    deletes = aws.refuse("POST", "^DeleteVpc$", 404, **page)
    aws.refuse("POST", "", 404, when=lambda _: deletes.hits, **page)
    ws.unstick(*DESTROY).expect(1)
    assert (list(ws.state()), len(aws.vpcs())) == (["aws_vpc.main"], 1)


@pytest.mark.parametrize("listing", ["empty", "denied"])
def test_drain_runs_though_no_dependent_is_listed(workspace, aws, listing):
    ws = workspace("subnet", delete_timeout="1s")
    ws.plain(*APPLY).expect()
    ws.write("unstick.toml", 'patience.in_use = "30s"\nresource.aws_subnet.drain = "touch drained"')
    drained = ws.dir / "drained"
    aws.refuse(
        "POST",
        "^DeleteSubnet$",
        400,
        "The subnet has dependencies and cannot be deleted.",
        code="DependencyViolation",
        when=lambda _: not drained.exists(),
    )
    if listing == "denied":
        denial = "You are not authorized to perform this operation."
        aws.refuse("POST", "^DescribeInstances$", 403, denial, code="UnauthorizedOperation")
    result = ws.unstick(*DESTROY)
    assert drained.exists(), result.output
    result.expect()
    assert aws.subnets() == []


def test_renamed_rule_whose_id_is_a_hash_survives_the_lost_delete(workspace, aws):
    rule = """
    resource "aws_security_group_rule" "LABEL" {
      security_group_id = aws_security_group.web.id
      type              = "ingress"
      protocol          = "tcp"
      from_port         = 443
      to_port           = 443
      cidr_blocks       = ["10.0.0.0/8"]
    }
    resource "aws_security_group" "web" {}
    """
    ws = workspace("aws", hcl=rule.replace("LABEL", "old"))
    ws.plain(*APPLY).expect()
    ws.write("inline.tf", rule.replace("LABEL", "new"))
    # The provider sends one change to a group at a time, in either order.
    aws.lose("POST", "^RevokeSecurityGroupIngress$", times=1)
    result = ws.unstick(*APPLY)
    assert len(aws.requests("POST", "^RevokeSecurityGroupIngress$")) == 1, result.output


def test_denied_delete_does_not_hold_up_a_create_that_only_mentions_its_name(workspace, kubernetes):
    ws = workspace("cluster", hcl=CONFIG_MAP.replace("LABEL", "old"))
    ws.plain(*APPLY).expect()
    ws.write(
        "inline.tf",
        """
        resource "kubernetes_config_map_v1" "first" {
          metadata { name = "first" }
        }
        resource "kubernetes_config_map_v1" "new" {
          metadata {
            name   = "settings"
            labels = { of = "app" }
          }
          depends_on = [kubernetes_config_map_v1.first]
        }
        """,
    )
    held = kubernetes.hold("POST", "/configmaps", times=1)
    kubernetes.refuse("DELETE", "/app$", 403, "It is forbidden.", when=lambda _: not held.clear())
    ws.unstick(*APPLY).expect(1)
    assert "default/settings" in kubernetes.config_maps
