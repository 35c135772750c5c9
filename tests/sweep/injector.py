"""Sits before a cloud, notes each trial's requests, and fails the one that the trial names."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any

from clouds import Request, Response
from clouds.faults import Handler
from sweep.catalog import ResourceType
from sweep.owners import text_of
from sweep.sites import Site
from sweep.trial import Step, Trial, Way

#: How long a fault outlasts the provider's timeout, which may start just after the request.
_MARGIN = 4


@dataclass
class Subject:
    """A resource in a batch."""

    type: ResourceType
    name: str
    trial: Trial | None = None
    #: The provider's timeout for the trial's op, if the fault is to outlast it.
    timeout: int = 0
    values: dict[str, Any] = field(default_factory=dict)
    requests: list[tuple[Step, Request]] = field(default_factory=list)
    changes: int = 0
    struck: Request | None = None

    @property
    def address(self) -> str:
        return f"{self.type.name}.{self.name}"

    @property
    def seconds_left(self) -> float:
        """Of the fault. Counted from its first hit, so that a slow start cannot use it up."""
        return self.struck.at + self.timeout + _MARGIN - time.monotonic() if self.struck else 0


class Injector:
    def __init__(self, site: Site, subjects: list[Subject]) -> None:
        self._site = site
        self._subjects = {subject.name: subject for subject in subjects}
        self._lock = threading.Lock()
        self._disarmed = threading.Event()
        self._disarmed.set()
        site.cloud.intercept("*", "", self._serve)

    def arm(self) -> None:
        for subject in self._subjects.values():
            subject.requests, subject.changes = [], 0
        self._disarmed.clear()

    def disarm(self) -> None:
        self._disarmed.set()

    def _serve(self, request: Request, proceed: Handler) -> Response | None:
        site = self._site
        subject = self._subjects.get(site.owners.find(text_of(request)) or "")
        if subject is None:
            return proceed(request)
        step = Step(site.signature(request), site.is_change(request), subject.changes)

        def perform() -> Response | None:
            site.amend(subject.type, request)
            response = proceed(request)
            if response and step.is_change and response.status < 400:
                with self._lock:
                    subject.changes += 1
                    site.owners.claim(subject.name, text_of(response))
            if response and self._is_unready(subject):
                site.show_unready(subject.type, response)
            return response

        if self._disarmed.is_set():
            return perform()
        subject.requests.append((step, request))
        match self._strike(subject, step, request):
            case Way.REFUSED:
                return site.refusal(request, step)
            case Way.LOST | Way.RESENT as way:
                perform()
                return site.loss(request, step, way)
            case Way.LATE:
                response = perform()
                self._disarmed.wait(subject.seconds_left)
                return response
            case Way.UNREADY:
                request.is_done = lambda: not self._is_unready(subject)
        return perform()

    def _strike(self, subject: Subject, step: Step, request: Request) -> Way | None:
        trial = subject.trial
        if trial is None or step.signature != trial.step.signature:
            return None
        with self._lock:
            if subject.struck is None and step.changes_before >= trial.step.changes_before:
                subject.struck = request
                return trial.way
        # A fault that the provider would absorb goes on until the provider has given up.
        lasts = subject.timeout and trial.way is not Way.UNREADY and subject.seconds_left > 0
        return trial.way if lasts else None

    def _is_unready(self, subject: Subject) -> bool:
        stalls = subject.trial is not None and subject.trial.way is Way.UNREADY
        return stalls and subject.seconds_left > 0 and not self._disarmed.is_set()
