"""Failures that are healed inside one run of Terraform, and those that must not be."""

import json
import re

import pytest

APPLY = ("apply", "-auto-approve", "-no-color")
DESTROY = ("destroy", "-auto-approve", "-no-color")
BUSY = "Another operation is in progress on this object."
IN_USE = "The object is in use by another resource and cannot be deleted."
LOCAL_EXEC = 'resource "terraform_data" "hook" {\n provisioner "local-exec" { command = "true" }\n}'

one_engine = pytest.mark.parametrize("engine", ["tofu"])


def applied(workspace, *args, **options):
    ws = workspace(*args, **options)
    ws.plain(*APPLY).expect()
    return ws


def assert_terraform_saw_no_error(result):
    result.expect()
    assert "Error:" not in result.output


def test_saved_plan_outlasts_a_delete_refused_three_times(workspace, google):
    ws = applied(workspace, "node-pool")
    ws.plain("plan", "-destroy", "-out=saved").expect()
    busy = google.gke.busy("pool-1", times=3)
    result = ws.unstick("apply", "-no-color", "saved")
    assert_terraform_saw_no_error(result)
    assert "the resource to stop being busy" in result.stderr
    assert len(busy.hits) == 3
    assert (google.gke.pools, ws.state()) == ({}, {})
    assert ws.leftover_processes() == ws.leftover_files() == []


def test_permanent_error_comes_back_untouched_and_is_not_resent(workspace, google):
    ws = applied(workspace, "topics", topics=1)
    ws.plain("plan", "-destroy", "-out=saved").expect()
    google.refuse("DELETE", "/topics/", 403, "User not authorized to perform this action.")
    google.log.clear()
    result = ws.unstick("apply", "-no-color", "saved").expect(1)
    requests = [request.method for request in google.requests("*", "/topics/")]
    assert requests == ["DELETE"]
    plain = ws.plain(*DESTROY).expect(1)
    assert plain.stderr.strip() in result.stderr


def test_failed_pool_is_tried_a_few_times_and_not_waited_for(workspace, google):
    ws = applied(workspace, "node-pool")
    refused = google.gke.fail("pool-1")
    # GKE deletes a failed pool. This table gives it the ways of IONOS, whose error it answers with.
    ws.write("unstick.toml", 'rules = ["pools.toml"]\n')
    ws.write(
        "pools.toml",
        '[[resource]]\nname = "test.pool"\nterraform = ["google_container_node_pool"]\n'
        'states = [{ names = ["ERROR"], phase = "failed", delete = "force" }]\n',
    )
    result = ws.unstick(*DESTROY).expect(1)
    assert "VDC-14-1832" in result.text
    assert "stays in state ERROR, which waiting will not change" in result.text
    assert len(refused.hits) == 3


@one_engine
def test_failed_pool_that_should_take_its_delete_gets_two_minutes(workspace, google):
    ws = applied(workspace, "node-pool")
    refused = google.gke.fail("pool-1")
    destroy = ws.start_unstick(*DESTROY)
    destroy.wait_for_output("to be accepted in state ERROR")
    refused.clear()
    result = destroy.finish()
    assert_terraform_saw_no_error(result)
    assert re.search(r"in state ERROR.*, \w+ of 2m: ", result.stderr, re.MULTILINE), result.stderr


@one_engine
def test_delete_that_outlasts_the_providers_timeout_is_waited_for(workspace, google):
    ws = workspace("node-pool")
    override = 'resource "google_container_node_pool" "pool" {\n timeouts { delete = "3s" }\n}'
    ws.write("override.tf", override)
    ws.plain(*APPLY).expect()
    accepted = {"name": "slow", "status": "RUNNING"}
    deletes = google.refuse("DELETE", "/nodePools/", 200, body=accepted)
    google.refuse("GET", "/operations/slow", 200, body=accepted)
    destroy = ws.start_unstick(*DESTROY)
    destroy.wait_for_output("waiting for the resource to be gone")
    del google.gke.pools["pool-1"]
    assert_terraform_saw_no_error(destroy.finish())
    assert (len(deletes.hits), ws.state()) == (1, {})


@one_engine
def test_long_wait_ends_the_run_so_that_what_was_made_is_saved(workspace, rest):
    ws = workspace("objects", names=["a", "b"])
    throttled = rest.throttle("POST", "/objects", retry_after=21, skip=1, times=1)
    resent = rest.hold("POST", "/objects", skip=1)
    apply = ws.start_unstick(*APPLY, "-parallelism=1")
    resent.wait()
    assert "Error:" in apply.output
    assert len(ws.state()) == 1
    resent.clear()
    assert "Resources: 2 added" in apply.finish().expect().stdout
    assert rest.requests("POST")[-1].at - throttled.hits[0].at >= 21
    assert sorted(rest.created) == ["a", "b"]


@one_engine
def test_state_command_says_when_to_send_the_delete_again(workspace, rest):
    name = "a;>pwned"
    ws = applied(workspace, "objects", names=[name])
    ws.write(
        "state.sh",
        'echo "$UNSTICK_TYPE $UNSTICK_ATTR_PATH $UNSTICK_ID" >> asked\n'
        'if [ "$(wc -l < asked)" -lt 3 ]; then echo DEPLOYING; else echo ACTIVE; fi\n',
    )
    ws.write("unstick.toml", '[resource.restapi_object]\nstate = "sh state.sh"\n')
    asked = ws.dir / "asked"
    deploying = lambda _: not asked.exists() or asked.read_text().count("\n") < 3  # noqa: E731
    busy = rest.refuse("DELETE", "/objects/", 409, BUSY, when=deploying)
    result = ws.unstick(*DESTROY)
    assert_terraform_saw_no_error(result)
    assert "to leave state DEPLOYING" in result.stderr
    assert len(busy.hits) == 1
    assert asked.read_text().splitlines()[0] == f"restapi_object /objects {name}.1"
    assert not (ws.dir / "pwned").exists()


def test_blocked_subnet_names_its_blocker_and_then_is_drained(workspace, aws):
    ws = applied(workspace, "subnet")
    [subnet] = aws.subnets()
    instance = aws.launch_instance(subnet)
    assert "DependencyViolation" in ws.plain(*DESTROY).expect(1).text
    assert f"blocked by {instance}" in ws.unstick(*DESTROY).expect(1).text
    assert aws.instances() == [instance]
    drain = 'echo "$UNSTICK_BLOCKERS" > blockers; python drain.py'
    ws.write("unstick.toml", f"[resource.aws_subnet]\ndrain = '{drain}'\n")
    assert_terraform_saw_no_error(ws.unstick(*DESTROY))
    assert (ws.dir / "blockers").read_text().split() == [instance]
    assert aws.instances() == aws.subnets() == aws.vpcs() == []
    assert ws.state() == {}


@one_engine
def test_drain_serves_only_a_blocked_delete_and_is_not_repeated_if_it_fails(workspace, rest):
    ws = applied(workspace, "objects")
    ws.write("unstick.toml", '[resource.restapi_object]\ndrain = "echo ran >> drains; false"\n')
    rest.refuse("PUT", "/objects/", 409, IN_USE, times=1)
    ws.unstick(*APPLY, "-var=size=2")
    assert not (ws.dir / "drains").exists()
    rest.refuse("DELETE", "/objects/", 409, IN_USE)
    assert "the drain step failed" in ws.unstick(*DESTROY).expect(1).text
    assert (ws.dir / "drains").read_text() == "ran\n"


@one_engine
def test_drain_that_times_out_is_killed_with_its_children(workspace, rest):
    ws = applied(workspace, "objects", hcl=LOCAL_EXEC)
    drain = "sleep 600 & echo draining; wait"
    ws.write("unstick.toml", f'[resource.restapi_object]\ntimeout = 2\ndrain = "{drain}"\n')
    rest.refuse("DELETE", "/objects/", 409, IN_USE)
    assert "draining" in ws.unstick(*DESTROY).expect(1).stderr
    assert ws.leftover_processes() == []


def test_every_kind_of_call_is_healed_on_protocol_6(workspace, rest):
    ws = workspace("objects")
    faults = [rest.throttle("POST", "/objects", times=1)]
    assert_terraform_saw_no_error(ws.unstick(*APPLY))
    ws.write(
        "found.tf",
        'data "restapi_object" "found" {\n'
        'path = "/objects"\nsearch_key = "name"\nsearch_value = "a"\n}\n',
    )
    faults.append(rest.refuse("GET", "/objects$", 408, times=1))
    faults.append(rest.throttle("GET", "/objects/", times=1))
    assert_terraform_saw_no_error(ws.unstick("plan", "-no-color"))
    (ws.dir / "found.tf").unlink()
    faults.append(rest.refuse("PUT", "/objects/", 409, BUSY, times=1))
    assert_terraform_saw_no_error(ws.unstick(*APPLY, "-var=size=2"))
    assert rest.objects["a.1"]["size"] == 2
    faults.append(rest.refuse("DELETE", "/objects/", 408, times=1))
    assert_terraform_saw_no_error(ws.unstick(*DESTROY))
    assert [len(fault.hits) for fault in faults] == [1] * 5
    assert (rest.created, rest.objects) == (["a"], {})


def test_every_kind_of_call_is_healed_on_protocol_5(workspace, google):
    google.pubsub.add_topic("theirs")
    ws = workspace("topics", hcl='data "google_pubsub_topic" "it" { name = "theirs" }', topics=1)
    faults = [google.refuse("PUT", "/topics/", 409, BUSY, times=1)]
    faults.append(google.refuse("GET", "/topics/theirs", 409, BUSY, times=1))
    assert_terraform_saw_no_error(ws.unstick(*APPLY))
    ws.set_vars(revision="2")
    faults.append(google.refuse("GET", "/topics/topic-0", 409, BUSY, times=1))
    faults.append(google.refuse("PATCH", "/topics/", 409, BUSY, times=1))
    assert_terraform_saw_no_error(ws.unstick(*APPLY))
    assert [len(fault.hits) for fault in faults] == [1] * 4
    assert google.pubsub.created == ["topic-0"]
    assert google.pubsub.topics["topic-0"]["labels"]["revision"] == "2"


@pytest.mark.parametrize("engine", ["terraform"])
def test_one_throttled_call_holds_back_its_siblings(workspace, rest):
    ws = workspace("objects", names=["a", "b", "c"])
    # The second request is the throttled one, so no sibling is still on its way by then.
    # The first one's slot comes free only once the throttled call is asleep.
    held = rest.hold("POST", "/objects", times=1)
    throttled = rest.throttle("POST", "/objects", retry_after=3, times=1)
    apply = ws.start_unstick(*APPLY, "-parallelism=2")
    apply.wait_for_output("the rate limit to lift")
    held.clear()
    assert_terraform_saw_no_error(apply.finish())
    later = [it for it in rest.requests("POST") if it not in throttled.hits + held.hits]
    assert min(request.at for request in later) - throttled.hits[0].at >= 3
    assert sorted(rest.created) == ["a", "b", "c"]


def test_create_that_may_have_happened_is_never_sent_twice(workspace, rest):
    ws = workspace("objects")
    rest.lose("POST", "/objects", "drop", times=1)
    assert "another create could make a second" in ws.unstick(*APPLY).expect(1).text
    assert rest.created == ["a"]


@one_engine
def test_create_with_a_unique_name_is_sent_again_once_seen_absent(workspace, kubernetes):
    ws = workspace("config-maps", maps=1)
    failed = kubernetes.refuse("POST", "/configmaps", 500, "etcdserver: leader changed", times=1)
    assert_terraform_saw_no_error(ws.unstick(*APPLY))
    assert len(failed.hits) == 1
    assert kubernetes.created == ["default/app-0"]


@one_engine
def test_update_is_not_sent_again_over_somebody_elses_change(workspace, google):
    ws = applied(workspace, "topics", topics=1)
    labels = google.pubsub.topics["topic-0"]["labels"]

    def lose_the_race(request, proceed):
        labels["revision"] = "theirs"
        return google.error(409, BUSY)

    google.intercept("PATCH", "/topics/", lose_the_race, times=1)
    ws.unstick(*APPLY, "-var=revision=2").expect(1)
    assert google.pubsub.topics["topic-0"]["labels"]["revision"] == "theirs"


@one_engine
def test_update_that_may_have_happened_is_not_sent_again(workspace, rest):
    ws = applied(workspace, "objects")
    rest.lose("PUT", "/objects/", "drop", times=1)
    ws.unstick(*APPLY, "-var=size=2")
    assert len(rest.requests("PUT")) == 1


@one_engine
def test_unknown_error_is_not_resent_even_for_a_delete(workspace, rest):
    ws = applied(workspace, "objects")
    odd = rest.refuse("DELETE", "/objects/", 418, "The flux is misaligned.")
    assert "The flux is misaligned." in ws.unstick(*DESTROY).expect(1).text
    assert len(odd.hits) == 1


@one_engine
def test_wait_ends_at_its_deadline_with_the_original_error(workspace, rest, tmp_path):
    ws = applied(workspace, "objects")
    ws.write("unstick.toml", 'patience.busy = "2s"\n')
    rest.refuse("DELETE", "/objects/", 409, f"{BUSY} Signature: hush-hush")
    report = tmp_path / "report.json"
    result = ws.unstick(*DESTROY, "--report", str(report)).expect(1)
    assert BUSY in result.text
    assert "of waiting for the resource to stop being busy" in result.text
    assert list(ws.state()) == ['restapi_object.object["a"]']
    assert json.loads(report.read_text())
    assert "hush-hush" not in report.read_text()
    assert result.text.count("hush-hush") == 1


def test_ctrl_c_ends_a_wait_and_keeps_what_was_done(workspace, rest):
    ws = applied(workspace, "objects", names=["a", "b"])
    rest.refuse("DELETE", "/objects/a", 409, BUSY)
    destroy = ws.start_unstick(*DESTROY)
    destroy.wait_for_output("the resource to stop being busy")
    destroy.wait_for_output("Destruction complete")
    destroy.ctrl_c()
    result = destroy.finish()
    assert result.code != 0
    assert BUSY in result.text
    assert list(ws.state()) == ['restapi_object.object["a"]']
    assert ws.leftover_processes() == ws.leftover_files() == []


def test_held_call_does_not_starve_the_delete_that_it_waits_for(workspace, rest):
    ws = applied(workspace, "objects", names=["a", "b"])
    first = {}

    def is_blocked(request):
        """Whichever is tried first is in use by the other, which no edge tells Terraform."""
        return first.setdefault("path", request.path) == request.path and len(rest.objects) > 1

    rest.refuse("DELETE", "/objects/", 409, IN_USE, when=is_blocked)
    ws.unstick(*DESTROY, "-parallelism=1").expect()
    assert (rest.objects, ws.state()) == ({}, {})


@one_engine
def test_pool_whose_create_timed_out_is_kept_once_it_runs(workspace, google):
    ws = workspace("node-pool", timeout="1s")
    google.gke.slow_create("pool-1", 3600)
    apply = ws.start_unstick(*APPLY)
    apply.wait_for_output("PROVISIONING")
    google.gke.fill("pool-1")
    apply.finish().expect()
    assert (google.gke.created, google.gke.deleted, ws.tainted()) == (["pool-1"], [], [])


@one_engine
def test_different_pool_that_takes_the_name_during_a_lost_create_is_not_ours(workspace, google):
    def lose_the_race(request, proceed):
        google.gke.add_pool("pool-1", initialNodeCount=7)
        return google.error(504)

    ws = workspace("node-pool")
    google.intercept("POST", "/nodePools$", lose_the_race, times=1)
    assert "import google_container_node_pool.pool" in ws.unstick(*APPLY).expect(1).text
    assert ws.state() == {}
    assert google.gke.pools["pool-1"].size == 7
