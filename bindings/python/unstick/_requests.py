"""Notes the requests that a create or update makes, since an SDK's last answer hides the others.

botocore reports its own to a history handler. Those of any other library that is built on
`http.client`, and processes, are seen as audit events. Neither is hooked until it is first needed.
"""

from __future__ import annotations

import sys
from contextvars import ContextVar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_METHODS = (b"GET ", b"HEAD ", b"POST ", b"PUT ", b"PATCH ", b"DELETE ")
_TOKENS = ("clienttoken", "clientrequesttoken", "idempotencytoken", "callerreference")

_watches: ContextVar[tuple[Watch, ...]] = ContextVar("unstick.requests", default=())
_hooked: set[str] = set()


class Watch:
    """In `with`, collects the core's `SeenRequest` for each request of this thread or task."""

    def __init__(self) -> None:
        self.requests: list[dict[str, Any]] = []
        self.action = ""
        """The botocore call that is under way."""
        self.tries = 0

    def __enter__(self) -> Watch:
        _hook("audit", lambda: sys.addaudithook(_on_audit))
        _hook_botocore()
        self._token = _watches.set((*_watches.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _watches.reset(self._token)

    @property
    def saw_resend(self) -> bool:
        return any(request.get("resend") for request in self.requests)


def _hook(name: str, install: Any) -> None:
    if name not in _hooked:
        _hooked.add(name)
        install()


def _hook_botocore() -> None:
    get_recorder = getattr(sys.modules.get("botocore.history"), "get_global_history_recorder", None)
    if get_recorder is not None:
        _hook("botocore", lambda: get_recorder().add_handler(_BotocoreHandler()))
        get_recorder().enable()


class _BotocoreHandler:
    def emit(self, event: str, payload: dict[str, Any], source: str) -> None:
        for watch in _watches.get():
            if event == "API_CALL":
                watch.action, watch.tries = payload["operation"], 0
            elif event == "HTTP_REQUEST":
                body = payload["body"]
                text = str(body[:65536]).lower() if isinstance(body, (str, bytes)) else ""
                has_token = any(name in text for name in _TOKENS)
                request = {"name": watch.action, "resend": watch.tries > 0, "has_token": has_token}
                watch.requests.append(request)
                watch.tries += 1
            elif event == "HTTP_RESPONSE" and watch.requests:
                watch.requests[-1]["status"] = payload["status_code"]


def _on_audit(event: str, args: tuple[Any, ...]) -> None:
    if event == "http.client.send":
        name = _request_line(*args)
    elif event in ("subprocess.Popen", "os.system"):
        name = "process"
    else:
        return
    if name:
        for watch in _watches.get():
            watch.requests.append({"name": name})


def _request_line(connection: object, data: object) -> str | None:
    """The method and path, if `data` begins a request that botocore has not reported."""
    if not isinstance(data, bytes) or not data.startswith(_METHODS) or not _watches.get():
        return None
    if type(connection).__module__.startswith("botocore."):
        if "botocore" in _hooked:
            return None
        # The function itself imported botocore, so only its later requests are reported.
        _hook_botocore()
    line = data[:2048].partition(b" HTTP/")[0].partition(b"?")[0]
    return line.decode("ascii", errors="replace")
