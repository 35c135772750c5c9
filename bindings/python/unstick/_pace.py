"""Lets one throttled call slow its siblings."""

import _thread

from . import _clock, _native


class Pace:
    """A backoff shared by the calls that it is given to, across threads and tasks."""

    def __init__(self) -> None:
        self._lock = _thread.allocate_lock()  # `threading.Lock`, without the import.
        self._native = _native.Pace()
        # The clock of the last noted sleep, or None once it is over. A fast call checks only this.
        self._held_on: _clock.Clock | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Pace, ()

    def _note(self, clock: _clock.Clock, kind: str, seconds: float) -> None:
        with self._lock:
            if self._held_on is not clock:
                self._native, self._held_on = _native.Pace(), clock
            self._native.note(kind, seconds, clock._now())

    def _admit(self, clock: _clock.Clock, time_left: float) -> float | None:
        with self._lock:
            delay = self._native.admit(clock._now(), time_left) if self._held_on is clock else None
            if delay is None:
                self._held_on = None
            return delay


_BY_RESOURCE: dict[str, Pace] = {}


def pace_of(resource: str | None) -> Pace:
    """Operations on one kind of resource use one API, so they are siblings by default."""
    return _BY_RESOURCE.setdefault(resource, Pace()) if resource else Pace()
