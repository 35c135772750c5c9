"""Takes one create, update, delete or wait from its arguments to its outcome or exception."""

import uuid
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from ._arguments import as_id, check_callback, check_options, words
from ._checkpoint import Checkpoint
from ._driver import Callbacks, Driver
from ._errors import OperationError, PartialCreate, Unverified, add_note
from ._events import log
from ._options import OperationOptions
from ._pace import pace_of
from ._records import Outcome
from ._rules import native

_ERRORS = {"failed": OperationError, "partial": PartialCreate, "unverified": Unverified}


def create_spec(
    placements: Iterable[str],
    unique_name: bool,
    idempotent: bool,
    token: str | None,
    id: str | None,
) -> dict[str, Any]:
    return {
        "goal": "create",
        "placements": words(placements, "placements"),
        "unique_name": unique_name,
        "idempotent": idempotent,
        "token": str(uuid.uuid4()) if token is None else token,
        "token_is_chosen": token is not None,
        "id": None if id is None else as_id(id, "id"),
    }


def change_spec(goal: str, id: str, *, idempotent: bool = False) -> dict[str, Any]:
    return {"goal": goal, "id": as_id(id, "the first argument"), "idempotent": idempotent}


def wait_spec(id: str, until: str) -> dict[str, Any]:
    if until not in ("ready", "gone"):
        raise ValueError(f"until must be 'ready' or 'gone', not {until!r}")
    return change_spec(f"wait_{until}", id)


async def run(
    spec: dict[str, Any], callbacks: Callbacks, options: OperationOptions, *, awaits: bool
) -> Outcome:
    check_options(options, "resource", "name", "checkpoint")
    goal, resource, path = spec["goal"], options.get("resource"), options.get("checkpoint")
    if not isinstance(resource, str | None):
        raise TypeError(f"resource must be a table's or type's name, not {type(resource).__name__}")
    if not isinstance(name := options.get("name"), str | None):
        raise TypeError(f"name must be a string, not {type(name).__name__}")
    native(options.get("rules")).check_resource(resource or "")
    if goal in callbacks:
        check_callback(goal, callbacks[goal], awaits=awaits)
    checkpoint = None if path is None else Checkpoint(path)
    with checkpoint.claimed() if checkpoint else nullcontext():
        driver = Driver(
            " ".join(filter(None, (goal.partition("_")[0], resource))),
            {**spec, "resource": resource, "name": name},
            callbacks,
            options,
            options.get("pace") or pace_of(resource),
            awaits=awaits,
            checkpoint=checkpoint,
        )
        try:
            driver.start()
            await driver.keep_pace()
            await driver.run()
        except BaseException as interruption:
            _warn_of_changes(interruption, driver.interrupt())
            raise
    outcome, error = driver.result()
    if outcome.status != "done":
        raise _ERRORS[outcome.status](outcome) from error
    return outcome


def _warn_of_changes(interruption: BaseException, outcome: Outcome) -> None:
    """Ctrl-C, a cancellation or a callback's unusable answer must not hide what was sent."""
    if not hasattr(interruption, "outcome"):
        vars(interruption)["outcome"] = outcome
    if outcome.status in ("partial", "unverified"):
        note = outcome.summary + (f" (id {outcome.id})" if outcome.id else "")
        add_note(interruption, f"unstick: {note}")
        # Logged too, since a cancellation's traceback is seldom shown.
        log.warning("%s", note)
