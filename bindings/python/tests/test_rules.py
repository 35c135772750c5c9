import gzip
import io
import json
import pickle
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import unstick
from unstick import _words

VECTORS = json.loads((Path(__file__).parents[3] / "tests/vectors.json").read_text())
PACK = """\
[[rule]]
id = "acme.warming"
kind = "busy"
phrases = ["widget is warming up"]
remedy = "Wait a minute."
"""
LOG = """\
null_resource.a: Destroying... [id=1]
╷
│ Error: 429 Too Many Requests
╵
╷
│ Warning: deprecated
╵
╷
│ Error: the widget is warming up
╵
"""


def exception(fields):
    """An exception with the fields of a vector, laid out as SDKs lay them out."""
    if isinstance(fields, str):
        return fields
    error = type(fields.get("class", "Exception"), (Exception,), {})(fields.get("message", ""))
    error.status, error.code, error.headers = map(fields.get, ("status", "code", "headers"))
    error.request = {"method": fields.get("request")}
    error.__cause__ = exception(fields["cause"]) if "cause" in fields else None
    return error


def check_vector(vector, rules=None):
    answer = unstick.classify(exception(vector["error"]), vector["op"], rules=rules).to_dict()
    assert {key: answer[key] for key in vector["expect"]} == vector["expect"]


@pytest.mark.parametrize("vector", VECTORS["classify"])
def test_classify_vector(vector):
    check_vector(vector)


@pytest.mark.parametrize("vector", VECTORS["decide"])
def test_decide_vector(vector):
    assert unstick.decide(vector["resource"], vector["state"], vector["intent"]) == vector["expect"]


@pytest.mark.parametrize("vector", VECTORS["packs"])
def test_pack_vector(vector):
    if "error" in vector:
        with pytest.raises(unstick.PackError) as caught:
            unstick.Rules().with_pack(vector["pack"], file="pack.toml")
        assert str(caught.value).startswith(f"pack.toml:{vector['error']['line']}: ")
        assert vector["error"]["contains"] in caught.value.message
    for each in vector.get("classify", []):
        check_vector(each, unstick.Rules().with_pack(vector["pack"]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_pack_loads_from_a_file_and_survives_pickling(tmp_path, encoding):
    (path := tmp_path / "pack.toml").write_text(PACK, encoding, newline="\r\n")
    rules = pickle.loads(pickle.dumps(unstick.Rules.load(path)))
    assert unstick.classify("the widget is warming up", rules=rules).rule == "acme.warming"
    assert unstick.classify("the widget is warming up").rule != "acme.warming"


def test_a_bad_pack_is_named(tmp_path):
    (path := tmp_path / "pack.toml").write_text(PACK.replace("busy", "sleepy"))
    with pytest.raises(unstick.PackError) as caught:
        unstick.Rules.load(path)
    assert (caught.value.file, caught.value.line) == (str(path), 3)


def test_explain_takes_a_log_in_any_form(tmp_path):
    rules = unstick.Rules().with_pack(PACK)
    found = unstick.explain(LOG, rules=rules)
    assert [(each.line, each.kind) for each in found] == [(3, "throttled"), (9, "busy")]
    (path := tmp_path / "apply.log").write_bytes(data := LOG.encode())
    forms = [
        data,
        path,
        io.BytesIO(data),
        io.StringIO(LOG),
        LOG.splitlines(),
        data.splitlines(True),
        LOG.encode("utf-16"),
    ]
    assert [unstick.explain(form, rules=rules) for form in forms] == [found] * len(forms)
    with pytest.raises(TypeError, match="pass Path"):
        unstick.explain(str(path))
    with pytest.raises(FileNotFoundError):
        unstick.explain(tmp_path / "absent.log")
    with pytest.raises(ValueError, match="not a log"):
        unstick.explain(gzip.compress(data))
    for other, cause in [("", "is empty"), ('{"resource_changes": []}', "is a plan")]:
        with pytest.raises(ValueError, match=cause):
            unstick.explain(other)


def test_odd_errors_are_classified_without_raising():
    class Hostile(Exception):
        def __str__(self):
            raise RuntimeError

        @property
        def response(self):
            raise RuntimeError

    loop = Exception("429 Too Many Requests \udc80")
    loop.__cause__ = loop
    errors = [loop, "429 Too Many Requests \udc80", b"429 Too Many Requests \xff", Hostile(), ""]
    assert [unstick.classify(e).kind for e in errors] == ["throttled"] * 3 + ["unknown"] * 2


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="exception or text"):
        unstick.classify(None)
    with pytest.raises(ValueError, match="expected one of: create, update, delete"):
        unstick.classify("x", "destroy")
    with pytest.raises(ValueError, match="unknown intent"):
        unstick.decide("aws.subnet", "available", "remove")


def test_the_types_say_what_the_core_answers():
    def fields(record):
        return {
            name for base in type(record).__mro__ for name in getattr(base, "__annotations__", ())
        }

    records = [unstick.classify(""), unstick.wait("a", read=lambda id: "ACTIVE")]
    for record in [*records, *unstick.explain(LOG)]:
        assert fields(record) == set(record.to_dict())
    with pytest.raises(ValueError) as caught:
        unstick.Rules().with_pack(PACK.replace("busy", "sleepy"))
    kinds = set(typing.get_args(_words.Kind)) - {"unknown"}
    assert all(kind in str(caught.value) for kind in kinds)


def test_every_public_name_loads():
    assert all(getattr(unstick, name) for name in unstick.__all__)


def imported_by(statement, prelude="pass"):
    program = f"import sys; {prelude}; before = set(sys.modules)\nimport unstick\n{statement}\n"
    command = [sys.executable, "-S", "-c", program + "print(*(set(sys.modules) - before))"]
    names = subprocess.check_output(command, cwd=Path(unstick.__file__).parents[1], text=True)
    return {name for name in names.split() if "unstick" not in name} - {"__future__", "errno"}


def test_classify_imports_nothing_slow():
    assert imported_by("unstick.classify(OSError())") == set()


def test_a_retry_that_succeeds_imports_nothing_slow():
    statement = (
        "unstick.retry(lambda: 1, op='read', timeout=5)()\n"
        "for attempt in unstick.retrying(op='read'):\n with attempt: pass"
    )
    assert imported_by(statement, "import os, functools, collections.abc") == set()
