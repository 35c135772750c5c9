"""The operations for asyncio. Callbacks may be async, or plain functions that do not block."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from enum import Enum
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeVar, cast

from ._callbacks import CreateRequest, Observation
from ._driver import Callbacks
from ._records import Created, Outcome
from ._run import change_spec, create_spec, run, wait_spec

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import OperationOptions

__all__ = ["create", "delete", "update", "wait"]

_T = TypeVar("_T")
_Soon: TypeAlias = Awaitable[_T] | _T
_Read = Callable[[str], _Soon[str | Enum | Observation | None]]


async def wait(
    id: str,
    *,
    read: _Read,
    until: Literal["ready", "gone"] = "ready",
    **options: Unpack[OperationOptions],
) -> Outcome:
    """`unstick.wait`, without blocking the event loop."""
    return await run(wait_spec(id, until), {"read": read}, options, awaits=True)


async def create(
    *,
    create: Callable[[CreateRequest], _Soon[str | Observation | None]],
    read: _Read | None,
    find: Callable[[CreateRequest], _Soon[str | Observation | None]] | None = None,
    placements: Iterable[str] = (),
    unique_name: bool = False,
    idempotent: bool = False,
    token: str | None = None,
    id: str | None = None,
    **options: Unpack[OperationOptions],
) -> Created:
    """`unstick.create`, without blocking the event loop."""
    spec = create_spec(placements, unique_name, idempotent, token, id)
    callbacks = {"create": create, "read": read, "find": find}
    return cast(Created, await run(spec, callbacks, options, awaits=True))


async def update(
    id: str,
    *,
    update: Callable[[str], object],
    read: _Read | None,
    idempotent: bool = False,
    **options: Unpack[OperationOptions],
) -> Outcome:
    """`unstick.update`, without blocking the event loop."""
    spec = change_spec("update", id, idempotent=idempotent)
    return await run(spec, {"update": update, "read": read}, options, awaits=True)


async def delete(
    id: str,
    *,
    delete: Callable[[str], object],
    read: _Read | None,
    force_delete: Callable[[str], object] | None = None,
    dependents: Callable[[str], _Soon[Iterable[str | Observation]]] | None = None,
    drain: Callable[[str, list[str]], object] | None = None,
    idempotent: bool = False,
    **options: Unpack[OperationOptions],
) -> Outcome:
    """`unstick.delete`, without blocking the event loop."""
    callbacks: Callbacks = {
        "delete": delete,
        "read": read,
        "force_delete": force_delete,
        "dependents": dependents,
        "drain": drain,
    }
    return await run(
        change_spec("delete", id, idempotent=idempotent), callbacks, options, awaits=True
    )
