"""Carries out one of the engine's calls on one resource."""

from __future__ import annotations

import uuid
from typing import TYPE_CHECKING, Any

from .. import _operations as operations
from .._errors import OperationError
from .._events import OperationEvent
from .._native import PulumiResource
from .._options import OperationOptions
from .._run import run
from .._sync import run_now
from .._words import Op
from . import _report
from ._cloud import Cloud
from ._host import Call
from ._report import ProviderError
from ._values import Props, inputs

if TYPE_CHECKING:
    from ._provider import Provider

State = dict[str, Any]


class Session:
    """Each step catches `BaseException`, since Pulumi's host never answers the engine after one."""

    def __init__(self, provider: Provider, id: str, olds: Props, news: Props | None = None) -> None:
        self._provider = provider
        self._resource = PulumiResource(
            provider._declared(), id, inputs(olds), news and inputs(news), str(uuid.uuid4())
        )
        self._cloud = Cloud(provider, self._resource)
        self._call = Call()
        self._progress = _report.Progress(self._call, self._resource.mask)

    def create(self) -> State:
        provider, cloud, resource = self._provider, self._cloud, self._resource
        try:
            outcome = operations.create(
                create=cloud.create,
                read=cloud.read,
                find=cloud.find if provider._defines("find") else None,
                placements=provider.placements(resource.props()),
                unique_name=provider.unique_name,
                idempotent=provider.idempotent_create,
                token=resource.token(),
                **self._options(),
            )
        except BaseException as error:
            return self._fail("create", error)
        resource.made(outcome.id)
        return resource.finished()

    def update(self) -> State:
        task, id, cloud = self._task("update"), self._resource.id(), self._cloud
        try:
            if task == "operate":
                operations.update(
                    id,
                    update=cloud.update,
                    read=cloud.read,
                    idempotent=self._provider.idempotent_update,
                    **self._options(),
                )
            elif task == "wait":
                operations.wait(id, read=cloud.read, **self._options())
        except BaseException as error:
            return self._fail("update", error)
        return self._resource.finished()

    def delete(self) -> None:
        task, cloud = self._task("delete"), self._cloud
        try:
            if task != "find" or self._adopt():
                id = self._resource.id()
                operations.delete(id, read=cloud.read, **cloud.removal(), **self._options())
        except BaseException as error:
            self._fail("delete", error)

    def refresh(self) -> State | None:
        task = self._task("read")
        try:
            if (task == "find" and not self._adopt()) or not (task == "warn" or self._exists()):
                return None
        except BaseException as error:
            return self._fail("read", error)
        return self._resource.refreshed()

    def _task(self, op: Op) -> str:
        task = self._resource.task(op)
        if task["task"] == "refuse":
            raise ProviderError(task["why"])
        if task["task"] == "warn":
            self._call.log("warning", task["why"])
        return task["task"]

    def _exists(self) -> bool:
        options = self._options()
        options["resource"] = None
        if not self._resource.may_lag():
            options["patience"] = {**(options["patience"] or {}), "propagation": 0}
        try:
            operations.wait(self._resource.id(), read=self._cloud.read_existence, **options)
        except OperationError as error:
            if error.outcome.stop == "missing":
                return False
            raise
        return True

    def _adopt(self) -> bool:
        """Takes over what an unverified create made. Returns False if it made nothing."""
        spec = {"goal": "adopt", "token": self._resource.token()}
        options = self._options()
        options["on_event"] = None
        outcome = run_now(run(spec, {"find": self._cloud.find}, options, awaits=False))
        if outcome.id:
            self._resource.made(outcome.id)
        return outcome.adopted

    def _options(self) -> OperationOptions:
        provider = self._provider
        refreshes = provider._defines("refresh_credentials")
        return {
            "resource": provider.resource,
            "timeout": self._call.timeout or provider.timeout,
            "patience": provider.patience,
            "rules": provider.rules,
            "refresh_credentials": self._cloud.refresh_credentials if refreshes else None,
            "on_event": self._on_event,
        }

    def _on_event(self, event: OperationEvent) -> None:
        if event.id and not self._resource.id():
            self._resource.made(event.id)
        self._progress.show(event)

    def _fail(self, op: Op, error: BaseException) -> State:
        """Fails the step. What it made or changed stays in state, for the next run to finish."""
        failure = self._resource.failed(op, _report.stopped(error))
        state: State | None = failure["keep"]
        cause, reason = failure["cause"], failure["reason"]
        if state is None:
            # The host prints the whole chain of exceptions, whose text may hold secrets.
            raise ProviderError(f"{cause}\n{reason}".strip()) from None
        if cause:
            self._call.log("error", cause)
        if self._call.keep(state["id"], state["outputs"], reason):
            raise ProviderError(reason) from None
        # This host cannot both fail a step and keep its resource, and the resource matters more.
        self._call.log("warning", f"NOT READY, though Pulumi will count it as done.\n{reason}")
        return state
