"""unstick behaves as the engine does. Most tests run both and compare."""

import io
import json
import re
import shutil
import stat
import subprocess
import zipfile

import pytest

from clouds import Cloud, Response
from e2e.workspace import REPOSITORY, TOOLS, UNSTICK

HCL = """
variable "a" { default = "x" }
resource "terraform_data" "a" { input = var.a }
resource "terraform_data" "b" { input = terraform_data.a.output }
output "o" { value = terraform_data.a.output }
"""
one_engine = pytest.mark.parametrize("engine", ["terraform"])


def steady(text):
    """`text` without ids and times."""
    text = re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}", "ID", text)
    return re.sub(r"after \d+s", "after 0s", text)


def steady_json(text):
    messages = [json.loads(line) for line in steady(text).splitlines()]
    for message in messages:
        del message["@timestamp"]
        message.get("hook", {}).pop("elapsed_seconds", None)
    # Independent steps come in any order.
    return sorted(messages, key=lambda message: json.dumps(message, sort_keys=True))


@pytest.fixture
def same(workspace):
    """Makes a function that runs a command plain and through unstick, in twin directories."""

    def make(hcl=HCL):
        plain, ours = workspace(hcl=hcl), workspace(hcl=hcl)

        def compare(*args, code=0, **options):
            expected = plain.plain(*args, **options).expect(code)
            actual = ours.unstick(*args, **options).expect(code)
            settle = steady_json if "-json" in args else steady
            assert settle(actual.stdout) == settle(expected.stdout), args
            assert actual.stderr.partition("\nunstick: ")[0] == expected.stderr, args
            assert ours.leftover_files() == []

        return compare

    return make


def test_prompts_and_output_are_the_engines(same):
    run = same()
    run("apply", input="no\n", code=1)
    run("apply", input="yes", code=1)
    run("apply", "-input=false", "-no-color", code=1)
    run("apply", input="yes\r\n")
    run("apply")
    run("plan", "-detailed-exitcode", "-var", "a=y", code=2)
    run("destroy", input="YES\n", code=1)
    run("destroy", input="yes\n")
    run("destroy", "-no-color")


def test_json_is_the_engines(same):
    run = same()
    run("apply", "-json", code=1)
    run("apply", "-json", "-auto-approve")
    run("destroy", "-json", "-auto-approve")


def test_saved_plans_workspaces_and_environment(same):
    run = same()
    run("workspace", "new", "blue")
    run("plan", "-out=saved", "-var=a=y")
    run("apply", "saved")
    run("apply", "saved", code=1)
    run("apply", "missing", code=1)
    run("apply", "-destroy", "-no-color", input="yes\n")
    extra = {"TF_CLI_ARGS": "-no-color", "TF_CLI_ARGS_apply": "-var 'a=from env'"}
    run("apply", input="yes\n", env=extra | {"TF_CLI_ARGS_plan": "-destroy"})
    run("apply", "-refresh-only", "-auto-approve")
    run("apply", "-bogus", code=1)


def test_variables_are_asked_for_once(same):
    run = same(HCL.replace('default = "x"', ""))
    run("apply", "-auto-approve", input="typed\n")
    run("apply", "-auto-approve", "-input=false", code=1)
    run = same(HCL + 'variable "token" { ephemeral = true }')
    run("apply", "-auto-approve", input="typed\n")
    run("apply", "-auto-approve", "-var=a=y", "-var", "token=given")


def test_flag_overrides_a_variable_that_is_set_elsewhere(same):
    run = same()
    run("apply", "-auto-approve", "-var=a=flag", env={"TF_VAR_a": "environment"})
    run("destroy", "-auto-approve", "-json", "-var=a=flag", env={"TF_VAR_a": "environment"})


def test_chdir_and_data_dir(workspace, google):
    ws = workspace("topics", init=False, topics=1)
    elsewhere = {"cwd": ws.root, "env": {"TF_DATA_DIR": "data"}}
    ws.unstick("-chdir=work", "init", **elsewhere).expect()
    ws.unstick("-chdir=work", "plan", "-out=saved", **elsewhere).expect()
    ws.unstick("-chdir=work", "apply", "saved", "--report=r.json", **elsewhere).expect()
    assert json.loads((ws.root / "r.json").read_text())["not_attached"] is None
    assert list(google.pubsub.topics) == ["topic-0"]


@pytest.mark.parametrize("how", ["link", "copy"])
def test_named_as_the_engine_it_finds_the_real_one(workspace, engine, how):
    ws = workspace(hcl=HCL)
    wrapper = ws.home / engine
    wrapper.symlink_to(UNSTICK) if how == "link" else shutil.copy(UNSTICK, wrapper)
    path = {"PATH": f"{ws.home}:{ws.env['PATH']}"}
    assert ws.run(wrapper, "version", env=path).expect().stdout == ws.plain("version").stdout


@one_engine
def test_set_up_mistakes_are_named(workspace):
    ws = workspace(hcl=HCL)
    missing = ws.unstick("plan", env={"UNSTICK_TERRAFORM": "terrafrom"}).expect(1)
    assert "cannot find terrafrom" in missing.stderr
    script = ws.write("loop", f'#!/bin/sh\nexec {UNSTICK} "$@"\n')
    script.chmod(0o700)
    looping = ws.unstick("version", env={"UNSTICK_TERRAFORM": "./loop"}).expect(1)
    assert "keeps starting itself" in looping.stderr
    assert (
        "no/r.json" in ws.unstick("apply", "-auto-approve", "--report=no/r.json").expect(1).stderr
    )
    ws.write("unstick.toml", "\n[resource.a]\ndrian = 'x'")
    assert "unstick.toml:3: unknown field `drian`" in ws.unstick("apply").expect(1).stderr
    assert ws.state() == {}


@one_engine
def test_steps_aside_for_remote_execution(workspace):
    ws = workspace(hcl=HCL, init=False)
    ws.write(".terraform/terraform.tfstate", json.dumps({"backend": {"type": "cloud"}}))
    ws.write("engine", '#!/bin/sh\necho "$@"\nexit 3\n').chmod(0o700)
    result = ws.unstick("apply", "-auto-approve", env={"UNSTICK_TERRAFORM": "./engine"}).expect(3)
    assert result.stdout == "apply -auto-approve\n"
    assert "steps aside" in result.stderr

    engine = {"UNSTICK_TERRAFORM": "./engine"}
    ws.write("bookmark", json.dumps({"remote_plan_format": 1, "run_id": "run-1"}))
    assert "steps aside" in ws.unstick("apply", "bookmark", env=engine).expect(3).stderr
    local = workspace(hcl=HCL)
    local.plain("plan", f"-out={ws.dir / 'saved'}").expect()
    assert "steps aside" not in ws.unstick("apply", "saved", env=engine).expect(3).stderr


@one_engine
def test_words_of_a_failed_condition_are_no_reason_to_wait(workspace):
    hcl = """
      variable "open" { default = false }
      resource "terraform_data" "a" {
        lifecycle {
          precondition {
            condition     = var.open
            error_message = "the service is busy, try again later: 503 timeout"
          }
        }
      }
    """
    ws = workspace(hcl=hcl)
    ws.write("unstick.toml", 'timeout = "5s"')
    result = ws.unstick("apply", "-auto-approve", "--report=r.json").expect(1)
    assert "precondition failed" in result.stderr
    assert "Planning failed" in result.stdout, "which is no second fault"
    assert [it["kind"] for it in json.loads((ws.dir / "r.json").read_text())["faults"]] == [
        "invalid"
    ]
    assert "unstick:" not in result.stderr


def test_locked_provider_that_the_configuration_rules_out_is_not_run(workspace):
    required = 'terraform {\n required_providers {\n null = { version = "%s" }\n }\n}'
    ws = workspace(hcl='resource "null_resource" "a" {}', init=False)
    ws.write("versions.tf", required % "> 1")
    ws.plain("init").expect()
    ws.unstick("plan", "--report=r.json").expect()
    assert json.loads((ws.dir / "r.json").read_text())["not_attached"] is None
    ws.write("versions.tf", required % ">= 99")
    assert "Inconsistent dependency lock" in ws.unstick("apply", "-auto-approve").expect(1).stderr
    assert ws.state() == {}


@one_engine
def test_interrupt_at_a_prompt_is_no_fault(workspace):
    ws = workspace(hcl='variable "a" {}')
    apply = ws.start_unstick("apply", "-no-color", stdin=subprocess.PIPE)
    apply.wait_for_output("Enter a value:")
    apply.ctrl_c()
    apply.wait(60)
    assert "unstick:" not in apply.output


@one_engine
def test_report_is_never_ignored(workspace):
    ws = workspace(hcl=HCL)
    ws.write("r.json", "an earlier report")
    ws.unstick("validate", "--report=r.json").expect()
    report = json.loads((ws.dir / "r.json").read_text())
    assert (report["command"], report["exit_code"]) == ("validate", None)
    assert "--report is for" in ws.unstick("check", "--report=r.json").expect(1).stderr


@one_engine
def test_does_not_attach_over_dev_overrides(workspace):
    ws = workspace(hcl=HCL)
    config = ws.write("dev.tfrc", "provider_installation {\n dev_overrides {}\n}")
    ws.unstick("plan", "--report=r.json", env={"TF_CLI_CONFIG_FILE": str(config)}).expect()
    assert "dev_overrides" in json.loads((ws.dir / "r.json").read_text())["not_attached"]


def test_flaky_init_is_retried_and_a_missing_module_is_not(workspace):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("main.tf", HCL)
    with Cloud() as host:
        host.route("GET|HEAD", "/m.zip", lambda _: Response(200, archive.getvalue()))
        host.intercept("HEAD", "/m.zip", lambda *_: Response(404))
        ws = workspace(hcl=f'module "m" {{ source = "{host.url}/m.zip" }}', init=False)
        host.refuse("GET", "/m.zip", 503, times=1)
        ws.plain("init").expect(1)
        host.refuse("GET", "/m.zip", 503, times=2)
        assert "healed 1 fault" in ws.unstick("init").expect().stderr
        ws.write("inline.tf", f'module "n" {{ source = "{host.url}/none.zip" }}')
        ws.unstick("init").expect(1)
        assert len(host.requests("GET", "/none.zip")) == 1


def test_is_terragrunts_binary(workspace, google, engine):
    ws = workspace("topics", init=False)
    ws.write("terragrunt.hcl", "inputs = { topics = 1 }")
    terragrunt = (TOOLS / "bin/terragrunt", "--non-interactive")
    ws.env["TG_TF_PATH"] = str(UNSTICK)
    ws.run(*terragrunt, "apply", "-auto-approve").expect()
    assert list(google.pubsub.topics) == ["topic-0"]
    google.refuse("DELETE", "/topics/", 409, "Another operation is in progress", times=1)
    assert "healed 1 fault" in ws.run(*terragrunt, "destroy", "-auto-approve").expect().output
    assert google.pubsub.topics == {}


@one_engine
def test_reports_hold_no_secret_and_text_stays_text(workspace, google):
    hcl = """
      variable "secret" { sensitive = true }
      resource "google_pubsub_topic" "t" {
        for_each = toset(["<img> [a](b) @all"])
        name     = "topic"
        labels   = { secret = var.secret }
      }
    """
    ws = workspace(hcl=hcl, secret="hunter2")
    denial = google.refuse("PUT", "/topics/", 403, "Permission denied on label hunter2")
    ws.write("r.json", "").chmod(0o644)
    summary = {"GITHUB_STEP_SUMMARY": str(ws.write("summary.md", "earlier\n"))}
    result = ws.unstick("apply", "-auto-approve", "--report", "r.json", env=summary).expect(1)
    assert len(denial.hits) == 1
    assert result.stderr.index("Permission denied on label") < result.stderr.index("Remedy: ")

    report, markdown = (ws.dir / "r.json").read_text(), (ws.dir / "summary.md").read_text()
    assert stat.S_IMODE((ws.dir / "r.json").stat().st_mode) == 0o600
    assert [it["kind"] for it in json.loads(report)["faults"]] == ["denied"]
    assert "hunter2" not in report + markdown
    assert markdown.startswith("earlier\n")
    assert r"\<img\> \[a\]\(b\) \@all" in markdown


@one_engine
def test_the_manuals_snippets_work(workspace, backend):
    manual = (REPOSITORY / "docs/terraform.md").read_text()
    snippets = dict(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL))
    ws = workspace("http-backend", init=False)
    ws.write("unstick.toml", snippets["toml"])
    backend.hold_lock(skip=1, times=1)
    env = {"PATH": f"{ws.home}:{ws.env['PATH']}", "UNSTICK_TERRAFORM": ""}
    (ws.home / "unstick").symlink_to(UNSTICK)
    assert "OpenTofu" in ws.run("sh", "-ec", snippets["sh"], env=env).expect().stdout
    report, example = json.loads((ws.dir / "report.json").read_text()), json.loads(snippets["json"])
    assert list(report) == list(example)
    assert list(report["faults"][0]) == list(example["faults"][0])
