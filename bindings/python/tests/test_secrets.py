"""Secrets planted in errors, values and plans reach nothing that unstick writes."""

import json
import logging

import pytest

import unstick
from callbacks import ApiError, Script

SECRET = "hunter2Xq7Zr9Lw4"
TEXTS = [
    (429, f"Rate exceeded for key {SECRET}"),
    (401, f"The security token {SECRET} included in the request is expired"),
    (403, f"Authorization: Bearer {SECRET} is not authorized"),
    (400, f"InvalidParameterValue: password={SECRET} is too weak"),
    (400, f"DependencyViolation: postgres://admin:{SECRET}@db is in use"),
    (409, json.dumps({"code": "AlreadyExists", "message": f"secret {SECRET} exists"})),
    (500, f"GCE_STOCKOUT: https://example.com/a?sig={SECRET} does not have enough resources"),
    (504, SECRET),
]


def seen(state):
    return unstick.Observation(state=state, message=f"quota {SECRET}", values={"password": SECRET})


@pytest.mark.parametrize(("status", "text"), TEXTS)
def test_errors_and_values_are_never_repeated(clock, caplog, tmp_path, status, text):
    written = []

    def fail(*_):
        raise ApiError(status, text, {"Authorization": SECRET, "Set-Cookie": SECRET})

    def half_made(request):
        request.made("pool-1")
        fail()

    options = {"timeout": 30, "on_event": written.append, "refresh_credentials": fail}
    runs = [
        lambda _: unstick.retry(fail, op="create", **options)(SECRET),
        lambda path: unstick.create(create=fail, read=fail, name="a", checkpoint=path, **options),
        lambda path: unstick.create(
            create=half_made, read=Script(seen("ERROR")), name="a", checkpoint=path, **options
        ),
        lambda path: unstick.update(
            "a", update=fail, read=Script(seen("ACTIVE")), checkpoint=path, **options
        ),
        lambda _: unstick.delete("a", delete=fail, read=Script("ACTIVE"), drain=fail, **options),
    ]
    for number, run in enumerate(runs):
        with caplog.at_level(logging.DEBUG, "unstick"), pytest.raises(Exception) as caught:
            run(tmp_path / f"{number}.json")
        error = caught.value
        if isinstance(error, ApiError):
            written += [error.__notes__, error.diagnosis]
        else:
            written += [str(error), error.outcome]
    files = list(tmp_path.iterdir())
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 3
    written += [file.read_text() for file in files] + [vars(each) for each in caplog.records]
    assert SECRET not in repr(written)


def test_a_faulty_observers_traceback_leaves_out_the_error_being_healed(caplog):
    call = unstick.retry(Script(ApiError(403, SECRET)), op="read", on_event=lambda _: 1 / 0)
    with pytest.raises(ApiError):
        call()
    assert "ZeroDivisionError" in caplog.text
    assert SECRET not in caplog.text


def test_a_plans_values_are_in_no_report_or_error():
    before = {"name": "main", "deletion_protection": True, "password": SECRET}
    change = {"address": "aws_db_instance.main", "mode": "managed", "type": "aws_db_instance"}
    change["change"] = {"actions": ["delete"], "before": before, "after": None}
    plan = {"format_version": "1.2", "planned_values": {}, "resource_changes": [change]}
    report = unstick.check(plan=json.dumps(plan))
    assert report.fails
    assert SECRET not in repr(report) + report.to_sarif()
    whole = json.dumps(plan)
    for damaged in (whole[:-40], whole.replace('["delete"]', json.dumps(SECRET))):
        with pytest.raises(unstick.CheckError) as caught:
            unstick.check(plan=damaged)
        assert SECRET not in str(caught.value)
