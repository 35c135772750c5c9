"""When a fault strikes. What it does is up to the method of `Cloud` that made it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypedDict

from clouds.messages import Request, Response

#: Answers a request. None drops the connection.
Handler = Callable[[Request], Response | None]


class Limits(TypedDict, total=False):
    """Narrows a fault. With none of these it strikes every matching request until cleared."""

    #: Strike at most this many requests.
    times: int
    #: Strike for this long, counted from the first hit so that a slow start changes nothing.
    seconds: float
    #: Let this many matching requests through first.
    skip: int
    #: Strike only requests of which this holds.
    when: Callable[[Request], bool]


@dataclass
class Fault:
    method: str
    pattern: str
    #: Given the request, and the handler that would have answered it.
    effect: Callable[[Request, Handler], Response | None]
    limits: Limits
    hits: list[Request] = field(default_factory=list)
    _skipped: int = 0
    _cleared: threading.Event = field(default_factory=threading.Event)
    _changed: threading.Condition = field(default_factory=threading.Condition)

    def clear(self) -> None:
        """Ends the fault, and releases the requests that it holds."""
        self._cleared.set()

    def is_cleared(self) -> bool:
        return self._cleared.is_set()

    def wait(self, hits: int = 1, timeout: float = 120) -> None:
        """Blocks until the fault has struck `hits` times."""
        with self._changed:
            if not self._changed.wait_for(lambda: len(self.hits) >= hits, timeout):
                raise TimeoutError(f"{self.method} {self.pattern}: {len(self.hits)} of {hits} hits")

    def block(self, seconds: float | None = None) -> None:
        self._cleared.wait(seconds)

    def strikes(self, request: Request) -> bool:
        """Whether the fault applies to `request`, which then counts as a hit."""
        if not request.matches(self.method, self.pattern):
            return False
        if "when" in self.limits and not self.limits["when"](request):
            return False
        with self._changed:
            if self._is_over(request.at):
                return False
            if self._skipped < self.limits.get("skip", 0):
                self._skipped += 1
                return False
            self.hits.append(request)
            self._changed.notify_all()
            return True

    def _is_over(self, now: float) -> bool:
        elapsed = now - self.hits[0].at if self.hits else 0
        return (
            self._cleared.is_set()
            or len(self.hits) >= self.limits.get("times", float("inf"))
            or elapsed >= self.limits.get("seconds", float("inf"))
        )
