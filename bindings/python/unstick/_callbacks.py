"""What the user's callbacks are given, and what their answers tell the machine."""

import enum
import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ._arguments import as_id, words
from ._rules import state_name

Answer = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Observation:
    """What a read showed, when a state alone does not say enough. Every field is optional."""

    id: str | None = None
    state: str | enum.Enum | None = None
    """The cloud's word for the resource's state."""
    message: str | None = field(default=None, repr=False)
    """The cloud's explanation of that state. A stockout here makes a failure worth waiting on."""
    pending: Iterable[str] = ()
    """Zones or parts that are not there yet."""
    matches: bool | None = None
    """Whether it has the values that the create or update asks for."""
    values: object = field(default=None, repr=False)
    """The current values of what an update changes, or an etag. Only their hash is kept."""
    token: str | None = None
    """The `CreateRequest.token` that the resource carries."""


@dataclass(frozen=True, kw_only=True)
class CreateRequest:
    """One sending of a create, or one search for what it made."""

    token: str
    """The same on every attempt and after a resume: use it as an idempotency token or a label."""
    placement: str | None = None
    """The entry of `placements` to create in."""
    attempt: int = 1
    _on_made: Callable[[str], None] | None = field(default=None, repr=False, compare=False)

    def made(self, id: str) -> None:
        """Records that the cloud accepted the create, so that no later error can lose `id`."""
        if self._on_made is not None:
            self._on_made(as_id(id, "request.made"))


def from_read(value: object) -> Answer:
    if value is None:
        return {"event": "absent"}
    if isinstance(value, (str, enum.Enum)):
        value = Observation(state=value)
    if not isinstance(value, Observation):
        raise TypeError(
            "read must return a state, an unstick.Observation, or None for a resource"
            f" that does not exist, not {type(value).__name__}"
        )
    return {"event": "seen", **_fields(value)}


def from_find(value: object) -> Answer:
    return {"event": "absent"} if value is None else {"event": "seen", **identified(value, "find")}


def from_dependents(values: Iterable[object]) -> Answer:
    return {"event": "dependents", "dependents": [identified(v, "dependents") for v in values]}


def listed(values: object) -> object:
    """Runs a lazy listing now, so that its errors count as the callback's."""
    is_many = isinstance(values, Iterable) and not isinstance(values, (str, bytes, Mapping))
    return list(values) if is_many else values  # type: ignore[call-overload]


def identified(value: object, source: str) -> Answer:
    """The fields of an id, or of an observation that has one."""
    if isinstance(value, Observation):
        return {**_fields(value), "id": as_id(value.id, source)}
    return {"id": as_id(value, source)}


def _fields(seen: Observation) -> Answer:
    if callable(seen.matches) or inspect.isawaitable(seen.matches):
        raise TypeError("matches must be True, False or None: call or await it first")
    values = seen.values
    return {
        "id": None if seen.id is None else str(seen.id),
        "state": None if seen.state is None else state_name(seen.state),
        "message": str(seen.message) if seen.message else None,
        "pending": words(seen.pending or (), "pending"),
        "matches": None if seen.matches is None else bool(seen.matches),
        "values": None if values is None else json.dumps(values, sort_keys=True, default=_stable),
        "token": seen.token or None,
    }


def _stable(value: object) -> object:
    """Equal values must give equal text, whatever a set's order or an object's address is."""
    if isinstance(value, (set, frozenset)):
        return sorted(map(str, value))
    kind = type(value)
    if kind.__str__ is object.__str__ and kind.__repr__ is object.__repr__:
        raise TypeError(f"values must be plain data such as a dict, not {kind.__name__}")
    return str(value)
