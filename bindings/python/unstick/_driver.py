"""Carries out the machine's steps.

It is written once, as coroutines. When `awaits` is false none of them ever suspends, so
`run_now` takes one to its end with no event loop.
"""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from . import _callbacks, _clock, _native
from ._arguments import cannot_await, check_callback, check_parameters, limits
from ._callbacks import Answer, CreateRequest
from ._checkpoint import Checkpoint
from ._events import OperationEvent, Reporter, log
from ._failure import describe
from ._options import Options
from ._pace import Pace
from ._records import Created, Diagnosis, Outcome
from ._requests import Watch
from ._returned import check_returned
from ._rules import native

Callbacks = Mapping[str, Callable[..., object] | None]

_OK = {"event": "ok"}
_NOT_OUTCOME = ("step", "failure", "progress")


class _Failed(Exception):
    """Carries a callback's error past the code that would have read its answer."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class Driver:
    """One operation: the machine, and the callbacks, clock and file that do what it asks."""

    def __init__(
        self,
        name: str,
        spec: dict[str, Any],
        callbacks: Callbacks,
        options: Options,
        pace: Pace,
        *,
        awaits: bool,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        given = {**callbacks, "refresh_credentials": options.get("refresh_credentials")}
        self._callbacks = {key: each for key, each in given.items() if each is not None}
        for key, callback in self._callbacks.items():
            check_callback(key, callback, awaits=awaits)
            check_parameters(key, callback)
        self._name, self._pace, self._awaits, self._checkpoint = name, pace, awaits, checkpoint
        self._clock = _clock.current
        self._rules = native(options.get("rules"))
        self._reporter = Reporter(options.get("on_event"))
        self._errors: list[Exception] = []
        self._answer: Answer = _OK
        """What the last callback's value says, if that callback made a change."""
        self._goal: str = spec["goal"]
        self.id: str | None = spec.get("id")
        self.step: dict[str, Any] = {}

        can = {key: True for key in self._callbacks if key != self._goal}
        can["save"] = checkpoint is not None
        spec = {**spec, **limits(options), "can": can, "seed": self._clock._seed()}
        self._machine = _native.Operation(spec, None)
        if checkpoint and (saved := checkpoint.load()) is not None:
            try:
                self._machine = _native.Operation(spec, saved)
            except ValueError as error:
                raise ValueError(f"{checkpoint.path}: {error}") from None

    def start(self, began: float | None = None) -> None:
        self._enter(self._machine.start(self._clock._now() if began is None else began))

    @property
    def finished(self) -> bool:
        return bool(self.step["step"] == "finish")

    def saw(self, watch: Watch) -> None:
        """Tells the machine which requests the call made, before it is given the result."""
        self._machine.saw_requests(watch.requests)

    def succeed(self) -> None:
        self._advance(_OK)
        # The function's value must still reach its caller, so this cannot be an exception.
        if self.step["status"] != "done":
            log.warning("%s: %s", self._name, self.step["summary"])

    def fail(self, error: Exception) -> None:
        self._errors.append(error)
        made = self.id if self._goal == "create" else None
        self._advance({"event": "failed", "failure": describe(error), "id": made})

    async def run(self) -> None:
        """Carries out steps until the end, or until a retry's own call is due."""
        while not self.finished and (self._goal, self.step["step"]) != ("call", "call"):
            if self.step["step"] != "sleep":
                self._report(self.step["progress"])
            try:
                answer = await getattr(self, f"_{self.step['step']}")()
            except _Failed as failed:
                self.fail(failed.error)
            else:
                self._advance(answer)

    def result(self) -> tuple[Outcome, Exception | None]:
        """The outcome, and the exception behind it."""
        index = self.step["failure"]
        return self._outcome(self.step), None if index is None else self._errors[index]

    def interrupt(self) -> Outcome:
        """The outcome so far, when the current step cannot be finished."""
        return self._outcome(self._machine.interrupt(self._clock._now(), self.id))

    def _outcome(self, finish: dict[str, Any]) -> Outcome:
        fields = {key: value for key, value in finish.items() if key not in _NOT_OUTCOME}
        fields["diagnosis"] = fields["diagnosis"] and Diagnosis(fields["diagnosis"])
        return (Created if self._goal == "create" and fields["id"] else Outcome)(fields)

    async def keep_pace(self) -> None:
        """Waits while a sibling is throttled."""
        delay = self._pace._admit(self._clock, self._machine.time_left(self._clock._now()))
        if delay:
            self._report(_native.progress_paced(delay))
            await self._pause(delay)

    def _advance(self, answer: Answer) -> None:
        self._enter(self._machine.advance(self._rules, self._clock._now(), answer))

    def _enter(self, step: dict[str, Any]) -> None:
        self.step = step
        if self.finished:
            self.id = step["id"]
        # `run` reports the other steps. A retry's first call was made before this driver existed.
        if self.finished or (self._goal == "call" and step.get("attempt", 0) > 1):
            self._report(step["progress"])

    def _report(self, progress: dict[str, Any] | None) -> None:
        if progress:
            self._reporter.report(OperationEvent(name=self._name, id=self.id, **progress))

    async def _ask(self, name: str, *args: object) -> object:
        try:
            value = self._callbacks[name](*args)
            if self._awaits and inspect.isawaitable(value):
                value = await value
            if name == "dependents":
                value = _callbacks.listed(value)
            seen = isinstance(value, _callbacks.Observation)
            self._answer = (
                _OK if seen or check_returned(value, self._rules) else {"event": "unfinished"}
            )
        except Exception as error:
            raise _Failed(error) from None
        if inspect.iscoroutine(value):
            value.close()
            raise cannot_await(name)
        if inspect.isgenerator(value) or inspect.isasyncgen(value):
            raise TypeError(f"{name} returned a generator, so its work has not been done")
        return value

    async def _send(self, argument: object) -> object:
        if self._goal == "delete":
            return await self._ask(self._goal, argument)
        with Watch() as watch:
            try:
                return await self._ask(self._goal, argument)
            finally:
                self.saw(watch)

    async def _pause(self, seconds: float) -> None:
        if self._awaits:
            await self._clock._sleep_async(seconds)
        else:
            self._clock._sleep(seconds)

    def _made(self, id: str) -> None:
        if id == self.id:
            return
        self.id = id
        if self._checkpoint is not None:
            # If this fails, so will the machine's own save, which reports it with the id.
            with suppress(OSError):
                self._checkpoint.save(self._machine.checkpoint_with(id))
        self._report(_native.progress_made())

    # One method for each of the machine's steps, named as the step is.

    async def _call(self) -> Answer:
        step = self.step
        if self._goal != "create":
            await self._send(self.id)
            return self._answer
        request = CreateRequest(
            token=step["token"],
            placement=step["placement"],
            attempt=step["attempt"],
            _on_made=self._made,
        )
        value = await self._send(request)
        seen = _callbacks.identified(self.id if value is None else value, "create")
        self._made(seen["id"])
        return {"event": "seen", **seen}

    async def _force_delete(self) -> Answer:
        await self._ask("force_delete", self.id)
        return self._answer

    async def _read(self) -> Answer:
        self.id = self.step["id"]
        return _callbacks.from_read(await self._ask("read", self.id))

    async def _find(self) -> Answer:
        request = CreateRequest(token=self.step["token"], placement=self.step["placement"])
        return _callbacks.from_find(await self._ask("find", request))

    async def _dependents(self) -> Answer:
        values = await self._ask("dependents", self.id)
        if not isinstance(values, list):
            raise TypeError(f"dependents must return a list, not {type(values).__name__}")
        return _callbacks.from_dependents(values)

    async def _drain(self) -> Answer:
        await self._ask("drain", self.id, self.step["blockers"])
        return _OK

    async def _refresh_credentials(self) -> Answer:
        await self._ask("refresh_credentials")
        return _OK

    async def _save(self) -> Answer:
        # It blocks under asyncio too, so that a cancellation cannot come between call and record.
        assert self._checkpoint is not None
        try:
            self._checkpoint.save(self.step["checkpoint"])
        except OSError as error:
            raise _Failed(error) from None
        return _OK

    async def _sleep(self) -> Answer:
        kind, seconds = self.step["kind"], self.step["seconds"]
        if kind:
            self._pace._note(self._clock, kind, seconds)
        # Siblings are held back first, since the user's `on_event` may be slow.
        self._report(self.step["progress"])
        await self._pause(seconds)
        await self.keep_pace()
        return _OK
