"""Ends a provider's waits when the run is cancelled, so that each step can still be recorded."""

import threading

from .. import _clock

_POLL_SECONDS = 0.25
_cancelled = threading.Event()
cancel = _cancelled.set


class Cancelled(BaseException):
    """Not an `Exception`, which an operation would take for the cloud's error."""


class _Clock(_clock.Clock):
    def __init__(self, inner: _clock.Clock) -> None:
        self._inner = inner

    def _now(self) -> float:
        return self._inner._now()

    def _seed(self) -> int:
        return self._inner._seed()

    def _sleep(self, seconds: float) -> None:
        while seconds > 0 and not _cancelled.is_set():
            self._inner._sleep(min(seconds, _POLL_SECONDS))
            seconds -= _POLL_SECONDS
        if _cancelled.is_set():
            raise Cancelled


def arm() -> None:
    """Makes every later sleep of unstick's in this process end at `cancel`."""
    _clock.current = _Clock(_clock.current)
