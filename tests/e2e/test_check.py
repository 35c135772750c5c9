"""`unstick check` against what the real engines load, plan and run."""

import json
import os
import shlex
import tomllib
from fnmatch import fnmatch

import jsonschema
import pytest

from e2e.workspace import CONFIGS, REPOSITORY, UNSTICK

SARIF_SCHEMA = REPOSITORY / ".tools/sarif/sarif-2.1.0-rtm.5.json"
APPLY = ("apply", "-auto-approve", "-input=false", "-no-color")
one_engine = pytest.mark.parametrize("engine", ["tofu"])


def findings(space, *args, code=1, **options):
    result = space.unstick("check", "--format", "json", *args, **options).expect(code)
    return json.loads(result.stdout)["findings"]


def test_finds_exactly_the_references_that_the_engine_refuses(workspace):
    space = workspace("destroy-provisioners", init=False)
    refused = json.loads(space.plain("validate", "-json").expect(1).stdout)["diagnostics"]
    # The engine marks the whole expression, once for each reference in it.
    spans = sorted((d["range"]["start"]["line"], d["range"]["end"]["line"]) for d in refused)
    lines = [finding["location"]["line"] for finding in findings(space)]
    assert len(lines) == len(spans) == 6
    assert all(first <= line <= last for line, (first, last) in zip(lines, spans, strict=True))


def test_reads_odd_syntax_that_the_engine_loads(workspace):
    space = workspace("odd-syntax")
    space.plain("validate").expect()
    space.unstick("check").expect()
    main = space.dir / "main.tf"
    main.write_text(main.read_text(), newline="\r\n")
    space.plain("validate").expect()
    space.unstick("check").expect()


@pytest.mark.parametrize("saved_as", ["unix", "windows"])
def test_fixed_provisioners_run_before_their_resource_goes(workspace, saved_as):
    space = workspace("destroy-provisioners", init=False)
    main, log = space.dir / "main.tf", space.dir / "log"
    space.write("id_rsa", "hunter2")
    if saved_as == "windows":
        main.write_text(main.read_text(), encoding="utf-8-sig", newline="\r\n")
    main.chmod(0o640)

    assert "Apply once before any destroy" in space.unstick("check", "--fix").expect().stderr
    fixed = main.read_bytes()
    assert space.unstick("check", "--fix").expect().stderr == ""
    assert (main.read_bytes(), main.stat().st_mode & 0o777) == (fixed, 0o640)
    if saved_as == "windows":
        assert fixed.startswith(b"\xef\xbb\xbf") and fixed.count(b"\n") == fixed.count(b"\r\n")
    else:
        space.plain("fmt", "-check", "-diff").expect()

    space.plain("init").expect()
    space.plain("validate").expect()
    space.plain(*APPLY).expect()
    assert "hunter2" not in (space.dir / "terraform.tfstate").read_text()
    space.set_vars(cluster="green")
    space.plain(*APPLY).expect()
    assert not log.exists(), "an update ran a destroy-time provisioner"

    space.plain(*APPLY, "-replace=terraform_data.node[1]").expect()
    assert log.read_text().splitlines() == ["node 1 of green: n1, spare none"]

    log.unlink()
    events = space.plain(*APPLY, "-destroy", "-json").expect().stdout.splitlines()
    steps = [
        (e["type"], e["hook"]["resource"]["addr"]) for e in map(json.loads, events) if "hook" in e
    ]
    for name, key in (("node", "[0]"), ("node", "[1]"), ("queue", '["gpu"]')):
        ran = steps.index(("provision_complete", f"terraform_data.{name}_destroy{key}"))
        assert ran < steps.index(("apply_start", f"terraform_data.{name}{key}"))
    assert sorted(log.read_text().split("\n")) == [
        "",
        "gpu a100 hunter2",
        "gpu h100 hunter2",
        "head is up",
        "node 0 of green: n0, spare none",
        "node 1 of green: n1, spare none",
    ]


def test_the_rewrite_for_old_versions_runs_only_when_its_resource_goes(workspace):
    space = workspace(
        hcl="""
        variable "queues" { type = list(string) }
        resource "null_resource" "head" {
          provisioner "local-exec" {
            when    = destroy
            command = "echo ${join("+", var.queues)} >> log"
          }
        }
        """,
        init=False,
        queues=["a", "b"],
    )
    pin, log = (
        space.write("pin.tf", 'terraform { required_version = "~> 0.12" }'),
        space.dir / "log",
    )
    assert "null_resource.head_destroy" in space.unstick("check", "--fix").expect().stderr
    pin.unlink()
    space.plain("init").expect()
    space.plain(*APPLY).expect()
    space.set_vars(queues=["c"])
    space.assert_plan_is_empty()
    space.plain("taint", "null_resource.head_destroy").expect()
    space.plain(*APPLY).expect()
    assert not log.exists()
    space.set_vars(queues=["d", "e"])
    space.plain(*APPLY, "-replace=null_resource.head").expect()
    space.plain(*APPLY, "-destroy").expect()
    assert log.read_text().split() == ["c", "d+e"]


def test_fix_never_makes_the_engine_print_what_a_provider_marks_as_sensitive(workspace):
    template = """
        resource "local_sensitive_file" "note" {
          filename       = "note"
          content_base64 = "aHVudGVyMg=="
        }
        resource "terraform_data" "head" {
          provisioner "local-exec" {
            when    = destroy
            command = "echo ${local_sensitive_file.note.ATTRIBUTE}"
          }
        }
    """
    marked = template.replace("ATTRIBUTE", "content_base64")
    space = workspace(hcl=marked, init=False)
    (found,) = findings(space, "--fix")
    assert "may mark as sensitive" in found["remedy"]
    assert "head_destroy" not in (space.dir / "inline.tf").read_text()

    space.write("inline.tf", template.replace("ATTRIBUTE", "filename"))
    space.unstick("check", "--fix").expect()
    space.plain("init").expect()
    commands = (APPLY, ("show",), ("plan", "-destroy"), (*APPLY, "-destroy"))
    assert "aHVudGVyMg" not in "".join(space.plain(*it).expect().output for it in commands)


@one_engine
def test_fix_in_a_modules_own_directory_knows_what_its_callers_pass(workspace):
    space = workspace(init=False)
    (space.dir / ".git").mkdir()
    module = space.write(
        "modules/head/main.tf",
        """
        variable "note" {}
        resource "terraform_data" "head" {
          provisioner "local-exec" {
            when    = destroy
            command = "echo ${var.note}"
          }
        }
        """,
    )
    before = module.read_text()
    call = 'module "head" {\n  source = "../modules/head"\n  note = %s\n}\n'
    space.write("broken/main.tf", "not read {")
    space.write("prod/main.tf", call % "local_sensitive_file.note.content")
    told = space.unstick("check", "--fix", cwd=module.parent).expect(1).stderr
    assert "module.head.terraform_data.head" in told and "sensitive" in told
    assert module.read_text() == before
    space.write("prod/main.tf", call % '"plain"')
    space.unstick("check", "--fix", "modules/head").expect()


def marks_sensitive(schema):
    """Whether an attribute's or a block's schema marks any part of it as sensitive."""
    inner = schema.get("block") or schema.get("nested_type") or {}
    parts = [*inner.get("attributes", {}).values(), *inner.get("block_types", {}).values()]
    return schema.get("sensitive", False) or any(map(marks_sensitive, parts))


@one_engine
def test_no_attribute_that_fix_copies_is_sensitive_in_its_providers_schema(workspace):
    providers = ("aws", "google", "kubernetes", "local", "null")
    space = workspace(hcl="\n".join(f'provider "{name}" {{}}' for name in providers))
    schemas = json.loads(space.plain("providers", "schema", "-json").expect().stdout)
    packs = (REPOSITORY / "crates/unstick-core/data").glob("*/checks.toml")
    tables = [t for pack in packs for t in tomllib.loads(pack.read_text())["check"].get("fix", [])]
    copied = {}
    for provider in schemas["provider_schemas"].values():
        for kind in ("resource_schemas", "data_source_schemas"):
            for name, schema in provider[kind].items():
                own = [t for t in tables if any(fnmatch(name, it) for it in t["types"])]
                parts = schema["block"].get("attributes", {}) | schema["block"].get(
                    "block_types", {}
                )
                for part in {"id"}.union(*(t.get("not_sensitive", []) for t in own)) & set(parts):
                    copied[kind, name, part] = marks_sensitive(parts[part])
    assert ("resource_schemas", "aws_instance", "public_ip") in copied
    assert [key for key, is_sensitive in copied.items() if is_sensitive] == []


def test_a_moved_connection_is_valid(workspace):
    space = workspace(
        hcl="""
        variable "key_path" { default = "id_rsa" }
        resource "null_resource" "head" {
          triggers = { host = "head.invalid" }
          connection {
            host        = self.triggers.host
            private_key = file(var.key_path)
          }
          provisioner "remote-exec" {
            when   = destroy
            inline = ["stop-nodes"]
          }
        }
        """,
        init=False,
    )
    space.write("id_rsa", "hunter2")
    space.unstick("check", "--fix").expect()
    space.plain("init").expect()
    space.plain("validate").expect()
    space.plain(*APPLY).expect()
    assert "terraform_data.head_destroy" in space.state()
    assert "hunter2" not in (space.dir / "terraform.tfstate").read_text()


def test_a_saved_plan_its_json_and_a_pipe_agree(workspace):
    space = workspace(
        hcl="""
        variable "secret" { sensitive = true }
        resource "terraform_data" "cluster" {
          input            = "http://127.0.0.1:1"
          triggers_replace = var.secret
        }
        provider "kubernetes" {
          host = terraform_data.cluster.output
        }
        resource "kubernetes_namespace_v1" "app" {
          count = 0
          metadata { name = "app" }
        }
        """,
        secret="hunter1",
    )
    space.plain(*APPLY).expect()
    space.plain("plan", "-out=clean").expect()
    assert findings(space, "--plan", "clean", code=0) == []

    space.set_vars(secret="hunter2")
    space.plain("plan", "-out=saved").expect()
    (found,) = findings(space, "--plan", "saved")
    assert (found["check"], found["location"]["line"]) == ("provider-from-replaced", 8)
    shown = space.plain("show", "-json", "saved").expect().stdout
    (space.dir / "plan.json").write_text(shown, encoding="utf-16")
    assert findings(space, "--plan", "plan.json") == [found]
    alone = findings(space, "--plan", "-", input=shown, cwd=space.home)
    assert alone == [found | {"location": None}]
    for form in ("text", "json", "sarif"):
        assert "hunter" not in space.unstick("check", "--plan=saved", "--format", form).output

    space.write("state.json", space.plain("show", "-json").stdout)
    space.write("cut.json", shown[:-20])
    (space.dir / "cut").write_bytes((space.dir / "saved").read_bytes()[:200])
    for name, cause in {
        "terraform.tfstate": "a state file",
        "state.json": "shows a state",
        "cut.json": "truncated",
        "cut": "binary saved plan",
        "absent": "No such file",
    }.items():
        assert cause in space.unstick("check", "--plan", name).expect(2).stderr


def test_a_real_plan_shows_its_frozen_token_and_its_zones(workspace, google):
    space = workspace("node-pool", init=False)
    space.write(
        "token.tf",
        """
        data "google_client_config" "me" {}
        module "apps" {
          source = "./apps"
          token  = data.google_client_config.me.access_token
        }
        """,
    )
    space.write(
        "apps/main.tf",
        """
        variable "token" {}
        provider "kubernetes" {
          alias = "gke"
          token = var.token
        }
        resource "kubernetes_namespace_v1" "app" {
          provider = kubernetes.gke
          metadata { name = "app" }
        }
        """,
    )
    space.plain("init").expect()
    space.plain("plan", "-out=saved").expect()
    plan = json.loads(space.plain("show", "-json", "saved").expect().stdout)
    assert "simulated-google-token" in json.dumps(plan)

    def checks(**options):
        found = findings(space, "--plan=-", input=json.dumps(plan), **options)
        assert "simulated-google-token" not in json.dumps(found)
        return {(finding["check"], finding["address"]) for finding in found}

    pool = ("partial-create", "google_container_node_pool.pool")
    provider = "module.apps.provider.kubernetes.gke"
    assert checks() == checks(cwd=space.home) == {pool, ("short-lived-token", provider)}
    plan["timestamp"] = "2020" + plan["timestamp"][4:]
    assert checks() == checks(cwd=space.home) == {pool, ("expired-token", provider)}


@one_engine
def test_sarif_is_valid(workspace):
    space = workspace(init=False)
    space.write("a dir/é#.tf", (CONFIGS / "destroy-provisioners/main.tf").read_text())
    change = {"actions": ["delete"], "before": {}}
    entry = {"address": "aws_vpc.a", "type": "aws_vpc", "change": change}
    space.write("plan.json", json.dumps({"resource_changes": [entry], "errored": True}))
    result = space.unstick("check", "a dir", "--plan=plan.json", "--format=sarif").expect(1)
    log = json.loads(result.stdout)
    jsonschema.validate(log, json.loads(SARIF_SCHEMA.read_text()))
    results = log["runs"][0]["results"]
    assert [r["ruleId"] for r in results[:2]] == ["errored-plan", "outside-dependents"]
    place = results[-1]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "a%20dir/%C3%A9%23.tf"


@one_engine
def test_excerpts_leave_out_secrets_that_are_written_in_the_source(workspace):
    provisioner = {"when": "destroy", "command": "login hunter2 ${var.a}"}
    one_line = {"resource": {"null_resource": {"b": {"provisioner": {"local-exec": provisioner}}}}}
    space = workspace(
        hcl="""
        resource "terraform_data" "a" {
          provisioner "local-exec" {
            when    = destroy
            command = "curl -u me:hunter2 ${var.url} -H hunter2"
            working_dir = <<-EOT
              hunter2=${var.a}
              hunter2(${var.b})
            EOT
          }
        }
        """,
        init=False,
    )
    space.write("one.tf.json", json.dumps(one_line))
    output = space.unstick("check").expect(1).stdout
    assert "hunter2" not in output
    assert 'command = "···· ·· ·········· ${var.url}' in output


@one_engine
def test_exit_statuses_and_unstick_toml(workspace):
    space = workspace(init=False)
    assert "--recursive" in space.unstick("check").expect(2).stderr
    space.write("examples/a/main.tf", 'provider "a" { t = data.aws_eks_cluster_auth.a.token }')
    space.write(".terraform/modules/b/main.tf", "not read {")
    space.unstick("check", "--recursive").expect(1)
    space.unstick("check", "--recursive", "--exclude", "a").expect(2)  # nothing is left
    space.unstick("check", "--recursive", "--fail-on", "error").expect(0)

    (space.dir / ".git").mkdir()
    space.write("unstick.toml", '[check.ignore_at]\nshort-lived-token = ["examples"]')
    for cwd, target in ((".", "examples/a"), ("examples/a", "."), (".", space.dir / "examples/a")):
        result = space.unstick("check", target, cwd=space.dir / cwd).expect()
        assert "1 suppressed" in result.stdout
    for broken in ('[check]\nignore = ["typo"]', "[check"):
        space.write("unstick.toml", broken)
        space.unstick("check", "examples/a").expect(2)


@one_engine
def test_the_pre_commit_hook_checks_the_changed_files(workspace):
    space = workspace(init=False)
    hooks = space.home / "hooks"
    hooks.mkdir()
    (hooks / ".pre-commit-hooks.yaml").write_text(
        (REPOSITORY / ".pre-commit-hooks.yaml").read_text()
    )
    commit = (
        "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a"
    )
    space.write("infra/main.tf", (CONFIGS / "destroy-provisioners/main.tf").read_text())
    for repository in (hooks, space.dir):
        space.run("sh", "-c", commit, cwd=repository).expect()
    command = shlex.split(f"pre-commit try-repo {hooks} unstick-check-system --all-files")
    path = os.pathsep.join([str(UNSTICK.parent), space.env["PATH"]])
    assert "infra/main.tf:" in space.run(*command, env={"PATH": path}).expect(1).stdout
