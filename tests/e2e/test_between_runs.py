"""Failures that changed something are healed by a new plan, with real providers."""

import json
import os
import re
import signal

import pytest

APPLY = ("apply", "-auto-approve", "-no-color")
POOL = "google_container_node_pool.pool"
POOL_BLOCK = 'resource "google_container_node_pool" "pool"'
GROUP = "google_compute_instance_group_manager.web"
one_engine = pytest.mark.parametrize("engine", ["tofu"])
other_engine = pytest.mark.parametrize("engine", ["terraform"])


def faults(ws):
    report = json.loads((ws.dir / "report.json").read_text())
    return [(fault["status"], fault["address"]) for fault in report["faults"]]


def crash_provider(ws):
    for pid, command in ws.processes().items():
        if "terraform-provider-google" in command.split()[0]:
            os.kill(pid, signal.SIGKILL)


def assert_settled(ws):
    assert ws.tainted() == []
    ws.assert_plan_is_empty()
    assert ws.leftover_processes() == []
    assert ws.leftover_files() == []
    assert list(ws.dir.glob("unstick-*")) == []


def test_partial_create_is_kept_once_it_fills(workspace, google):
    plain = workspace("node-pool")
    google.gke.stockout("pool-1")
    assert "GCE_STOCKOUT" not in plain.plain(*APPLY).expect(1).text
    assert plain.tainted() == [POOL]
    del google.gke.pools["pool-1"]

    ws = workspace("node-pool")
    google.gke.stockout("pool-1")
    apply = ws.start_unstick(*APPLY, "--report", "report.json")
    apply.wait_for_output("waiting for")
    assert ws.tainted() == [POOL], "it is recorded before it is waited for"
    google.gke.fill("pool-1")
    result = apply.finish().expect()

    assert "GCE_STOCKOUT" in result.stderr
    assert "Apply complete! Resources: 2 added, 0 changed, 0 destroyed." in result.stdout
    assert (google.gke.created, google.gke.deleted) == (["pool-1", "pool-1"], [])
    assert google.gke.pools["pool-1"].status == "RUNNING"
    assert faults(ws) == [("healed", POOL)]
    assert_settled(ws)


@one_engine
def test_pool_that_never_fills_stays_recorded_and_is_explained(workspace, google):
    ws = workspace("node-pool")
    ws.write("unstick.toml", '[resource.google_container_node_pool]\ntimeout = "2s"')
    google.gke.stockout("pool-1")
    result = ws.unstick(*APPLY, "--report", "report.json").expect(1)
    assert result.stderr.index("in the error state") < result.stderr.index("did not heal")
    assert f"tofu untaint {POOL}" in result.stderr
    assert "Pending: us-central1" in result.stderr
    assert faults(ws) == [("pending", POOL)]
    assert list(ws.state()) == ws.tainted() == [POOL]


@other_engine
def test_resource_with_a_provisioner_is_never_kept(workspace, google):
    ws = workspace("node-pool")
    provisioner = """
      provisioner "remote-exec" {
        inline = ["true"]
        connection { host = "127.0.0.1" }
      }
      timeouts {"""
    main = ws.dir / "main.tf"
    main.write_text(main.read_text().replace("timeouts {", provisioner))
    google.gke.stockout("pool-1")
    apply = ws.start_unstick(*APPLY)
    apply.wait_for_output("Error:")
    google.gke.fill("pool-1")
    assert "has a provisioner" in apply.finish().expect(1).stderr
    assert ws.tainted() == [POOL]


def test_unhealthy_update_succeeds_only_once_the_group_is_stable(workspace, google):
    ws = workspace("instance-group")
    ws.plain(*APPLY).expect()
    google.compute.destabilise("web")
    ws.set_vars(template="v2", timeout="3s")
    ws.plain(*APPLY).expect(1)

    ws.set_vars(template="v3")
    apply = ws.start_unstick(*APPLY, "--report", "report.json")
    apply.wait_for_output("web: waiting for")
    google.compute.stabilise("web")
    apply.finish().expect()
    group = google.compute.groups["web"]
    assert (group.template, group.stable) == ("v3", True)
    assert faults(ws) == [("healed", GROUP)]
    assert_settled(ws)


@other_engine
def test_group_that_stays_unhealthy_is_no_success(workspace, google):
    ws = workspace("instance-group")
    ws.plain(*APPLY).expect()
    google.compute.destabilise("web")
    ws.set_vars(template="v2", timeout="3s")
    ws.write("unstick.toml", 'timeout = "2s"')
    result = ws.unstick(*APPLY, "--report", "report.json").expect(1)
    assert "Apply complete!" not in result.stdout
    assert "does not show that it is healthy" in result.stderr
    assert faults(ws) == [("pending", GROUP)]

    assert "projects/" not in (ws.dir / ".terraform/unstick-unhealthy.json").read_text(), "no id"
    ws.assert_plan_is_empty()
    assert "an earlier apply failed" in ws.unstick(*APPLY).expect(1).stderr
    assert (
        "an earlier apply failed" in ws.unstick(*APPLY, "-state=terraform.tfstate").expect(1).stderr
    )

    ws.write("unstick.toml", 'timeout = "60s"')
    waiting = ws.start_unstick(*APPLY)
    waiting.wait_for_output("waiting for")
    google.refuse(
        "GET",
        "instanceGroupManagers",
        401,
        "Request had invalid authentication credentials.",
        times=1,
    )
    assert "the credentials went stale" in waiting.finish().expect(1).stderr

    google.compute.stabilise("web")
    ws.unstick(*APPLY, "--report", "report.json").expect()
    assert faults(ws) == [("healed", GROUP)]
    assert not (ws.dir / ".terraform/unstick-unhealthy.json").exists()


def test_stale_token_in_a_saved_plan_is_read_again(workspace, kubernetes):
    ws = workspace("config-maps")
    ws.plain("plan", "-out=saved", "-var=greeting=approved").expect()
    kubernetes.expire_tokens()
    (ws.dir / "for-plain").write_bytes((ws.dir / "saved").read_bytes())
    assert "Unauthorized" in ws.plain(*APPLY, "for-plain", "-no-color").expect(1).text
    (ws.dir / "terraform.tfstate").unlink()

    ws.unstick(*APPLY, "saved").expect()
    assert sorted(kubernetes.created) == ["default/app-0", "default/app-1"]
    assert kubernetes.config_maps["default/app-1"]["data"] == {"greeting": "approved"}
    ws.set_vars(greeting="approved")
    assert_settled(ws)

    ws.plain("plan", "-destroy", "-refresh=false", "-out=saved").expect()
    kubernetes.expire_tokens()
    ws.unstick(*APPLY, "saved").expect()
    assert kubernetes.config_maps == {} == ws.state()


def test_token_that_expires_in_the_middle_of_a_create(workspace, kubernetes):
    ws = workspace("config-maps")
    kubernetes.expire_mid_create()
    result = ws.unstick("apply", "-auto-approve", "-json", "-parallelism=1").expect()
    messages = [json.loads(line) for line in result.stdout.splitlines()]
    assert [it["type"] for it in messages].count("version") == 1
    assert [it for it in messages if it["type"] == "change_summary"][-1]["changes"]["add"] == 2
    assert sorted(kubernetes.created) == ["default/app-0", "default/app-1"]
    assert kubernetes.deleted == []
    assert_settled(ws)


def test_token_that_is_not_read_until_the_apply_ends_with_the_target_to_run(workspace, kubernetes):
    ws = workspace("config-maps")
    main = ws.dir / "main.tf"
    text = re.sub(r'(?m)^(data ".*)$', r"\1\ndepends_on = [terraform_data.c]", main.read_text())
    main.write_text(text + 'variable "c" {}\nresource "terraform_data" "c" { input = var.c }')
    ws.plain(*APPLY, "-var=c=1").expect()
    ws.set_vars(c="2")
    assert "apply -target=data." in ws.unstick("plan", "-json").expect(1).stderr
    [target] = re.findall(r"apply (-target=.*)", ws.unstick(*APPLY).expect(1).stderr)
    ws.unstick(*APPLY, target).expect()
    assert_settled(ws)


@one_engine
def test_create_cut_off_by_a_crash_is_adopted(workspace, google):
    ws = workspace("node-pool")
    google.after("POST", "/nodePools$", lambda *_: crash_provider(ws), times=1)
    result = ws.unstick(*APPLY).expect()
    assert "Plugin did not respond" in result.stderr
    assert "verified and imported" in result.stderr
    assert (google.gke.created, google.gke.deleted) == (["pool-1"], [])
    assert_settled(ws)


def test_lost_create_is_adopted(workspace, google):
    ws = workspace("node-pool")
    google.lose("POST", "/nodePools$", "504", times=1)
    ws.unstick(*APPLY, "--report", "report.json").expect()
    assert (google.gke.created, google.gke.deleted) == (["pool-1"], [])
    assert sorted(ws.state()) == [POOL, "terraform_data.dependent"]
    assert faults(ws) == [("healed", POOL)]
    assert_settled(ws)


@other_engine
def test_lost_create_of_a_requested_replace_is_imported_and_not_replaced_again(workspace, google):
    ws = workspace("node-pool")
    ws.plain(*APPLY).expect()
    google.lose("POST", "/nodePools$", "504", times=1)
    assert "1 imported" in ws.unstick(*APPLY, f"-replace={POOL}").expect().stdout
    assert (google.gke.created, google.gke.deleted) == (["pool-1", "pool-1"], ["pool-1"])
    assert_settled(ws)


@other_engine
def test_deposed_pool_stays_until_its_tainted_successor_is_ready(workspace, google):
    ws = workspace("node-pool")
    ws.plain(*APPLY).expect()
    successor = 'name = "pool-2"\n lifecycle { create_before_destroy = true }'
    ws.write("override.tf", f"{POOL_BLOCK} {{\n {successor}\n}}")
    google.gke.stockout("pool-2")
    apply = ws.start_unstick(*APPLY)
    apply.wait_for_output("waiting for")
    assert (ws.tainted(), len(ws.state()), google.gke.deleted) == ([POOL], 3, [])
    google.gke.fill("pool-2")
    apply.finish().expect()
    assert (google.gke.created, google.gke.deleted) == (["pool-1", "pool-2"], ["pool-1"])
    assert_settled(ws)


@one_engine
def test_somebody_elses_pool_is_not_adopted(workspace, google):
    ws = workspace("node-pool")
    google.gke.add_pool("pool-1")
    result = ws.unstick(*APPLY).expect(1)
    assert f"tofu import {POOL} " in result.stderr
    assert ws.state() == {}
    assert google.gke.deleted == []


@other_engine
def test_pool_that_was_there_before_a_lost_create_is_not_adopted(workspace, google):
    ws = workspace("node-pool")
    google.gke.add_pool("pool-1")
    google.lose("POST", "/nodePools$", "504", times=1)
    ws.unstick(*APPLY).expect(1)
    assert ws.state() == {}


@one_engine
def test_crashed_provider_is_started_again(workspace, google):
    ws = workspace("topics", topics=1)
    ws.plain(*APPLY).expect()
    held = google.hold("DELETE", "/topics/", times=1)
    destroy = ws.start_unstick("destroy", "-auto-approve", "-no-color")
    held.wait()
    crash_provider(ws)
    result = destroy.finish().expect()
    assert "Destroy complete! Resources: 1 destroyed." in result.stdout
    assert google.pubsub.topics == {} == ws.state()


@other_engine
def test_busy_delete_is_healed_without_the_middleware(workspace, google):
    hook = (
        'resource "terraform_data" "hook" {\n provisioner "local-exec" { command = "env > env" }\n}'
    )
    ws = workspace("node-pool", hcl=hook)
    ws.unstick(*APPLY).expect()
    assert "TF_REATTACH_PROVIDERS" not in (ws.dir / "env").read_text()
    google.gke.busy("pool-1", times=1)
    result = ws.unstick("destroy", "-auto-approve", "-no-color").expect()
    assert "Destroy complete! Resources: 3 destroyed." in result.stdout
    assert google.gke.pools == {}


@other_engine
def test_pool_that_reconciles_for_longer_than_the_provider_waits_is_deleted(workspace, google):
    ws = workspace("node-pool")
    ws.write("override.tf", f'{POOL_BLOCK} {{\n timeouts {{ delete = "3s" }}\n}}')
    ws.plain(*APPLY).expect()
    google.gke.pools["pool-1"].set_status("RECONCILING")
    destroy = ws.start_unstick("destroy", "-auto-approve", "-no-color")
    destroy.wait_for_output("waiting for")
    google.gke.fill("pool-1")
    destroy.finish().expect()
    assert google.gke.pools == {} == ws.state()


def test_state_lock_is_waited_for_and_never_broken(workspace, backend):
    ws = workspace("http-backend")
    backend.hold_lock(times=3)
    result = ws.unstick(*APPLY).expect()
    assert result.stderr.count("Error acquiring the state lock") == 1
    assert "the state lock: waiting for" in result.stderr
    assert list(ws.state()) == ["terraform_data.item"]
    unlocks = len(backend.requests("UNLOCK"))
    assert unlocks == 2, "one for the plan and one for the apply"

    backend.hold_lock()
    ws.write("unstick.toml", 'patience.busy = "1s"')
    assert "gave up after" in ws.unstick(*APPLY).expect(1).stderr
    assert len(backend.requests("UNLOCK")) == unlocks


def test_nothing_is_retried_once_state_was_not_saved(workspace, backend):
    ws = workspace("http-backend")
    backend.refuse_writes()
    result = ws.unstick(*APPLY, "--report", "report.json").expect(1)
    assert result.stdout.count("Creating...") == 1
    assert "state push" in result.stderr.partition("did not heal")[2]
    assert json.loads((ws.dir / "report.json").read_text())["runs"] == 2
    assert (ws.dir / "errored.tfstate").exists()


@one_engine
def test_blocked_delete_is_drained_without_the_middleware(workspace, google):
    hook = 'resource "terraform_data" "hook" {\n provisioner "local-exec" { command = "true" }\n}'
    ws = workspace("topics", hcl=hook, topics=1)
    ws.plain(*APPLY).expect()
    drain = "echo $UNSTICK_ID $UNSTICK_ATTR_NAME >> drained"
    ws.write("unstick.toml", f'resource.google_pubsub_topic.drain = "{drain}"')
    drained = ws.dir / "drained"
    message = "The topic is already being used by a subscription"
    google.refuse("DELETE", "/topics/", 400, message, when=lambda _: not drained.exists())
    ws.unstick("destroy", "-auto-approve").expect()
    assert drained.read_text() == "projects/demo/topics/topic-0 topic-0\n"
    assert google.pubsub.topics == {}
