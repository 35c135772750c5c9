"""Retries of one call: the decorator and the block form."""

from __future__ import annotations

import functools
from types import CoroutineType

from . import _clock, _native
from ._arguments import (
    cannot_await,
    check_callback,
    check_options,
    check_parameters,
    is_async,
    limits,
)
from ._errors import add_note
from ._pace import Pace
from ._records import Diagnosis
from ._sync import run_now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Callable, Iterator
    from types import TracebackType
    from typing import Any, NoReturn, TypeVar, overload

    from typing_extensions import Unpack

    from ._driver import Driver
    from ._options import RetryOptions
    from ._requests import Watch

    F = TypeVar("F", bound=Callable[..., Any])


class _Policy:
    """What all the calls of one retried function or block share."""

    def __init__(self, name: str, options: RetryOptions, *, awaits: bool) -> None:
        self.name, self.options, self.awaits = name, options, awaits
        self.pace = options.get("pace") or Pace()
        idempotent = options.get("idempotent") or False
        op = options.get("op") or (None if idempotent else "create")
        self.spec = {"goal": "call", "op": op, "idempotent": idempotent}
        self.watches = op in ("create", "update") and not idempotent
        # Bad options should fail now, not in the middle of an outage.
        _native.Operation({**self.spec, **limits(options)}, None)
        if (refresh := options.get("refresh_credentials")) is not None:
            check_callback("refresh_credentials", refresh, awaits=awaits)
            check_parameters("refresh_credentials", refresh)

    def watch(self) -> Watch | None:
        if not self.watches:
            return None
        from ._requests import Watch

        return Watch()

    def driver(self, began: float) -> Driver:
        # A call that succeeds needs no driver, nor the `logging` and `typing` that it imports.
        from ._driver import Driver

        driver = Driver(self.name, self.spec, {}, self.options, self.pace, awaits=self.awaits)
        driver.start(began)
        return driver


class Attempt:
    """One try of a retried block. In `with`, it swallows an error that will be retried."""

    def __init__(self, policy: _Policy, began: float, driver: Driver | None = None) -> None:
        self._policy, self._began, self._driver = policy, began, driver
        self._ended = False
        self._swallowed = False
        self._watch = policy.watch()
        self.number: int = driver.step["attempt"] if driver else 1
        """Counts from 1."""

    def __enter__(self) -> None:
        if self._ended:
            raise RuntimeError("an attempt can be entered only once")
        if self._watch:
            self._watch.__enter__()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        self._ended = True
        if watch := self._watch:
            watch.__exit__()
        if isinstance(error, Exception) or (watch and watch.requests and watch.saw_trouble()):
            self._driver = self._driver or self._policy.driver(self._began)
        if self._driver and watch:
            self._driver.saw(watch)
        if self._driver and isinstance(error, Exception):
            self._swallowed = _will_retry(self._driver, error)
        elif self._driver and error is None:
            self._driver.succeed()
        return self._swallowed

    def _next_driver(self) -> Driver | None:
        """The driver, if there is to be another try."""
        if not self._ended:
            raise RuntimeError("each attempt must be entered: `with attempt:`")
        return self._driver if self._swallowed else None


def _explained(driver: Driver) -> Exception:
    """The exception that ended the retries, with its diagnosis attached."""
    outcome, error = driver.result()
    assert error is not None and outcome.diagnosis is not None
    # Through `vars`, since an exception may be a frozen dataclass.
    if isinstance(getattr(error, "diagnosis", None), Diagnosis | None):
        vars(error)["diagnosis"] = outcome.diagnosis
    add_note(error, f"unstick: {outcome.summary}. {outcome.diagnosis.remedy}")
    return error


class Attempts:
    """What `retrying` returns. Each loop over it is a run of its own."""

    def __init__(self, name: str, options: RetryOptions) -> None:
        self._name, self._options = name, options

    def __iter__(self) -> Iterator[Attempt]:
        return _attempts(_Policy(self._name, self._options, awaits=False))

    def __aiter__(self) -> AsyncIterator[Attempt]:
        return _attempts_async(_Policy(self._name, self._options, awaits=True))


def _attempts(policy: _Policy) -> Iterator[Attempt]:
    began = _clock.current._now()
    if policy.pace._held_on:
        run_now(policy.driver(began).keep_pace())
    yield (attempt := Attempt(policy, began))
    while driver := attempt._next_driver():
        run_now(_prepare_next(driver))
        yield (attempt := Attempt(policy, began, driver))


async def _attempts_async(policy: _Policy) -> AsyncIterator[Attempt]:
    began = _clock.current._now()
    if policy.pace._held_on:
        await policy.driver(began).keep_pace()
    yield (attempt := Attempt(policy, began))
    while driver := attempt._next_driver():
        await _prepare_next(driver)
        yield (attempt := Attempt(policy, began, driver))


async def _prepare_next(driver: Driver) -> None:
    """Sleeps or refreshes after an error that was swallowed, and raises if that ends the run."""
    await driver.run()
    if driver.finished:
        raise _explained(driver)


def retrying(*, name: str = "block", **options: Unpack[RetryOptions]) -> Attempts:
    """The block form of `retry`, for `for` or `async for`. Events call it `name`.

    for attempt in unstick.retrying(op="read"):
        with attempt:
            subnets = ec2.describe_subnets()
    """
    check_options(options, "op", "idempotent")
    _check_purpose(options)
    return Attempts(name, {**options, "pace": options.get("pace") or Pace()})


if TYPE_CHECKING:

    @overload
    def retry(function: F, /, **options: Unpack[RetryOptions]) -> F: ...
    @overload
    def retry(**options: Unpack[RetryOptions]) -> Callable[[F], F]: ...


def retry(
    function: Callable[..., Any] | None = None, /, **options: Unpack[RetryOptions]
) -> Callable[..., Any]:
    """Repeats a function, plain or async, while its error can heal and repeating it is safe.

    Say what the function does with `op`, or pass `idempotent=True`. A create or update is repeated
    only if the cloud refused its first changing request, and a delete only if it was refused.
    On giving up it raises the original exception, with a `diagnosis` attribute.
    """
    check_options(options, "op", "idempotent")
    if function is None:
        _check_purpose(options)
        return functools.partial(retry, **options)
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(retry(function.__func__, **options))
    if isinstance(function, type) and issubclass(function, BaseException):
        raise TypeError("unstick.retry takes no exception types: it diagnoses each error itself")
    name = getattr(function, "__qualname__", type(function).__name__)
    check_callback("the function to retry", function, awaits=True)
    _check_purpose(options)
    policy = _Policy(name, options, awaits=is_async(function))
    if policy.watches:
        wrap = _wrap_watched_async if policy.awaits else _wrap_watched
    else:
        wrap = _wrap_async if policy.awaits else _wrap
    return functools.wraps(function)(wrap(function, policy))


def _check_purpose(options: RetryOptions) -> None:
    if options.get("op") is None and options.get("idempotent") is None:
        raise TypeError(
            "unstick cannot see what the code does, so say whether it is safe to repeat:"
            ' pass op="read", "create", "update" or "delete", or idempotent=True'
        )


def _wrap(function: Callable[..., Any], policy: _Policy) -> Callable[..., Any]:
    pace = policy.pace

    def retried(*args: Any, **kwargs: Any) -> Any:
        began, driver = _clock.current._now(), None
        if pace._held_on:
            run_now(policy.driver(began).keep_pace())
        while True:
            try:
                value = function(*args, **kwargs)
            except Exception as error:
                driver = driver or policy.driver(began)
                if not _will_retry(driver, error):
                    raise
            else:
                if type(value) is CoroutineType:
                    _refuse(value, policy)
                if driver:
                    driver.succeed()
                return value
            run_now(_prepare_next(driver))

    return retried


def _wrap_async(function: Callable[..., Any], policy: _Policy) -> Callable[..., Any]:
    pace = policy.pace

    async def retried(*args: Any, **kwargs: Any) -> Any:
        began, driver = _clock.current._now(), None
        if pace._held_on:
            await policy.driver(began).keep_pace()
        while True:
            try:
                value = await function(*args, **kwargs)
            except Exception as error:
                driver = driver or policy.driver(began)
                if not _will_retry(driver, error):
                    raise
            else:
                if driver:
                    driver.succeed()
                return value
            await _prepare_next(driver)

    return retried


# A change is rarely a hot path, so it takes the block form, which watches its requests.


def _wrap_watched(function: Callable[..., Any], policy: _Policy) -> Callable[..., Any]:
    def retried(*args: Any, **kwargs: Any) -> Any:
        for attempt in _attempts(policy):
            with attempt:
                value = function(*args, **kwargs)
        if type(value) is CoroutineType:
            _refuse(value, policy)
        return value

    return retried


def _wrap_watched_async(function: Callable[..., Any], policy: _Policy) -> Callable[..., Any]:
    async def retried(*args: Any, **kwargs: Any) -> Any:
        async for attempt in _attempts_async(policy):
            with attempt:
                value = await function(*args, **kwargs)
        return value

    return retried


def _will_retry(driver: Driver, error: Exception) -> bool:
    """Tells the machine of `error`. If this is the end, the error gets its diagnosis."""
    driver.fail(error)
    if driver.finished:
        _explained(driver)
    return not driver.finished


def _refuse(coroutine: CoroutineType[Any, Any, Any], policy: _Policy) -> NoReturn:
    coroutine.close()
    raise cannot_await(policy.name)
