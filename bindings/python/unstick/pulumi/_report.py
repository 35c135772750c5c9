"""What a provider tells Pulumi's log, and what it tells the core of a failure."""

import logging
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .._errors import OperationError
from .._events import OperationEvent, log
from .._failure import describe
from .._records import Outcome
from ._cancel import Cancelled
from ._host import Call

_QUIET = logging.NullHandler()


class ProviderError(Exception):
    """A step's failure, in words that are safe to print and to store."""


class Progress:
    """Shows a step's events. A repeated wait is shown as a passing status, the rest is logged."""

    def __init__(self, call: Call, mask: Callable[[str], str]) -> None:
        self._call, self._mask = call, mask
        self._met: set[str] = set()
        log.addHandler(_QUIET)  # Or Python would print each warning again, with no resource.

    def show(self, event: OperationEvent) -> None:
        if event.step in ("call", "finish"):
            return
        lasting = event.step != "sleep" or bool(event.kind and event.kind not in self._met)
        self._met.add(event.kind or "")
        masked = replace(event, message=self._mask(event.message))
        self._call.log("info", f"unstick: {masked}", ephemeral=not lasting)


def stopped(error: BaseException) -> dict[str, Any]:
    """The fields of the operation's outcome, and the text of the error behind it."""
    outcome, fields = getattr(error, "outcome", None), {}
    if isinstance(outcome, Outcome):
        fields = outcome.to_dict()
        if diagnosis := outcome.diagnosis:
            fields |= {"kind": diagnosis.kind, "remedy": diagnosis.remedy}
    if isinstance(error, Cancelled):
        return fields
    if isinstance(error, OperationError):
        return {**fields, "error": error.__cause__ and _text(error.__cause__)}
    summary = f"the provider's code raised {type(error).__name__}"
    return {**fields, "stop": "bad_answer", "summary": summary, "error": _text(error)}


def _text(error: BaseException) -> str:
    """What was diagnosed: a response's body, and not the headers or command line around it."""
    failure = describe(error)
    title = " ".join(str(failure[key]) for key in ("class", "status") if failure.get(key))
    if isinstance(error, (LookupError, TypeError, AttributeError, NameError)):
        place = traceback.extract_tb(error.__traceback__)[-1]
        title += f" at {place.filename}, line {place.lineno}"
    return f"{title}: {failure['message'].strip()}"
