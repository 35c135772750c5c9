"""Tells the trials of a batch apart, by their names and by the ids that were made for them."""

import re
from urllib.parse import unquote

from clouds import Request, Response

_NAME = re.compile(r"zq\d{4}x")
_ID = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # a UUID
    r"|\b[a-z]+-[0-9a-f]{8,17}\b(?!-)"  # EC2
    r"|\b(?=\d*[A-Z])[A-Z0-9]{13,32}\b"  # IAM and Route 53
    r"|\bocid1\.[\w.]+"
)


def name_of(number: int) -> str:
    """Valid in every cloud, and found in no other text."""
    return f"zq{number:04}x"


def anonymise(text: str) -> str:
    return _NAME.sub("NAME", _ID.sub("ID", text))


def text_of(message: Request | Response) -> str:
    if isinstance(message, Response):
        return f"{message.headers} {message.encode().decode(errors='replace')}"
    return f"{message.path} {message.query} {unquote(message.body.decode(errors='replace'))}"


class Owners:
    def __init__(self) -> None:
        #: None for an id that several trials share.
        self._ids: dict[str, str | None] = {}

    def claim(self, name: str | None, text: str) -> None:
        for id in _ID.findall(text):
            self._ids[id] = name if self._ids.get(id, name) == name else None

    def find(self, text: str) -> str | None:
        """The one trial that `text` is about."""
        names = set(_NAME.findall(text)) or {self._ids.get(id) for id in _ID.findall(text)} - {None}
        return names.pop() if len(names) == 1 else None
