"""Converts what a callback returned, so that the core can say whether it is a failure."""

import enum
import json
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from itertools import islice
from math import isfinite
from types import BuiltinMethodType, MethodType
from typing import Any

from . import _native
from ._failure import attribute, text
from ._requests import last_status

_DEPTH = 5
_WIDTH = 200
_BODY_PATHS = ("body", "_body", "_content", "data")


class ReturnedFailure(Exception):
    """A callback returned `value`, which says that its work failed."""

    def __init__(self, message: str, value: object = None, **fields: object) -> None:
        super().__init__(message)
        self.value = value
        vars(self).update(fields)


def check_returned(value: object, rules: _native.Rules) -> bool:
    """Whether the work that returned `value` is over. Raises any failure that it stands for."""
    if not (values := list(_items(value, _DEPTH))):
        return True
    verdict = rules.judge_returned([_part(it) for it in values], last_status())
    if verdict["verdict"] != "failed":
        return bool(verdict["verdict"] == "ok")
    failed = values[verdict["part"]]
    if isinstance(failed, BaseException):
        raise failed
    if verdict["status"] is None:
        raise ReturnedFailure(verdict["message"], value)
    body = _body(failed)
    raise ReturnedFailure(
        verdict["message"], value, status=verdict["status"], body=body, response=failed
    )


def _items(value: object, depth: int) -> Iterator[object]:
    if isinstance(value, (list, tuple, set)) and depth and _status(value) is None:
        for item in value:
            yield from _items(item, depth - 1)
    elif value is not None and not isinstance(value, (str, bytes)):
        yield value


def _part(value: Any) -> dict[str, object]:
    if isinstance(value, BaseException):
        return {"part": "error"}
    if isinstance(value, (Mapping, int, float)):
        return _data(value)
    if (status := _status(value)) is not None:
        return {"part": "response", "status": status, "body": _body(value)}
    if hasattr(value, "returncode") and isinstance(value.returncode, int | None):
        output = attribute(value, "stderr") or attribute(value, "stdout")
        said = text(output) if isinstance(output, (str, bytes)) else ""
        return {"part": "process", "code": value.returncode, "output": said}
    return _data(_fields(value))


def _status(value: object) -> int | None:
    found = (attribute(value, name) for name in ("status_code", "status", "statusCode"))
    return next((int(it) for it in found if isinstance(it, int) and 100 <= it <= 599), None)


def _body(response: object) -> str:
    """What has been read of the body already. To read more could block."""
    stored = getattr(response, "__dict__", {})
    found = (stored.get(name) for name in _BODY_PATHS)
    return next((text(it) for it in found if it and isinstance(it, (str, bytes))), "")


def _fields(value: object) -> dict[str, object]:
    """A future, an SDK's poller or an SDK's model, in the shape of an API's JSON."""
    fields = {name: attribute(value, name) for name in ("id", "name", "kind", "status", "done")}
    error = ["error.message", "error.errors", "error_message"]
    if _is_method(fields["status"]):
        fields["status"] = attribute(value, "status()")
    if _is_method(fields["done"]):
        # The `done()` of Google's futures sends a request, so read what they last saw.
        seen = attribute(value, "operation.done")
        if seen is None and not isinstance(fields["status"], enum.Enum):
            seen = attribute(value, "done()")
        fields["done"] = seen is True
        if seen is True or attribute(value, "status.name") == "DONE":
            error += ["cancelled()", "exception()"]
    found = (attribute(value, path) for path in error)
    errors = (it for it in found if it and not callable(it))
    fields["error"] = next(
        ("it was cancelled" if it is True else text(it) or "it failed" for it in errors), None
    )
    return {name: it for name, it in fields.items() if it is not None}


def _is_method(value: object) -> bool:
    return isinstance(value, (MethodType, BuiltinMethodType))


def _data(value: object) -> dict[str, object]:
    return {"part": "data", "json": json.dumps(_plain(value, _DEPTH))}


def _plain(value: object, depth: int) -> object:
    if isinstance(value, enum.Enum) and not isinstance(value, HTTPStatus):
        return value.name
    if isinstance(value, str):
        return text(value)
    if value is None or isinstance(value, int) or (isinstance(value, float) and isfinite(value)):
        return value
    if isinstance(value, Mapping) and depth:
        return {text(key): _plain(it, depth - 1) for key, it in islice(value.items(), _WIDTH)}
    if isinstance(value, (list, tuple)) and depth:
        return [_plain(it, depth - 1) for it in value[:_WIDTH]]
    return text(value) if isinstance(value, BaseException) else type(value).__name__
