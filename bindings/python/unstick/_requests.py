"""Notes the requests that a create or update makes, since an SDK's last answer hides the others.

botocore reports its own to a history handler, and `http.client` and processes raise audit events.
The other clients have no hook, so one method of each is wrapped. Nothing is hooked until it is
first needed, and only in a library that the program has imported.
"""

from __future__ import annotations

import functools
import sys
from _thread import get_ident
from contextvars import ContextVar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Request = dict[str, Any]
    Method = Callable[..., Any]

_METHODS = (b"GET ", b"HEAD ", b"POST ", b"PUT ", b"PATCH ", b"DELETE ")
_PROCESSES = {"subprocess.Popen": 1, "os.system": 0, "os.posix_spawn": 1, "os.spawn": 2}
_MAX_TEXT = 65536

_watches: ContextVar[tuple[Watch, ...]] = ContextVar("unstick.requests", default=())
_botocore_call: ContextVar[Request] = ContextVar("unstick.botocore")
_open: dict[Watch, int] = {}
"""Every watch that is under way, with its thread."""
_module_count = 0


class Watch:
    """In `with`, collects the core's `SeenRequest` for each request that the call may have made."""

    def __init__(self) -> None:
        self.requests: list[Request] = []

    def __enter__(self) -> Watch:
        if len(sys.modules) != _module_count:
            _hook_clients()
        self._token = _watches.set((*_watches.get(), self))
        _open[self] = get_ident()
        return self

    def __exit__(self, *_: object) -> None:
        if len(sys.modules) != _module_count:
            _hook_clients()
        del _open[self]
        _watches.reset(self._token)

    def saw_trouble(self) -> bool:
        """If every request before the last succeeded, a success needs no machine to judge it."""
        own = [it for it in self.requests if "elsewhere" not in it and "process" not in it]
        return any((it.get("status") or 400) >= 400 for it in own[:-1])


def last_status() -> int | None:
    """The answer to the latest request of the call that is being watched."""
    own = [it for watch in _watches.get()[-1:] for it in watch.requests if "elsewhere" not in it]
    return own[-1].get("status") if own else None


def _note(name: str, content: str = "", **fields: object) -> Request:
    request: Request = {"name": _text(name), "content": _text(content), **fields}
    watches = _watches.get()
    for watch in watches:
        watch.requests.append(request)
    if not watches:
        # A thread does not know whom it works for, so any call on another thread may be the one.
        request["elsewhere"] = True
        for watch, thread in _open.copy().items():
            if thread != get_ident():
                watch.requests.append(request)
    return request


def _text(value: object) -> str:
    if isinstance(value, str):
        value = value[:_MAX_TEXT].encode(errors="replace")
    return value[:_MAX_TEXT].decode(errors="replace") if isinstance(value, bytes) else ""


def _content(headers: Any, body: object) -> str:
    return "\n".join((*map(str, headers), _text(body)))


def _on_audit(event: str, args: tuple[Any, ...]) -> None:
    if not _open:
        return
    if event == "http.client.send":
        _on_send(*args)
    elif event in _PROCESSES:
        command = args[_PROCESSES[event]]
        words = command if isinstance(command, (list, tuple)) else [command]
        name = " ".join(_text(word) or str(word) for word in words)
        # `Popen` may itself go on to call `posix_spawn`.
        if event != "os.posix_spawn" or sys._getframe(1).f_globals.get("__name__") != "subprocess":
            _note(name, process=True)
    elif event == "os.fork":
        _note("fork", process=True)


def _on_send(connection: Any, data: object) -> None:
    if not isinstance(data, bytes):
        return
    if type(connection).__module__.startswith("botocore.") and "botocore.history" not in _unhooked:
        return
    if data.startswith(_METHODS):
        line, *headers = _text(data.partition(b"\r\n\r\n")[0]).split("\r\n")
        name = line.partition(" HTTP/")[0].partition("?")[0]
        names = (header.partition(":")[0] for header in headers)
        connection._unstick_request = _note(name, _content(names, None))
    elif request := getattr(connection, "_unstick_request", None):
        request["content"] = (request["content"] + _text(data))[:_MAX_TEXT]


class _BotocoreHandler:
    def emit(self, event: str, payload: dict[str, Any], source: str) -> None:
        if not _open:
            return
        if event == "API_CALL":
            _botocore_call.set({"name": payload["operation"]})
        elif event == "HTTP_REQUEST":
            name = _botocore_call.get({}).get("name", "unknown")
            _botocore_call.set(_note(name, _content(payload["headers"], payload["body"])))
        elif event == "HTTP_RESPONSE" and (request := _botocore_call.get(None)):
            request["status"] = payload["status_code"]
            if payload["status_code"] >= 400:
                request["answer"] = _text(payload["body"])


def _hook_botocore(history: Any) -> None:
    recorder = history.get_global_history_recorder()
    recorder.add_handler(_BotocoreHandler())
    recorder.enable()


def _hook_http_client(module: Any) -> None:
    original = module.HTTPConnection.getresponse

    @functools.wraps(original)
    def getresponse(connection: Any, *args: Any, **kwargs: Any) -> Any:
        request = vars(connection).pop("_unstick_request", {})
        response = original(connection, *args, **kwargs)
        request["status"] = response.status
        return response

    module.HTTPConnection.getresponse = getresponse


def _hook_thread_pools(module: Any) -> None:
    original = module.ThreadPoolExecutor.submit

    @functools.wraps(original)
    def submit(pool: Any, function: Method, /, *args: Any, **kwargs: Any) -> Any:
        # A subclass may send its work to another interpreter, where the watches cannot go.
        if (watches := _watches.get()) and type(pool) is module.ThreadPoolExecutor:
            return original(pool, _run_watched, watches, function, *args, **kwargs)
        return original(pool, function, *args, **kwargs)

    module.ThreadPoolExecutor.submit = submit


def _run_watched(watches: tuple[Watch, ...], function: Method, /, *args: Any, **kwargs: Any) -> Any:
    token = _watches.set(watches)
    try:
        return function(*args, **kwargs)
    finally:
        _watches.reset(token)


def _wrap(owner: Any, name: str, begin: Callable[..., Request], status: Method) -> None:
    """Notes each call of a method: `begin` is given its arguments, and `status` its result."""
    import inspect

    original = getattr(owner, name)

    def noted(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
        try:
            return begin(*args, *kwargs.values()) if _open else {}
        except Exception:  # A release whose objects differ must not break the program's requests.
            return _note("unknown")

    def call(*args: Any, **kwargs: Any) -> Any:
        request = noted(args, kwargs)
        result = original(*args, **kwargs)
        request["status"] = status(result)
        return result

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        request = noted(args, kwargs)
        result = await original(*args, **kwargs)
        request["status"] = status(result)
        return result

    wrapper = call_async if inspect.iscoroutinefunction(original) else call
    setattr(owner, name, functools.wraps(original)(wrapper))


def _hook_httpx(httpx: Any) -> None:
    def begin(_: object, request: Any) -> Request:
        content = _content(request.headers, getattr(request, "_content", None))
        return _note(f"{request.method} {request.url.path}", content)

    _wrap(httpx.HTTPTransport, "handle_request", begin, lambda it: it.status_code)
    _wrap(httpx.AsyncHTTPTransport, "handle_async_request", begin, lambda it: it.status_code)


def _hook_aiohttp(aiohttp: Any) -> None:
    def begin(response: Any, *_: object) -> Request:
        content = _content(response.request_info.headers, None)
        return _note(f"{response.method} {response.url.path}", content)

    _wrap(aiohttp.ClientResponse, "start", begin, lambda it: getattr(it, "status", None))


def _begin_rpc(stub: Any, *args: object) -> Request:
    service, _, method = _text(stub._method).rpartition("/")
    # A dynamic provider reports its progress to Pulumi's engine, which is no cloud.
    return {} if service.startswith("/pulumirpc.") else _note(method)


def _hook_grpc(channel: Any) -> None:
    for name, status in (("__call__", 200), ("with_call", 200), ("future", None)):
        _wrap(channel._UnaryUnaryMultiCallable, name, _begin_rpc, lambda _, it=status: it)


def _hook_grpc_aio(channel: Any) -> None:
    _wrap(channel.UnaryUnaryMultiCallable, "__call__", _begin_rpc, lambda _: None)


def _hook_process_pools(module: Any) -> None:
    pool = module.ProcessPoolExecutor
    _wrap(pool, "submit", lambda *_: _note("process pool", process=True), lambda _: None)


_unhooked: dict[str, Callable[[Any], None]] = {
    "sys": lambda _: sys.addaudithook(_on_audit),
    "http.client": _hook_http_client,
    "concurrent.futures.thread": _hook_thread_pools,
    "concurrent.futures.process": _hook_process_pools,
    "botocore.history": _hook_botocore,
    "httpx": _hook_httpx,
    "aiohttp": _hook_aiohttp,
    "grpc._channel": _hook_grpc,
    "grpc.aio._channel": _hook_grpc_aio,
}
_SEEN_ANYWAY = ("sys", "http.client", "concurrent.futures.thread", "botocore.history")
"""Until these are hooked, audit events still show the requests that they serve."""


def _hook_clients() -> None:
    global _module_count
    count = len(sys.modules)
    for name, hook in _unhooked.copy().items():
        module = sys.modules.get(name)
        if getattr(getattr(module, "__spec__", None), "_initializing", False):
            count = 0
        elif module is not None and _unhooked.pop(name, None) is not None:
            try:
                hook(module)
            except AttributeError:
                continue
            if name not in _SEEN_ANYWAY:
                # It was imported during these calls, which may have used it already.
                for watch in _open.copy():
                    watch.requests.append({"name": "unknown", "elsewhere": True})
    _module_count = count
