"""The synchronous operations. Each returns only when its goal is reached."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import Enum
from typing import TYPE_CHECKING, Literal, cast

from ._callbacks import CreateRequest, Observation
from ._driver import Callbacks
from ._records import Created, Outcome
from ._run import change_spec, create_spec, run, wait_spec
from ._sync import run_now

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import OperationOptions

_Read = Callable[[str], str | Enum | Observation | None]


def wait(
    id: str,
    *,
    read: _Read,
    until: Literal["ready", "gone"] = "ready",
    **options: Unpack[OperationOptions],
) -> Outcome:
    """Waits until the resource is ready, or gone, for as long as that can still come.

    `read(id)` returns the resource's state, an `Observation`, or None if it does not exist.
    """
    return run_now(run(wait_spec(id, until), {"read": read}, options, awaits=False))


def create(
    *,
    create: Callable[[CreateRequest], str | Observation | None],
    read: _Read | None,
    find: Callable[[CreateRequest], str | Observation | None] | None = None,
    placements: Iterable[str] = (),
    unique_name: bool = False,
    idempotent: bool = False,
    token: str | None = None,
    id: str | None = None,
    **options: Unpack[OperationOptions],
) -> Created:
    """Creates a resource once, and waits until it is ready.

    `create(request)` returns the id. If it does anything after the cloud has accepted the create,
    it calls `request.made(id)` first. `find(request)` returns what has the name, or None.

    A create whose fate is unknown is sent again only if `unique_name` (the cloud refuses a second)
    or `idempotent` (it sends `request.token`, and the cloud honours that). `placements` are tried
    in turn through a stockout. `id` takes up a resource that an earlier run made. A `checkpoint`
    needs a `name`, a `token` or an `id`, which ties it to this resource.

    Raises `PartialCreate` if the resource exists but is not ready, `Unverified` if it may exist,
    and `OperationError` if nothing was made.
    """
    spec = create_spec(placements, unique_name, idempotent, token, id)
    callbacks = {"create": create, "read": read, "find": find}
    return cast(Created, run_now(run(spec, callbacks, options, awaits=False)))


def update(
    id: str,
    *,
    update: Callable[[str], object],
    read: _Read | None,
    idempotent: bool = False,
    **options: Unpack[OperationOptions],
) -> Outcome:
    """Sends an update as soon as the state permits, then waits until the resource is ready.

    It is sent again only if it is `idempotent`, or if it was refused and `Observation.values`
    shows that nobody has changed the resource meanwhile.
    """
    spec = change_spec("update", id, idempotent=idempotent)
    return run_now(run(spec, {"update": update, "read": read}, options, awaits=False))


def delete(
    id: str,
    *,
    delete: Callable[[str], object],
    read: _Read | None,
    force_delete: Callable[[str], object] | None = None,
    dependents: Callable[[str], Iterable[str | Observation]] | None = None,
    drain: Callable[[str, list[str]], object] | None = None,
    idempotent: bool = False,
    **options: Unpack[OperationOptions],
) -> Outcome:
    """Deletes a resource as soon as its state permits, and waits until it is gone.

    `force_delete(id)` is used in a state that waiting will not change. When something is in the
    way, `dependents(id)` names it and `drain(id, blockers)` removes it. With no `read`, a delete
    that got no answer is sent again only if it is `idempotent`: no later resource can have its id.
    """
    callbacks: Callbacks = {
        "delete": delete,
        "read": read,
        "force_delete": force_delete,
        "dependents": dependents,
        "drain": drain,
    }
    return run_now(
        run(change_spec("delete", id, idempotent=idempotent), callbacks, options, awaits=False)
    )
