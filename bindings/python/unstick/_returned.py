"""Reads what a callback returned in place of raising: a refusal, or work that is not over."""

import json
from collections.abc import Mapping
from types import BuiltinMethodType, MethodType
from typing import Any

from ._failure import attribute, text

_ERROR_KEYS = ("error", "errors", "Error", "Errors", "Unsuccessful", "failures")
_RUNNING = ("PENDING", "RUNNING", "ABORTING", "INPROGRESS", "NOTSTARTED")


class ReturnedFailure(Exception):
    """A callback returned `value`, which says that its work failed."""

    def __init__(self, message: str, value: object = None, **fields: object) -> None:
        super().__init__(message)
        self.value = value
        vars(self).update(fields)


def raise_if_failed(value: Any) -> None:
    if value is None or isinstance(value, (str, int)):
        return
    if isinstance(value, Exception):
        raise value
    if status := _error_status(value):
        body = attribute(value, "body") or attribute(value, "_body")
        raise ReturnedFailure(f"HTTP {status}", value, status=status, body=body, response=value)
    elif isinstance(code := attribute(value, "returncode"), int) and code:
        output = attribute(value, "stderr") or attribute(value, "stdout")
        said = text(output) if isinstance(output, (str, bytes)) else ""
        raise ReturnedFailure(said or f"the process exited with code {code}", value)
    elif _is_operation(value):
        if error := _operation_error(value):
            raise ReturnedFailure(f"waiting for the operation to finish: {error}", value)
    elif isinstance(value, Mapping) and _is_error_body(value):
        raise ReturnedFailure(json.dumps(value, default=str), value)


def is_unfinished(value: Any) -> bool:
    """Whether `value` leaves it open that the work is still under way, or was not done."""
    if value is None or value is True or isinstance(value, str):
        return False
    if isinstance(value, int):
        # It may be an exit code, an HTTP status or a count.
        return value is False or not (value == 0 or 200 <= value <= 204)
    if not isinstance(value, Mapping) and hasattr(value, "returncode"):
        return value.returncode is None
    return _is_operation(value) and not _is_done(value)


def _error_status(value: object) -> int | None:
    paths = ("status_code", "status", "statusCode", "ResponseMetadata.HTTPStatusCode")
    found = (attribute(value, path) for path in paths)
    return next((int(it) for it in found if isinstance(it, int) and 300 <= it <= 599), None)


def _is_error_body(body: Mapping[str, Any]) -> bool:
    refused = body.get("status") == "Failure" or any(
        body.get(k) is False for k in ("ok", "success")
    )
    # A resource's own record can list old errors, which do not mean that this call failed.
    is_record = "id" in body or "name" in body
    return refused or (not is_record and any(body.get(key) for key in _ERROR_KEYS))


def _is_operation(value: object) -> bool:
    """A future, an SDK's poller, or a cloud's record of a long-running operation."""
    name, kind = str(attribute(value, "name")), str(attribute(value, "kind"))
    named = name.startswith("operation-") or "operations/" in name or kind.endswith("#operation")
    done = attribute(value, "done")
    return named or isinstance(done, (bool, MethodType, BuiltinMethodType))


def _is_done(operation: object) -> bool:
    # The `done()` of Google's futures sends a request, so read what they last saw.
    status = attribute(operation, "status.name") or attribute(operation, "status")
    if isinstance(status, str):
        return status.upper() not in _RUNNING
    seen = attribute(operation, "operation.done")
    if seen is None:
        seen = attribute(operation, "done()") or attribute(operation, "done")
    return seen is True


def _operation_error(operation: object) -> object:
    if not _is_done(operation):
        return None
    if isinstance(operation, Mapping):
        return operation.get("error")
    if attribute(operation, "cancelled()") is True:
        return "it was cancelled"
    if str(attribute(operation, "status()")).lower() in ("failed", "canceled"):
        return "it failed"
    paths = ("error.message", "error.errors", "error_message", "exception()")
    return next(filter(None, (attribute(operation, path) for path in paths)), None)
