"""A provider's methods as the operations' callbacks. They tell the resource what they learn."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING, Any

from .._callbacks import CreateRequest, Observation, from_read
from .._native import PulumiResource
from .._returned import check_returned
from .._rules import decide, native
from . import _values

if TYPE_CHECKING:
    from ._provider import Provider

_REFRESHING = threading.Lock()


class Cloud:
    def __init__(self, provider: Provider, resource: PulumiResource) -> None:
        self._provider, self._resource = provider, resource

    def create(self, request: CreateRequest) -> Any:
        answer = self._provider.send_create(self._resource.props(), request)
        if not isinstance(answer, Observation):
            check_returned(answer, native(self._provider.rules))
        self._resource.accept()
        if isinstance(answer, _values.Observation) and answer.id:
            request.made(answer.id)
            self._resource.learn(_values.outputs(answer.outputs))
        return answer

    def update(self, id: str) -> object:
        resource = self._resource
        answer = None if resource.is_updated() else self._provider.send_update(id, resource.props())
        check_returned(answer, native(self._provider.rules))
        resource.accept()
        return answer

    def removal(self) -> dict[str, Any]:
        """The callbacks of a delete."""
        provider, props = self._provider, self._resource.props
        optional = {
            "force_delete": lambda id: provider.force_delete(id, props()),
            "dependents": lambda id: provider.dependents(id, props()),
            "drain": lambda id, blockers: provider.drain(id, props(), blockers),
        }
        defined = {name: each for name, each in optional.items() if provider._defines(name)}
        return {**defined, "delete": lambda id: provider.send_delete(id, props())}

    def read(self, id: str) -> Any:
        seen = self._provider.observe(id, self._resource.props())
        if isinstance(seen, (str, Enum)):
            seen = Observation(state=seen)
        if not isinstance(seen, Observation):
            return seen
        fields = _fields(seen)
        return replace(seen, matches=self._resource.see(fields), pending=fields["pending"])

    def read_existence(self, id: str) -> Observation | None:
        """A read that says only whether it exists. What is listed as deleted does not."""
        answer, provider = from_read(self.read(id)), self._provider
        if answer["event"] == "absent":
            return None
        state, table = answer["state"], provider.resource or ""
        gone = state and decide(table, state, "delete", rules=provider.rules) == "done"
        return None if gone else Observation()

    def find(self, request: CreateRequest) -> Any:
        found = self._provider.find(self._resource.props(), request)
        if not isinstance(found, Observation):
            return found
        return replace(found, matches=self._resource.compare(_fields(found)))

    def refresh_credentials(self) -> object:
        with _REFRESHING:
            return self._provider.refresh_credentials()


def _fields(seen: Observation) -> dict[str, Any]:
    checked = from_read(seen)
    return {
        **{name: checked[name] for name in ("matches", "pending", "message")},
        "values": _values.outputs(seen.values) if isinstance(seen.values, Mapping) else {},
        "outputs": _values.outputs(getattr(seen, "outputs", {})),
    }
