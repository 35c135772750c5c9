"""Each input is read once, and every run of the engine gets the one that the user gave."""

import json
import os
import subprocess
import threading

import pytest

from clouds import Response
from e2e.workspace import TOOLS

APPLY = ("apply", "-auto-approve", "-no-color")
BACKEND = 'terraform {\n backend "http" {}\n}\n'
DATABASES = """
variable "databases" { default = 0 }
variable "password" { default = "unset" }
resource "terraform_data" "db" {
  count = var.databases
  input = sensitive(var.password)
}
"""
EPHEMERAL = """
variable "token" {
  ephemeral = true
  default   = ""
  validation {
    condition     = var.token == "given"
    error_message = "The token is missing."
  }
}
"""
VALUES = 'databases = 2\npassword = "from-the-vault"\n'
CHANNELS = ["pipe", "fifo", "stdin", "TF_CLI_ARGS"]


@pytest.fixture
def engine():
    return "terraform"


@pytest.fixture
def pipe():
    """Makes what a shell's `<(…)` does: a path, and the options that let a command open it."""
    opened = []

    def make(text):
        reader, writer = os.pipe()
        opened.append(reader)
        with open(writer, "w") as file:
            file.write(text)
        return f"/dev/fd/{reader}", {"pass_fds": [reader]}

    yield make
    for reader in opened:
        os.close(reader)


def fifo(path, text):
    """A named pipe that is written once, so whoever opens it a second time hangs."""
    os.mkfifo(path)
    threading.Thread(target=path.write_text, args=(text,), daemon=True).start()


@pytest.fixture
def var_file(pipe):
    """Gives the arguments and options that pass `text` as variables through a channel."""

    def make(ws, channel, text):
        if channel == "stdin":
            return ["-var-file=/dev/stdin"], {"input": text}
        if channel == "fifo":
            fifo(ws.dir / "values", text)
            return ["-var-file", "values"], {}
        if channel == "auto":
            fifo(ws.dir / "x.auto.tfvars", text)
            return [], {}
        path, options = pipe(text)
        if channel == "TF_CLI_ARGS":
            return [], options | {"env": {"TF_CLI_ARGS": f"-var-file={path}"}}
        return [f"-var-file={path}"], options

    return make


def passwords(ws):
    return [it["attributes"]["input"]["value"] for it in ws.state().values()]


def ids(ws):
    return {address: it["attributes"]["id"] for address, it in ws.state().items()}


@pytest.mark.parametrize("channel", [*CHANNELS, "auto"])
def test_piped_variables_give_what_they_give_the_engine(workspace, var_file, channel):
    for tool in ("plain", "unstick"):
        ws = workspace(hcl=DATABASES + EPHEMERAL, password="from-the-environment")
        args, options = var_file(ws, channel, VALUES + 'token = "given"\n')
        result = getattr(ws, tool)(*APPLY, *args, **options).expect()
        (ws.dir / "x.auto.tfvars").unlink(missing_ok=True)
        assert passwords(ws) == ["from-the-vault"] * 2, tool
        assert "from-the-" not in result.output, tool
        assert ws.leftover_files() == [], tool


def test_piped_variable_beside_one_in_the_environment_is_not_printed(workspace, var_file):
    ws = workspace(hcl=DATABASES, password="from-the-environment")
    args, options = var_file(ws, "pipe", VALUES)
    result = ws.unstick(*APPLY, *args, **options)
    assert "from-the-" not in result.output
    result.expect()
    assert passwords(ws) == ["from-the-vault"] * 2


@pytest.mark.parametrize("channel", CHANNELS)
def test_piped_variables_outlast_a_wait_for_the_lock(workspace, backend, var_file, channel):
    ws = workspace(hcl=BACKEND + DATABASES)
    ws.plain(*APPLY, "-var=databases=2", "-var=password=from-the-vault").expect()
    before = ids(ws)
    locked = backend.hold_lock(times=1)
    args, options = var_file(ws, channel, VALUES)
    result = ws.unstick(*APPLY, *args, **options)
    assert ids(ws) == before, result.output
    result.expect()
    assert len(locked.hits) == 1


def test_piped_backend_settings_outlast_a_retried_init(workspace, backend, pipe):
    ws = workspace(hcl=BACKEND + DATABASES, init=False)
    address = ws.env["TF_HTTP_ADDRESS"]
    ws.env["TF_HTTP_ADDRESS"] = f"{backend.url}/another-state"
    failed = backend.refuse("GET", "^/state$", 408, times=1)
    path, options = pipe(f'address = "{address}"\n')
    result = ws.unstick("init", "-no-color", "-reconfigure", f"-backend-config={path}", **options)
    assert backend.requests("*", "another-state") == [], result.output
    result.expect()
    record = json.loads((ws.dir / ".terraform/terraform.tfstate").read_text())
    assert (record["backend"]["config"]["address"], len(failed.hits)) == (address, 1)


def test_piped_cli_configuration_reaches_every_run(workspace, pipe):
    [package] = TOOLS.glob("plugins/registry.terraform.io/hashicorp/null/*/*")
    overrides = f'dev_overrides {{\n "hashicorp/null" = "{package}"\n}}'
    for tool in ("plain", "unstick"):
        # Without `init`, only the override says where the provider is.
        ws = workspace(hcl='resource "null_resource" "a" {}', init=False)
        path, options = pipe(f"provider_installation {{\n{overrides}\n}}\n")
        getattr(ws, tool)(*APPLY, env={"TF_CLI_CONFIG_FILE": path}, **options).expect()
        assert list(ws.state()) == ["null_resource.a"], tool


@pytest.mark.parametrize(
    ("name", "text"),
    [("values.tfvars", "databases = 0"), ("z.auto.tfvars", 'password = "b"'), ("db.tf", "")],
    ids=["var-file", "new-auto-var-file", "configuration"],
)
def test_file_changed_during_a_wait_for_the_lock_stops_the_apply(workspace, backend, name, text):
    ws = workspace(hcl=BACKEND + 'variable "databases" {}\nvariable "password" { default = "a" }')
    ws.write("db.tf", DATABASES[DATABASES.index("resource") :])
    ws.write("values.tfvars", "databases = 2")
    ws.plain(*APPLY, "-var-file=values.tfvars").expect()
    before = ws.state()

    def change_while_locked(*_):
        ws.write(name, text)
        return Response(423, {"ID": "another"})

    backend.intercept("LOCK", "/lock", change_while_locked, times=1)
    result = ws.unstick(*APPLY, "-var-file=values.tfvars")
    assert ws.state() == before, result.output
    result.expect(1)


def test_next_line_of_stdin_never_answers_a_prompt_again(workspace, rest):
    ws = workspace("objects")
    ws.plain(*APPLY).expect()
    # The provisioner turns the middleware off, so the throttled refresh fails the whole plan.
    ws.write(
        "named.tf",
        """
        variable "name" {}
        resource "terraform_data" "named" {
          input = var.name
          provisioner "local-exec" { command = "true" }
        }
        """,
    )
    refresh = rest.hold("GET", "/objects/", times=1)
    rest.throttle("GET", "/objects/", times=1)
    apply = ws.start_unstick(*APPLY, stdin=subprocess.PIPE)
    apply.wait_for_output("Enter a value:")
    print("first", file=apply.stdin, flush=True)
    refresh.wait()
    print("second", file=apply.stdin, flush=True)
    refresh.clear()
    result = apply.finish()
    named = ws.state().get("terraform_data.named")
    value = named and named["attributes"]["input"]["value"]
    assert (result.code, value) in [(0, "first"), (1, None)], result.output


@pytest.mark.parametrize(
    "args",
    [
        (*APPLY, "-var-file=mistyped.tfvars"),
        (*APPLY, "-var-file=broken.tfvars"),
        (*APPLY, "-json", "-var-file=mistyped.tfvars"),
        (*APPLY, "-var", "databases"),
        ("destroy", "-auto-approve", "-var-file=mistyped.tfvars"),
    ],
    ids=["missing", "broken", "json", "no-value", "destroy"],
)
def test_variables_that_cannot_be_read_stop_the_apply(workspace, args):
    ws = workspace(hcl=DATABASES)
    ws.plain(*APPLY, "-var=databases=2").expect()
    ws.write("broken.tfvars", "databases =")
    result = ws.unstick(*args)
    assert len(ws.state()) == 2, result.output
    result.expect(1)


def test_pipe_that_a_data_source_has_read_is_not_read_again(workspace, rest, pipe):
    ws = workspace(
        "objects",
        hcl="""
        variable "list" {}
        data "local_file" "list" { filename = var.list }
        resource "terraform_data" "db" {
          for_each = toset(compact(split(",", data.local_file.list.content)))
          provisioner "local-exec" { command = "true" }
        }
        """,
    )
    ws.plain(*APPLY, f"-var=list={ws.write('list', 'a,b')}").expect()
    before = ids(ws)
    throttled = rest.throttle("GET", "/objects/", times=1)
    path, options = pipe("a,b")
    result = ws.unstick(*APPLY, f"-var=list={path}", **options)
    assert (ids(ws), len(throttled.hits)) == (before, 1), result.output


@pytest.mark.parametrize("is_changed", [False, True])
def test_new_plan_gets_the_ephemeral_value_that_was_approved(workspace, rest, is_changed):
    hook = 'resource "terraform_data" "hook" {\n provisioner "local-exec" { command = "true" }\n}'
    ws = workspace("objects", hcl=hook + '\nvariable "token" { ephemeral = true }')
    ws.write("secret.tfvars", 'token = "approved"')
    ws.plain(*APPLY, "-var-file=secret.tfvars").expect()

    def refuse(*_):
        if is_changed:
            ws.write("secret.tfvars", 'token = "another"')
        return rest.error(409, "Another operation is in progress on this object.")

    rest.intercept("DELETE", "/objects/", refuse, times=1)
    result = ws.unstick(*APPLY, "-var-file=secret.tfvars", "-var=names=[]").expect(int(is_changed))
    assert ("a file of variables was changed" in result.stderr) == is_changed
    assert len(rest.objects) == int(is_changed)
