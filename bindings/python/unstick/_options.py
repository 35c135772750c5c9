"""The types of the options that retries and operations share."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from os import PathLike
from typing import TypedDict

from ._events import OperationEvent
from ._pace import Pace
from ._rules import Rules
from ._words import Kind, Op

Seconds = float | timedelta


class Options(TypedDict, total=False):
    timeout: Seconds | None
    patience: Mapping[Kind, Seconds] | None
    refresh_credentials: Callable[[], object] | None
    on_event: Callable[[OperationEvent], object] | None
    rules: Rules | None
    pace: Pace | None


class RetryOptions(Options, total=False):
    op: Op | None
    idempotent: bool


class OperationOptions(Options, total=False):
    resource: str | None
    name: str | None
    checkpoint: str | PathLike[str] | None
