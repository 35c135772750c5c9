"""Planted secrets reach nothing that is unstick's own.

The engine prints ids and errors as they are. Under -json it does so on stdout, which leaves stderr
to unstick alone.
"""

import base64
import json
import stat
from urllib.parse import quote

import pytest

APPLY = ("apply", "-auto-approve", "-json")
#: All look like ordinary names, so only knowing them can hide them.
SECRETS = {
    "name": "amber-walrus",
    "flag": "brisk/otter pie",
    "file": "cedar-heron-one\ncedar-heron-two",
    "default": "dusty-marten",
    "state": "early-plover",
    "token": "simulated-rest-token",
    "environment": "faint-badger",
}
HCL = """
variable "name" { sensitive = true }
variable "flag" { sensitive = true }
variable "file" { sensitive = true }
variable "default" {
  sensitive = true
  default   = "dusty-marten"
}
resource "terraform_data" "kept" { input = sensitive(trimspace(file("kept.txt"))) }
resource "restapi_object" "secret" {
  path                    = "/objects"
  data                    = jsonencode({ name = var.name })
  ignore_server_additions = true
}
"""


def forms(secret):
    raw = secret.encode()
    return [*secret.split("\n"), quote(secret, safe=""), raw.hex(), base64.b64encode(raw).decode()]


PLANTED = [form.rstrip("=") for secret in SECRETS.values() for form in forms(secret)]


def leaks(*texts):
    # Markdown escapes punctuation.
    text = "".join(texts).replace("\\", "")
    return [form for form in PLANTED if form in text]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def own_output(ws, result):
    """What a command that was given `reporting` said and wrote."""
    assert mode(ws.root / "report.json") == 0o600
    files = [ws.root / "report.json", ws.root / "summary.md", *ws.dir.glob(".terraform/unstick-*")]
    return [result.stderr, *(file.read_text() for file in files)]


def reporting(ws):
    ws.env["GITHUB_STEP_SUMMARY"] = str(ws.root / "summary.md")
    return ("--report", str(ws.root / "report.json"))


def test_blocked_delete_gives_away_no_id_blocker_or_output(workspace, rest):
    ws = workspace("objects", hcl=HCL, names=[], name=SECRETS["name"])
    ws.write("kept.txt", SECRETS["state"])
    ws.write("secret.auto.tfvars", f"file = <<END\n{SECRETS['file']}\nEND\n")
    ws.env |= {"TF_CLI_ARGS_apply": f"'-var=flag={SECRETS['flag']}'"}
    ws.env |= {"ACME_API_KEY": SECRETS["environment"]}
    ws.plain(*APPLY).expect()
    ws.write("planted", "\n".join(PLANTED))
    ws.write(
        "unstick.toml",
        'patience.in_use = "1s"\n[resource.restapi_object]\n'
        'drain = "cat planted; cat planted >&2; env | grep ATTR_DATA"',
    )
    blockers = [f"projects/p/zones/z/instances/{it}" for it in PLANTED if " " not in it]
    message = " ".join(f"The resource is already being used by '{it}'." for it in blockers)
    held = rest.hold("DELETE", "/objects/", times=1)
    rest.refuse("DELETE", "/objects/", 409, body=f"{message} {SECRETS['flag']}")

    apply = ws.start_unstick(*APPLY, "-destroy", *reporting(ws))
    held.wait()
    assert leaks(*ws.processes().values()) == []
    assert {mode(path) for path in ws.tmp.iterdir()} == {0o700}
    held.clear()
    result = apply.finish().expect(1)

    assert leaks(result.stdout), "the engine does show them"
    assert leaks(*own_output(ws, result)) == []
    assert "delete restapi_object.secret: " in result.stderr
    assert "Blocked by: projects/p/zones/z/instances/[redacted], " in result.stderr
    assert result.stderr.count("[redacted]\n") >= 2 * len(SECRETS), "the drain's output is shown"


@pytest.mark.parametrize("engine", ["tofu"])
def test_cause_and_import_command_give_away_no_name(workspace, google):
    name = SECRETS["name"]
    ws = workspace("node-pool", hcl='variable "name" { sensitive = true }')
    ws.write("override.tf", 'resource "google_container_node_pool" "pool" { name = var.name }')
    ws.write("unstick.toml", 'timeout = "1s"')
    # Only the plan has the value.
    ws.plain("plan", "-out=saved", f"-var=name={name}").expect()
    google.gke.stockout(name)
    result = ws.unstick(*APPLY, *reporting(ws), "saved").expect(1)
    assert "Instance 'gke-main-[redacted]-5f2c' creation failed" in result.stderr
    assert leaks(*own_output(ws, result)) == []

    (ws.dir / "terraform.tfstate").unlink()
    result = ws.unstick(*APPLY, *reporting(ws), f"-var=name={name}").expect(1)
    assert "tofu import google_container_node_pool.pool " in result.stderr
    assert leaks(*own_output(ws, result)) == []


@pytest.mark.parametrize("engine", ["terraform"])
def test_departure_and_check_name_what_differs_but_no_value(workspace, kubernetes):
    hcl = """
      resource "kubernetes_config_map_v1" "app" {
        data = sensitive({ (local.value) = local.value })
      }
    """
    ws = workspace("config-maps", maps=1, greeting=SECRETS["default"])
    ws.write("override.tf", hcl)
    ws.write("local.tf", "locals { value = data.kubernetes_config_map_v1.auth.data.token }")
    ws.plain("plan", "-out=saved").expect()
    checked = [ws.unstick("check", "--plan=saved", f"--format={it}") for it in ("text", "sarif")]
    assert [it.code for it in checked if it.code > 1] == []

    kubernetes.expire_tokens()
    result = ws.unstick(*APPLY, *reporting(ws), "saved").expect(1)
    assert "differs from the approved plan in data" in result.stderr
    texts = [*own_output(ws, result), *(it.output for it in checked)]
    assert leaks(*texts) == []
    assert [token for token in kubernetes.issuer.tokens if token in "".join(texts)] == []


@pytest.mark.parametrize("engine", ["tofu"])
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_explain_hides_what_a_log_shows_to_be_secret(workspace, flags):
    key = base64.b64encode(b"".join(it.encode() for it in SECRETS.values())).decode()
    errors = [
        f'Post "https://me:{SECRETS["name"]}@host/?sig={quote(SECRETS["flag"])}": EOF',
        f"bad request: {json.dumps({'client_secret': SECRETS['file']})}",
        f"401 Unauthorized\nAuthorization: Bearer {SECRETS['token']}",
        f"no such key: -----BEGIN PRIVATE KEY-----\n{SECRETS['file']}\n-----END PRIVATE KEY-----",
        f"The subnet is already being used by 'projects/p/zones/z/instances/{key}'",
        f"Error running command 'login {SECRETS['state']}': exit status 1. Output: {key}",
    ]
    log = "".join(f"Error: {error}\n\n" for error in errors)
    result = workspace(init=False).unstick("explain", *flags, input=log).expect()
    assert result.stdout.count("[redacted]") >= len(errors)
    assert leaks(result.output) == []
    assert key[:20] not in result.output
