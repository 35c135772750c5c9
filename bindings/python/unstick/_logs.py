"""Finds and diagnoses the errors in a log."""

import os
from collections.abc import Iterable, Iterator
from functools import partial

from . import _native
from ._records import Diagnosis
from ._rules import Rules, native
from ._words import Op

# Small enough that Ctrl-C is noticed at once.
_CHUNK = 1 << 20

Log = str | bytes | os.PathLike[str] | Iterable[str] | Iterable[bytes]


class LogFinding(Diagnosis):
    """One error in a log, and what it means."""

    line: int
    """The line of the log at which the error starts, from 1."""
    op: Op | None
    may_have_changed: bool
    """Whether a create, update or delete was sent, and may have taken effect despite the error."""
    unit: str | None
    """The Terragrunt unit or CI step that printed the error."""
    location: str | None
    """The place in the configuration, such as `main.tf:12`."""
    message: str
    """The error's text, with secrets redacted."""


def explain(log: Log, op: Op | None = None, *, rules: Rules | None = None) -> list[LogFinding]:
    """Every error in `log`: its text, a `Path`, an open file, or a list of lines.

    `op` stands in wherever the log does not show which call failed. Input that is no log, such as
    an empty file, an image or a plan, raises `ValueError`.
    """
    if isinstance(log, str) and "\n" not in log and os.path.isfile(log):
        # Read as text, a file's name would be taken for an error.
        raise TypeError(f"a str is the log's text; to read the file, pass Path({log!r})")
    return [LogFinding(fields) for fields in _native.explain(native(rules), op, _chunks(log))]


def _chunks(log: Log) -> Iterator[bytes]:
    if isinstance(log, (str, bytes)):
        yield from (_bytes(log[at : at + _CHUNK]) for at in range(0, len(log), _CHUNK))
    elif isinstance(log, os.PathLike):
        with open(log, "rb") as file:
            yield from iter(partial(file.read, _CHUNK), b"")
    elif hasattr(log, "read"):
        while piece := log.read(_CHUNK):
            yield _bytes(piece)
    elif not isinstance(log, Iterable):
        raise TypeError(f"explain takes a log, not {type(log).__name__}; classify takes exceptions")
    else:
        yield from (_bytes(line).removesuffix(b"\n") + b"\n" for line in log)


def _bytes(piece: object) -> bytes:
    if not isinstance(piece, (str, bytes)):
        raise TypeError(f"a log is made of str or bytes, not {type(piece).__name__}")
    return piece.encode(errors="replace") if isinstance(piece, str) else piece
