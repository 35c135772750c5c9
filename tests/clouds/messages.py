"""What a simulated cloud is asked, and what it answers."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from typing import Any


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message = field(repr=False)
    body: bytes = field(repr=False)
    #: The operation's name, for an API that does not put it in the path.
    action: str = ""
    #: The status that the client was sent. None while pending, or if nothing was sent.
    status: int | None = None
    at: float = field(default_factory=time.monotonic, repr=False)
    #: Whether the work that it starts has finished, for a cloud that works in the background.
    is_done: Callable[[], bool] = field(default=lambda: True, repr=False)

    @property
    def json(self) -> Any:
        return json.loads(self.body or b"{}")

    def matches(self, method: str, pattern: str) -> bool:
        """`method` is like "GET", "PUT|PATCH" or "*"; `pattern` is searched for in the
        action, or in the path if there is none."""
        if method != "*" and self.method not in method.split("|"):
            return False
        return re.search(pattern, self.action or self.path) is not None


@dataclass
class Response:
    status: int
    #: Bytes and text are sent as they are, anything else as JSON.
    body: Any = b""
    headers: dict[str, str] = field(default_factory=dict)

    def encode(self) -> bytes:
        if isinstance(self.body, bytes):
            return self.body
        return (self.body if isinstance(self.body, str) else json.dumps(self.body)).encode()
