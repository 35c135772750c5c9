"""Writes a target's seeds and dictionary from the project's own rules, tests and examples."""

import io
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import tomllib

ROOT = Path(__file__).parent.parent
CORE, CHECK, LOGS = "crates/unstick-core", "crates/unstick-check", "crates/unstick-logs"
HCL, PLUGIN, APPLY = "crates/unstick-hcl", "crates/unstick-plugin", "crates/unstick-apply"
RUNTASK = "crates/unstick-runtask"
LITERAL = re.compile(r'r#"(.*?)"#|"((?:[^"\\]|\\.)*)"', re.DOTALL)
BOXED = "a_b.c: Creating...\n╷\n│ Error: {}\n│\n│   with a_b.c,\n│   on main.tf line 1:\n╵\n"

Seeds = Iterator[str | bytes]


def texts(*patterns: str) -> list[str]:
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return [path.read_text(encoding="utf-8") for path in paths]


def literals(*patterns: str) -> Iterator[str]:
    """The string literals of Rust or TOML files."""
    for text in texts(*patterns):
        for raw, escaped in LITERAL.findall(text.replace("'\"'", "")):
            yield raw or escaped.replace("\\n", "\n").replace('\\"', '"').replace("\\x1b", "\x1b")


def examples() -> list[str]:
    packs = map(tomllib.loads, texts(f"{CORE}/data/*/*.toml"))
    return [rule["example"] for pack in packs for rule in pack.get("rule", []) if "example" in rule]


def fenced(language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", "".join(texts("docs/*.md")), re.DOTALL)


def errors() -> Seeds:
    yield from examples()
    yield from literals(f"{CORE}/tests/error_*.rs")
    headers = [
        ["Retry-After", "Fri, 01 Jan 2027 00:00:09 GMT"],
        ["Date", "1"],
        ["X-Request-Id", "a"],
    ]
    cause = {"message": "reset", "code": "ECONNRESET", "class": "Error", "request": "GET"}
    yield json.dumps({"message": "slow down", "status": 429, "headers": headers, "cause": cause})


def logs() -> Seeds:
    yield from map(BOXED.format, examples()[::10])
    for text in literals(f"{LOGS}/tests/logs/*.rs", f"{APPLY}/src/run/*.rs"):
        yield text
        if text.endswith(" ") and "\n" not in text:
            yield "".join(text + line for line in BOXED.splitlines(keepends=True))


def configuration() -> Seeds:
    yield from texts("tests/e2e/configs/*/*.tf", "examples/*/*.tf", f"{CHECK}/tests/**/*.tf")
    yield from fenced("hcl")
    yield from literals(f"{CHECK}/tests/check/*.rs", f"{HCL}/src/lock.rs")
    provisioner = {"local-exec": {"when": "destroy", "command": "${var.a} ${a_b.c.id}"}}
    yield json.dumps({"resource": {"a_b": {"c": {"provisioner": [provisioner]}}}})


def plans() -> Seeds:
    with tempfile.TemporaryDirectory() as directory:
        shutil.copy(ROOT / "tests/e2e/configs/odd-syntax/main.tf", directory)
        subprocess.check_output(["tofu", "plan", "-out=plan"], cwd=directory)
        yield subprocess.check_output(["tofu", "show", "-json", "plan"], cwd=directory)
    words = set(literals(f"{CORE}/data/*/checks.toml"))
    for kind in sorted(
        word for word in words if re.fullmatch(r"(aws|google|ionoscloud)_\w+", word)
    ):
        before = {"id": "a", "name": "a", "status": "FAILED", "deletion_protection": True}
        change = {"actions": ["delete", "create"], "before": before, "after": {"name": "a"}}
        entry = {"address": f"{kind}.a", "mode": "managed", "type": kind, "change": change}
        token = {"token": {"references": ["data.aws_eks_cluster_auth.a.token", f"{kind}.a"]}}
        block = {**entry, "name": "a", "provider_config_key": "kubernetes", "expressions": token}
        module = {"resources": [{**block, "provisioners": [{"type": "local-exec"}]}]}
        outline = {
            "provider_config": {"kubernetes": {"name": "kubernetes", "expressions": token}},
            "root_module": {**module, "module_calls": {"m": {"module": module}}},
        }
        plan: dict[str, object] = {"format_version": "1.2", "timestamp": "2026-01-01T00:00:00Z"}
        plan |= {"variables": {"a": {"value": 1}}, "resource_changes": [entry]}
        yield json.dumps(plan | {"configuration": outline}, separators=(",", ":"))


def packs() -> Seeds:
    yield from fenced("toml")
    yield from literals(f"{CORE}/src/config/mod.rs", f"{CORE}/tests/*.rs")
    for text in texts(f"{CORE}/rules/*/*.toml"):
        yield from re.split(r"\n(?=\[\[(?:rule|resource)\]\])", text)[::5]


def checkpoints() -> Seeds:
    seen = {"event": "seen", "id": "a", "state": "DEPLOYING", "pending": ["b"], "matches": True}
    for at, message in enumerate(examples()[::5]):
        record = {
            "goal": ["create", "update", "delete", "call", "wait_ready", "wait_gone"][at % 6],
            "resource": "ionos.k8s_node_pool",
            "id": "a",
            "token": "t",
            "placement": "a",
            "sent": ["no", "maybe", "accepted", "settled", "no"][at % 5],
            "name_was_free": True,
            "adopted": False,
            "pending": [],
        }
        failed = {"event": "failed", "failure": {"message": message}}
        events = [failed, seen, {"event": "absent"}, {"event": "ok"}, seen | {"state": "ACTIVE"}]
        events.append({"event": "dependents", "dependents": [{"id": "b"}]})
        lines = [{"version": 1, "elapsed": 1.5, "operation": record}, *events[at % 4 :], *events]
        yield "\n".join(json.dumps(line, separators=(",", ":")) for line in lines)


def requests() -> Seeds:
    url = "https://app.terraform.io/api/v2/a"
    links = ["task_result_callback_url", "configuration_version_download_url", "plan_json_api_url"]
    task = {"payload_version": 1, "access_token": "a", "stage": "post_plan"}
    yield json.dumps(task | dict.fromkeys(links, url))
    yield json.dumps({"run_id": "run-a", "notifications": [{"trigger": "run:errored"}]})
    yield json.dumps({"data": [{"attributes": {"body": "a"}}], "links": {"next": url}})
    phase = {"type": "applies", "attributes": {"status": "errored", "log-read-url": url}}
    for example in examples()[::20]:
        yield f"{json.dumps({'included': [phase]})}\0\x02{BOXED.format(example)}\x03"


def archives() -> Seeds:
    files = {
        "main.tf": 'module "a" {\n  source = "./link"\n}\n',
        f"{'m' * 101}/main.tf": texts(f"{CHECK}/tests/check/fix/before.tf")[0],
        "unstick.toml": '[check]\nignore_at.destroy-provisioner = ["main.tf"]\n',
    }
    for dialect in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE):
            buffer = io.BytesIO()
            with tarfile.open(fileobj=buffer, mode="w", format=dialect) as archive:
                for name, text in files.items():
                    entry = tarfile.TarInfo(name)
                    entry.size = len(text.encode())
                    archive.addfile(entry, io.BytesIO(text.encode()))
                link = tarfile.TarInfo("link")
                link.type, link.linkname = kind, "m" * 101
                archive.addfile(link)
            yield buffer.getvalue().rstrip(b"\0")


def field(number: int, body: bytes) -> bytes:
    """A protobuf field of under 16 KiB."""
    return bytes([number << 3 | 2, len(body) & 127 | 128, len(body) >> 7]) + body


def plugin() -> Seeds:
    yield from literals(f"{PLUGIN}/src/log.rs", f"{PLUGIN}/src/wire.rs")
    packed = field(
        1, b"\x84\xa2id\xa1a\xa4name\xd4\0\0\xa4list\x92\x01\xc0\xa3any\x92\xc4\x01a\xc3"
    )
    plain = field(2, b'{"id":"a","name":"b","project":"p","list":[{"a":"{}"}]}')
    identity = field(5, field(1, field(1, b"\x81\xa1a\xc0")))
    types = tomllib.loads("\n".join(texts(f"{PLUGIN}/types/*.toml")))
    for kind, message in zip(types, examples(), strict=False):
        request = field(1, kind.encode()) + field(2, plain) + field(3, packed) + field(4, plain)
        error = field(3, b"\x08\x01" + field(2, message.encode()))
        yield request + b"|||" + field(1, packed) + error + identity
    block = field(2, field(1, b"password") + b"\x38\x01") + field(3, field(1, b"a") + b"\x18\x03")
    entry = field(1, b"aws_instances") + field(2, field(2, block))
    yield field(2, entry) + field(3, entry)


def secrets() -> Seeds:
    yield from literals(f"{CORE}/src/secrets/known.rs", f"{CORE}/src/secrets/redact.rs")
    yield 'token = <<E\nhunter2\nE\nall = [{ password = "a b\\n${c}" }]\n'
    instance = {"attributes": {"a": ["hunter2"]}, "sensitive_attributes": [[{"value": "a"}]]}
    outputs = {"a": {"sensitive": True, "value": 123456789}}
    yield json.dumps({"resources": [{"instances": [instance]}], "outputs": outputs})
    yield b"\x08\x03" + field(2, field(1, b"a") + field(2, field(1, b"\xa7hunter2")))


# Each target's seeds, and the source whose words make its dictionary.
TARGETS: dict[str, tuple[Callable[[], Seeds], list[str]]] = {
    "archives": (archives, [f"{RUNTASK}/src/*.rs"]),
    "checkpoints": (checkpoints, [f"{CORE}/data/ionos/lifecycle.toml", "tests/vectors.json"]),
    "configuration": (configuration, [f"{CHECK}/src/**/*.rs"]),
    "errors": (errors, [f"{CORE}/src/diagnose/*.rs", f"{CORE}/src/secrets/redact.rs"]),
    "logs": (logs, [f"{LOGS}/src/*.rs", f"{CORE}/src/secrets/redact.rs"]),
    "packs": (packs, [f"{CORE}/src/diagnose/pack/*.rs", f"{CORE}/src/vocabulary.rs"]),
    "plans": (
        plans,
        [f"{CHECK}/src/plan/*.rs", f"{CORE}/data/*/checks.toml"],
    ),
    "plugin": (plugin, [f"{PLUGIN}/src/*.rs", f"{PLUGIN}/types/*.toml"]),
    "requests": (requests, [f"{RUNTASK}/src/*.rs"]),
    "secrets": (secrets, [f"{CORE}/src/secrets/known.rs", f"{CORE}/src/secrets/redact.rs"]),
}


def main(target: str, directory: Path) -> None:
    seeds, sources = TARGETS[target]
    corpus = directory / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for at, seed in enumerate(seeds()):
        (corpus / f"seed-{at}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
    words = sorted({word.encode() for word in literals(*sources) if 1 < len(word.encode()) < 40})
    escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in words)
    (directory / "words").write_text("".join(f'"{word}"\n' for word in escaped))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
