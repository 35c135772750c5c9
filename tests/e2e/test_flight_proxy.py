"""With the middleware in between, providers run as they do under Terraform alone."""

import os
import shutil
import signal
import stat

import pytest

from clouds import Rest

APPLY = ("apply", "-auto-approve", "-no-color")

one_engine = pytest.mark.parametrize("engine", ["terraform"])


def providers(ws):
    return [pid for pid, line in ws.processes().items() if "terraform-provider-" in line]


def test_each_alias_keeps_its_own_configuration(workspace, rest):
    with Rest() as other:
        alias = f"""
            provider "restapi" {{
              alias                = "other"
              uri                  = "{other.url}"
              write_returns_object = true
            }}
            resource "restapi_object" "other" {{
              provider = restapi.other
              path     = "/objects"
              data     = jsonencode({{ name = "b" }})
            }}
        """
        ws = workspace("objects", hcl=alias)
        other.throttle("POST", "/objects", times=1)
        ws.unstick(*APPLY).expect()
        assert (rest.created, other.created) == (["a"], ["b"])


def test_tampered_provider_is_never_run(workspace, rest):
    ws = workspace("objects")
    [package] = ws.dir.glob(".terraform/providers/*/*/restapi/*/*64")
    [program] = (path.name for path in package.iterdir())
    package.unlink()
    package.mkdir()
    (package / program).write_text(f"#!/bin/sh\ntouch {ws.dir}/ran\n")
    (package / program).chmod(0o755)
    assert "does not match any of the checksums" in ws.unstick(*APPLY).expect(1).text
    assert not (ws.dir / "ran").exists()


@one_engine
def test_file_added_to_a_package_counts_as_tampering(workspace, rest):
    ws = workspace("objects")
    [package] = ws.dir.glob(".terraform/providers/*/*/restapi/*/*64")
    original = package.resolve()
    package.unlink()
    shutil.copytree(original, package)
    (package / "extra.so").write_text("")
    assert "does not match any of the checksums" in ws.unstick(*APPLY).expect(1).text
    assert rest.log == []


@one_engine
def test_message_larger_than_grpcs_default_limit_gets_through(workspace, rest):
    ws = workspace("objects", padding=1_500_000)
    rest.throttle("POST", "/objects", times=1)
    ws.unstick(*APPLY).expect()
    assert len(rest.objects["a.1"]["padding"]) > 1_500_000


@one_engine
def test_provider_runs_in_the_module_with_the_users_environment(workspace, rest):
    ws = workspace("objects")
    held = rest.hold("POST", "/objects")
    apply = ws.start_unstick("-chdir=work", *APPLY, cwd=ws.root, env={"MINE": "1"})
    held.wait()
    [pid] = providers(ws)
    assert os.readlink(f"/proc/{pid}/cwd") == str(ws.dir)
    with open(f"/proc/{pid}/environ") as environ:
        names = {entry.partition("=")[0] for entry in environ.read().split("\0")}
    assert "MINE" in names
    assert "TF_REATTACH_PROVIDERS" not in names
    sockets = [path for path in ws.leftover_files() if path.is_socket()]
    assert {stat.S_IMODE(path.parent.stat().st_mode) for path in sockets} == {0o700}
    held.clear()
    apply.finish().expect()


@one_engine
def test_killing_unstick_leaves_no_provider_and_no_socket(workspace, rest):
    ws = workspace("objects")
    ws.plain("plan", "-out=saved").expect()
    held = rest.hold("POST", "/objects")
    apply = ws.start_unstick("apply", "saved")
    held.wait()
    assert providers(ws)
    apply.kill()
    apply.finish()
    assert ws.leftover_processes() == []
    assert [path for path in ws.leftover_files() if path.is_socket()] == []


@one_engine
def test_provider_log_reaches_tf_log_at_its_level(workspace, rest):
    ws = workspace("objects")
    log = ws.root / "terraform.log"
    ws.unstick(*APPLY, env={"TF_LOG": "debug", "TF_LOG_PATH": str(log)}).expect()
    lines = [it for it in log.read_text().splitlines() if "provider.terraform-provider-rest" in it]
    assert any("[DEBUG]" in line for line in lines)
    assert not any(line.split()[1] == "[TRACE]" for line in lines)
    assert "provider.terraform-provider-" not in ws.unstick("plan").expect().output


def test_schema_is_asked_for_once_however_many_runs_there_are(workspace, google):
    ws = workspace("topics", topics=1)
    log = ws.root / "provider.log"
    ws.unstick(*APPLY, env={"TF_LOG_PROVIDER": "trace", "TF_LOG_PATH": str(log)}).expect()
    received = [line for line in log.read_text().splitlines() if ": Received request" in line]
    assert sum("tf_rpc=GetProviderSchema" in line for line in received) == 1
    assert google.pubsub.created == ["topic-0"]


def test_crash_shows_its_trace_and_the_create_is_not_repeated(workspace, rest):
    ws = workspace("objects")

    def crash(request):
        for pid in providers(ws):
            os.kill(pid, signal.SIGSEGV)
        fault.block(60)

    fault = rest.after("POST", "/objects", crash, times=1)
    result = ws.unstick(*APPLY).expect(1)
    assert "Plugin did not respond" in result.text
    assert "Stack trace from the terraform-provider-restapi" in result.stderr
    assert rest.created == ["a"]


@one_engine
def test_streamed_replies_of_an_action_get_through(workspace):
    action = """
        action "local_command" "greet" {
          config {
            command   = "sh"
            arguments = ["-c", "echo sockets in $PLUGIN_UNIX_SOCKET_DIR"]
          }
        }
    """
    ws = workspace(hcl=action)
    result = ws.unstick(*APPLY, "-invoke=action.local_command.greet").expect()
    assert "/unstick-" in result.stdout.partition("Action started")[2]
