"""`up` and `destroy`, run again where that heals, and only within the first preview."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from pulumi import automation as auto

from .. import _clock, _native
from .._arguments import limits
from .._events import OperationEvent, Reporter, Step
from .._options import Seconds
from .._records import Diagnosis, Record
from .._rules import Rules, native
from .._words import Kind, Op
from ._engine import Recorder, pending_steps, stderr_of

R = TypeVar("R")
_Retry = dict[str, Any]

# `preview(plan=)` writes the file that `up(plan=)` reads, and its output is not the run's.
_NOT_FOR_PREVIEWS = ("plan", "remove", "on_output", "on_error", "on_event")


@dataclass(frozen=True)
class Change:
    """One step of the first preview."""

    urn: str
    op: str
    """Pulumi's word, such as `create`, `replace` or `delete`."""
    diffs: list[str]
    """The names of the properties that differ."""


class Fault(Record):
    """One reason why a run failed."""

    urn: str | None
    op: Op
    status: Literal["pending", "unverified", "failed"]
    diagnosis: Diagnosis
    message: str
    """The error's text, without what looks like a secret."""
    stop: str | None
    """Why no further run was made. None if only another fault was in the way."""


class StackError(Exception):
    """What `up` or `destroy` left undone. Pulumi's last `CommandError`, if any, is `__cause__`."""

    def __init__(self, faults: list[Fault], departures: list[str]) -> None:
        super().__init__(faults, departures)
        self.faults = faults
        self.departures = departures
        """How the next run would have gone beyond what was approved."""

    def __str__(self) -> str:
        lines = ["the stack did not reach its goal"]
        for fault in self.faults:
            diagnosis = fault.diagnosis
            lines.append(
                f"{fault.urn or 'the stack'}: {fault.op} {fault.status} ({diagnosis.kind})"
            )
            details = [*fault.message.splitlines(), fault.stop, diagnosis.remedy]
            lines.extend(f"  {line.strip()}" for line in details if line and line.strip())
        return "\n".join([*lines, *(f"not run: {each}" for each in self.departures)])


@dataclass
class _Command(Generic[R]):
    stack: auto.Stack
    preview: Callable[..., object]
    run: Callable[..., R]
    options: dict[str, Any]
    approve: Callable[[list[Change]], bool] | None
    refresh_credentials: Callable[[], object] | None
    timeout: Seconds | None
    patience: Mapping[Kind, Seconds] | None
    rules: Rules | None

    def __post_init__(self) -> None:
        inspect.signature(self.run).bind(**self.options)
        self._clock, self._rules = _clock.current, native(self.rules)
        given = limits({"timeout": self.timeout, "patience": self.patience})
        self._planner = _native.PulumiPlanner({**given, "seed": self._clock._seed()})
        self._reporter = Reporter(None)
        self._faults: list[Fault] = []
        self._error: auto.CommandError | None = None
        self._planner.approve_config(self._read_config())

    def finish(self) -> R:
        while True:
            retry = self._check_state() or self._preview()
            if retry is None:
                result, _, retry = self._attempt(self.run, self.options, preview=False)
                if retry is None:
                    return result  # type: ignore[no-any-return]
            self._prepare(retry)

    def _check_state(self) -> _Retry | None:
        pending = pending_steps(self.stack)
        return self._retry_or_raise(
            self._planner.review_state(self._rules, self._clock._now(), pending)
        )

    def _preview(self) -> _Retry | None:
        accepted = inspect.signature(self.preview).parameters.keys() - _NOT_FOR_PREVIEWS
        options = {name: each for name, each in self.options.items() if name in accepted}
        _, events, retry = self._attempt(self.preview, options, preview=True)
        if retry is None:
            self._ask_approval(events)
        return retry

    def _attempt(
        self, command: Callable[..., object], options: dict[str, Any], *, preview: bool
    ) -> tuple[Any, list[dict[str, Any]], _Retry | None]:
        """Runs `command`. Returns its result and events, and how to retry if it failed."""
        recorder, result, failure = Recorder(options.get("on_event")), None, None
        try:
            result = command(**{**options, "on_event": recorder})
        except auto.CommandError as error:
            failure = self._error = error
        run = {"events": recorder.events, "stderr": stderr_of(failure) if failure else ""}
        review = self._planner.review(self._rules, self._clock._now(), run, preview, bool(failure))
        return result, recorder.events, self._retry_or_raise(review)

    def _retry_or_raise(self, review: dict[str, Any]) -> _Retry | None:
        faults = [Fault({**f, "diagnosis": Diagnosis(f["diagnosis"])}) for f in review["faults"]]
        self._faults = faults or self._faults
        if review["retry"] is None and (faults or review["departures"]):
            raise StackError(self._faults, review["departures"]) from self._error
        retry: _Retry | None = review["retry"]
        return retry

    def _ask_approval(self, events: list[dict[str, Any]]) -> None:
        approve, self.approve = self.approve, None
        steps = [event["step"] for event in events if event["event"] == "began"]
        changes = [Change(s["urn"], s["op"], s["diffs"]) for s in steps if s["op"] != "same"]
        if approve is not None and not approve(changes):
            raise StackError([], ["the preview was not approved"])

    def _prepare(self, retry: _Retry) -> None:
        if sleep := retry["sleep"]:
            self._report(**sleep)
            self._clock._sleep(sleep["seconds"])
        # A preview hides secrets and leaves out default providers, so it can miss such a change.
        if departures := self._planner.review_config(self._read_config()):
            raise StackError(self._faults, departures) from self._error
        if retry["credentials"] and self.refresh_credentials is not None:
            self._report(**retry["credentials"])
            self.refresh_credentials()
            self._planner.approve_config(self._read_config())
        if retry["run_program"]:
            self.options.setdefault("run_program", True)
        if retry["refresh"]:
            self.options["refresh"] = True
        if self.options.get("replace") and retry["replace"] is not None:
            self.options["replace"] = retry["replace"]
        self._report("call", "previewing and running again")

    def _read_config(self) -> dict[str, str]:
        if file := self.options.get("config_file"):
            # `get_all_config` reads only the stack's own file.
            return {file: Path(self.stack.workspace.work_dir, file).read_bytes().hex()}
        return {name: each.value for name, each in self.stack.get_all_config().items()}

    def _report(self, step: Step, message: str, **facts: Any) -> None:
        name = f"{self.run.__name__} {self.stack.name}"
        self._reporter.report(OperationEvent(step=step, name=name, message=message, **facts))


def up(
    stack: auto.Stack,
    *,
    approve: Callable[[list[Change]], bool] | None = None,
    refresh_credentials: Callable[[], object] | None = None,
    timeout: Seconds | None = None,
    patience: Mapping[Kind, Seconds] | None = None,
    rules: Rules | None = None,
    **options: Any,
) -> auto.UpResult:
    """Previews, then runs `stack.up(**options)`, and runs it again while that can heal.

    No later run may make a change that the first preview lacks. Raises `StackError` with what is
    left.
    """
    settings = (approve, refresh_credentials, timeout, patience, rules)
    return _Command(stack, stack.preview, stack.up, options, *settings).finish()


def destroy(
    stack: auto.Stack,
    *,
    approve: Callable[[list[Change]], bool] | None = None,
    refresh_credentials: Callable[[], object] | None = None,
    timeout: Seconds | None = None,
    patience: Mapping[Kind, Seconds] | None = None,
    rules: Rules | None = None,
    **options: Any,
) -> auto.DestroyResult:
    """As `up`, for `stack.destroy(**options)`."""
    settings = (approve, refresh_credentials, timeout, patience, rules)
    return _Command(stack, stack.preview_destroy, stack.destroy, options, *settings).finish()
