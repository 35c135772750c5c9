"""Checks of the caller's arguments. `retry` runs them at import time, so they load little."""

from __future__ import annotations

from collections.abc import Mapping
from types import BuiltinFunctionType, FunctionType

from ._pace import Pace
from ._rules import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from ._options import Options

_COMMON = ("timeout", "patience", "refresh_credentials", "on_event", "rules", "pace")

_PARAMETERS = {
    "create": ("request",),
    "find": ("request",),
    "drain": ("id", "blockers"),
    "refresh_credentials": (),
}

# `inspect.CO_GENERATOR`, `CO_COROUTINE` and `CO_ASYNC_GENERATOR`.
_GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x200


def check_options(options: Options, *own: str) -> None:
    known = (*_COMMON, *own)
    for name in options:
        if name not in known:
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(known)}")
    native(options.get("rules"))
    if not isinstance(options.get("pace"), Pace | None):
        raise TypeError("pace must be an unstick.Pace")
    if options.get("on_event") is not None:
        check_callback("on_event", options["on_event"], awaits=False)


def limits(options: Options) -> dict[str, Any]:
    """The spec's `timeout` and `patience`."""
    timeout, patience = options.get("timeout"), options.get("patience") or {}
    if not isinstance(patience, Mapping):
        raise TypeError('patience must map kinds to seconds, as in {"busy": 600}')
    return {
        "timeout": None if timeout is None else _seconds(timeout, "timeout"),
        "patience": {kind: _seconds(each, "patience") for kind, each in patience.items()},
    }


def _seconds(value: object, name: str) -> float:
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return float(value)
    from datetime import timedelta

    if not isinstance(value, timedelta):
        raise TypeError(f"{name} must be seconds or a timedelta, not {type(value).__name__}")
    return value.total_seconds()


def check_callback(name: str, callback: object, *, awaits: bool) -> None:
    """Refuses a callback whose body would not run when it is called."""
    if not callable(callback):
        raise TypeError(f"{name} must be a function, not {type(callback).__name__}")
    flags = _flags(callback)
    if flags & _ASYNC_GENERATOR or (flags & _GENERATOR and name != "dependents"):
        raise TypeError(f"{name} is a generator, so its errors would come after it has returned")
    if flags & _COROUTINE and not awaits:
        raise cannot_await(name)


def check_parameters(name: str, callback: Callable[..., object]) -> None:
    """Refuses wrong parameters now. A later `TypeError` would look like an unanswered request."""
    given = _PARAMETERS.get(name, ("id",))
    # Building a signature takes a quarter of an operation's own time.
    code = callback.__code__ if isinstance(callback, FunctionType) else None
    if code and (code.co_argcount, code.co_kwonlyargcount) == (len(given), 0):
        return
    import inspect

    try:
        signature = inspect.signature(callback, follow_wrapped=False)
    except ValueError:  # Some built-ins have none.
        return
    try:
        signature.bind(*given)
    except TypeError as error:
        raise TypeError(f"{name} is called as {name}({', '.join(given)}): {error}") from None


def is_async(callback: object) -> bool:
    return bool(_flags(callback) & _COROUTINE)


def _flags(callback: object) -> int:
    # `inspect` takes longer to import than all of unstick, and a bare function does not need it.
    if isinstance(callback, BuiltinFunctionType):
        return 0
    if isinstance(callback, FunctionType) and not vars(callback):
        return callback.__code__.co_flags
    import inspect

    if any(map(inspect.iscoroutinefunction, (callback, type(callback).__call__))):
        return _COROUTINE
    if inspect.isasyncgenfunction(callback):
        return _ASYNC_GENERATOR
    return _GENERATOR if inspect.isgeneratorfunction(callback) else 0


def cannot_await(name: str) -> TypeError:
    if name == "on_event":
        return TypeError("on_event is never awaited, so it must be a plain function")
    return TypeError(
        f"{name} is async, and nothing would await it here:"
        " use unstick.aio, `async for`, or @unstick.retry on an `async def`"
    )


def as_id(value: object, source: str) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int)) or value == "":
        given = "an empty string" if value == "" else type(value).__name__
        raise TypeError(f"{source} must give a resource's id, not {given}")
    return str(value)


def words(values: Iterable[str], name: str) -> list[str]:
    if isinstance(values, str):
        raise TypeError(f"{name} must be a list of strings, not one string")
    listing = list(values)
    for each in listing:
        if not isinstance(each, str):
            raise TypeError(f"{name} must be a list of strings, not of {type(each).__name__}")
    return listing
