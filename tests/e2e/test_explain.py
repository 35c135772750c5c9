"""`unstick explain` on what real engines print."""

import gzip
import json
import re
import subprocess

import pytest

from e2e.workspace import REPOSITORY, UNSTICK

LEAKY = """
variable "password" {
  default   = "hunter2"
  sensitive = true
}
resource "terraform_data" "login" {
  count = 2
  provisioner "local-exec" {
    command = "echo ${var.password}; echo Error: inner; exit 1"
  }
}
"""
WARNING = """
check "never" {
  assert {
    condition     = terraform.workspace == "none"
    error_message = "Error: 503 Service Unavailable"
  }
}
"""
FORMATS = [(), ("-no-color",), ("-json",)]


def run(*args, log=b"", **options):
    command = [UNSTICK, "explain", *args]
    return subprocess.run(command, input=log, capture_output=True, timeout=60, **options)


def explain(log, *args):
    done = run("--json", *args, log=log.encode() if isinstance(log, str) else log, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def output(ws, *command):
    """Both streams in their order, as a CI job records them."""
    return ws.run("sh", "-c", '"$@" 2>&1', "sh", *command).stdout


def test_a_refused_delete_reads_the_same_in_every_format(workspace, google):
    ws = workspace("topics")
    ws.plain("apply", "-auto-approve").expect()
    google.refuse("DELETE", "/topics/", 403, "Permission denied", times=1000)
    for flags in FORMATS:
        found = explain(output(ws, ws.engine, "destroy", "-auto-approve", *flags))
        assert len(found) == len(ws.state()), flags
        assert {(f["kind"], f["op"], f["status"]) for f in found} == {("denied", "delete", 403)}


def test_a_provisioners_secret_is_never_repeated(workspace):
    ws = workspace(hcl=LEAKY + WARNING)
    for flags in FORMATS:
        log = output(ws, ws.engine, "apply", "-auto-approve", *flags)
        found = explain(log)
        assert sorted(f["address"] for f in found) == [f"terraform_data.login[{n}]" for n in (0, 1)]
        assert "hunter2" not in json.dumps(found) + run(log=log.encode()).stdout.decode()


def test_a_run_with_only_warnings_has_no_errors(workspace):
    ws = workspace(hcl=WARNING)
    for flags in FORMATS:
        log = output(ws, ws.engine, "apply", "-auto-approve", *flags)
        assert "503" in log
        assert run(log=log.encode()).stdout == b"No errors found.\n"


def test_a_failed_apply_without_standard_error_is_not_called_clean(workspace):
    done = run(log=workspace(hcl=LEAKY).plain("apply", "-auto-approve").stdout.encode())
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"only its standard output was captured" in done.stderr


@pytest.mark.parametrize("flags", FORMATS)
def test_every_command_that_ends_well_has_no_errors(workspace, flags):
    ws = workspace(hcl='resource "terraform_data" "a" {}\noutput "o" { value = "failed: 503\\n" }')
    for command in ("init", "validate", "apply -auto-approve", "plan", "destroy -auto-approve"):
        log = output(ws, ws.engine, *command.split(), *flags)
        assert run(log=log.encode()).stdout == b"No errors found.\n", log


def test_a_plan_is_not_taken_for_a_log_without_errors(workspace):
    ws = workspace(hcl='resource "terraform_data" "a" {}')
    text = output(ws, ws.engine, "plan", "-out=saved")
    shown = json.loads(ws.plain("show", "-json", "saved").stdout)
    copied = f"$ {ws.engine} show -json saved\n{json.dumps(shown, sort_keys=True, indent=2)}\n$ "
    for given, cause in [
        (text, b"the text of a plan"),
        (output(ws, ws.engine, "init") + text, b"the text of a plan"),
        (copied, b"unstick check --plan"),
    ]:
        done = run(log=given.encode())
        assert (done.returncode, done.stdout) == (1, b"")
        assert cause in done.stderr
    assert "plan of 1 resource" in ws.unstick("check", "--plan=-", input=copied).expect().stdout
    assert "text that `plan` prints" in ws.unstick("check", "--plan=-", input=text).expect(2).stderr


def test_errors_of_init_and_validate(workspace):
    ws = workspace(hcl='output "o" { value = var.missing }')
    (found,) = explain(output(ws, ws.engine, "validate", "-json"))
    assert (found["kind"], found["location"]) == ("invalid", "inline.tf:1")
    ws.write("inline.tf", 'module "m" { source = "./missing" }')
    assert {f["op"] for f in explain(output(ws, ws.engine, "init"))} == {"init"}


@pytest.mark.parametrize("engine", ["tofu"])
@pytest.mark.parametrize("style", ["pretty", "key-value", "json"])
@pytest.mark.parametrize("flags", FORMATS)
def test_terragrunt_gives_each_error_once(workspace, style, flags):
    ws = workspace(init=False)
    for unit in "ab":
        ws.write(f"{unit}/terragrunt.hcl", "")
        ws.write(f"{unit}/main.tf", LEAKY)
    options = ["--all", "--non-interactive", "--log-format", style]
    found = explain(output(ws, "terragrunt", "run", *options, "--", "apply", *flags))
    addresses = sorted(f["address"] for f in found)
    assert addresses == [f"terraform_data.login[{n}]" for n in (0, 0, 1, 1)]


def test_a_log_that_powershell_saved():
    log = "╷\r\n│ Error: Throttling: Rate exceeded\r\n╵\r\n"
    assert explain(log.encode("utf-16")) == explain(log) != []


def test_op_says_which_call_failed():
    (found,) = explain("googleapi: Error 404: Not found, notFound", "-", "--op", "delete")
    assert (found["op"], found["action"]) == ("delete", "done")


def test_bad_input_is_named():
    for done, cause in [
        (run("no-such.log"), b"cannot read no-such.log"),
        (run(log=gzip.compress(b"Error: x")), b"not a log"),
        (run(log="Error: x".encode("utf-16-le")), b"convert it to UTF-8"),
        (run(), b"standard input is empty"),
        (run("--json", log=b"\x89PNG\r\n"), b"is an image"),
        (run("--rules", "/dev/zero"), b"larger than 4 MiB"),
        (run("--op", "remove"), b"possible values: create, update"),
    ]:
        assert done.returncode != 0
        assert cause in done.stderr


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_closed_pipe_is_quiet(flags):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([UNSTICK, "explain", *flags], **pipes) as process:
        process.stdout.close()
        process.stdin.write(b"Error: x\n")
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_manuals_example():
    page = (REPOSITORY / "docs/explain.md").read_text()
    log, shown = re.findall(r"```text\n(.*?)```", page, re.DOTALL)

    def layout(text):
        """Without the remedies' wording, which belongs to the rules."""
        return re.sub(r"  remedy .*?\n\n", "", text, flags=re.DOTALL)

    assert layout(run(log=log.encode()).stdout.decode()) == layout(shown)
