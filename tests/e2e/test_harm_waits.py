"""Waiting costs nothing that the plain engine would have spared: no unsaved create, and no more
than one deadline for one cause."""

import json
from collections import Counter
from pathlib import Path

import pytest

APPLY = ("apply", "-auto-approve", "-no-color")
BUSY = "Another operation is in progress on this object."
BACKEND = 'terraform {\n backend "http" {}\n}\n'
TIMESTAMP = 'output "deployed_at" { value = timestamp() }\n'
#: These take ten seconds at least. A slow machine makes fewer tries in a time, never more.
TRIES = 10


@pytest.fixture
def engine():
    return "terraform"


def busy_until_saved(rest, method, state):
    """Refuses the calls for "b" until `state()` has "a", or for `TRIES` tries."""

    def is_refused(request):
        return request.json["name"] == "b" and '"a.1"' not in state()

    return rest.refuse(method, "/objects", 409, BUSY, when=is_refused, times=TRIES)


def local_state(ws):
    path = ws.dir / "terraform.tfstate"
    return path.read_text() if path.exists() else ""


@pytest.mark.parametrize("hcl", ["", TIMESTAMP], ids=["plain", "timestamp"])
def test_create_reaches_the_backend_while_another_waits(workspace, rest, backend, hcl):
    ws = workspace("objects", hcl=BACKEND + hcl, names=["a", "b"])
    busy = busy_until_saved(rest, "POST", lambda: json.dumps(backend.state))
    result = ws.unstick(*APPLY)
    assert 0 < len(busy.hits) < TRIES, result.output
    result.expect()
    assert (sorted(rest.created), len(ws.state())) == (["a", "b"], 2)


def test_create_reaches_the_backend_while_an_update_waits(workspace, rest, backend):
    ws = workspace("objects", hcl=BACKEND, names=["b"])
    ws.plain(*APPLY).expect()
    ws.set_vars(names=["a", "b"], size=2)
    busy = busy_until_saved(rest, "PUT", lambda: json.dumps(backend.state))
    result = ws.unstick(*APPLY)
    assert 0 < len(busy.hits) < TRIES, result.output
    result.expect()
    assert (rest.created, rest.objects["b.1"]["size"]) == (["b", "a"], 2)


@pytest.mark.parametrize("engine", ["tofu"])
@pytest.mark.parametrize("args", [[], ["-state=terraform.tfstate"]], ids=["plain", "no-new-plan"])
def test_create_reaches_tofus_state_file_while_another_waits(workspace, rest, args):
    ws = workspace("objects", names=["a", "b"])
    busy = busy_until_saved(rest, "POST", lambda: local_state(ws))
    result = ws.unstick(*APPLY, *args)
    assert 0 < len(busy.hits) < TRIES, result.output
    assert len(ws.state()) == len(rest.created)
    assert (result.code, sorted(rest.created)) in [(0, ["a", "b"]), (1, ["a"])]


def test_dead_endpoint_costs_one_deadline_for_all_its_resources(workspace, rest):
    ws = workspace("objects", names=[f"o{number}" for number in range(50)])
    ws.plain(*APPLY).expect()
    ws.write("unstick.toml", 'patience.transient = "3s"')
    dead = rest.intercept("*", "", lambda *_: None)
    ws.unstick("plan", "-no-color", "-parallelism=10").expect(1)
    tries = Counter(request.path for request in dead.hits)
    waited = [path for path, count in tries.items() if count > 1]
    # The first ten use the deadline up. The next ten may begin just before it.
    assert 0 < len(waited) <= 20, tries


def test_engine_is_not_told_that_unstick_is_the_process_to_kill(workspace, rest):
    """Older engines kill a provider's process when they cannot reach it."""
    ws = workspace("objects")
    held = rest.hold("POST", "/objects")
    apply = ws.start_unstick(*APPLY)
    held.wait()
    [engine] = (pid for pid, line in ws.processes().items() if "/terraform apply" in line)
    entries = Path(f"/proc/{engine}/environ").read_text().split("\0")
    environment = dict(entry.split("=", 1) for entry in entries if entry)
    [provider] = json.loads(environment["TF_REATTACH_PROVIDERS"]).values()
    # Zero and less would name a whole process group.
    assert provider["Pid"] > 0
    assert provider["Pid"] not in (apply.pid, engine)
    held.clear()
    apply.finish().expect()
