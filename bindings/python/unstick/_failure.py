"""Reads an exception's fields into the core's `Failure`, without importing any SDK."""

from __future__ import annotations

import errno

from ._errors import OperationError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_MAX_CAUSES = 16
_METHOD_PATHS = (
    "request.method",
    "response.request.method",
    "original_request.method",
    "request_info.method",  # aiohttp
    "method",
)


def describe(error: BaseException) -> dict[str, Any]:
    """The `Failure` of `error`, with its causes nested."""
    failure: dict[str, Any] = {}
    for link in reversed(list(_chain(error))):
        failure = {**_fields(link), "cause": failure or None}
    return failure


def _chain(error: BaseException) -> Iterator[BaseException]:
    seen: set[int] = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen and len(seen) < _MAX_CAUSES:
        seen.add(id(link))
        yield link
        link = _cause(link)


def _cause(error: BaseException) -> BaseException | None:
    """What `error` wraps. Never `__context__`: that may be an error of some other call."""
    grouped = attribute(error, "exceptions")
    candidates = (
        error.__cause__,
        attribute(error, "cause"),  # google-api-core, oci
        attribute(error, "inner_exception"),  # azure-core
        attribute(error, "reason"),  # urllib, urllib3
        attribute(error, "kwargs.error"),  # botocore
        grouped[0] if isinstance(grouped, tuple) and len(grouped) == 1 else None,
        *error.args,  # requests, httpcore
    )
    return next((c for c in candidates if isinstance(c, BaseException)), None)


def _fields(error: BaseException) -> dict[str, Any]:
    bases = {(c.__module__.partition(".")[0], c.__name__) for c in type(error).__mro__}
    if ("subprocess", "SubprocessError") in bases:
        fields = _process(error)
    elif ("grpc", "RpcError") in bases:
        fields = _grpc(error)
    elif ("google", "GoogleAPICallError") in bases:
        fields = _google(error)
    elif isinstance(attribute(error, "response.Error"), dict):
        fields = _botocore(error, attribute(error, "response"))
    elif ("botocore", "WaiterError") in bases:
        fields = _botocore(error, attribute(error, "last_response"))
    else:
        fields = _http(error)
    ends_operation = isinstance(error, OperationError)
    return {"class": type(error).__name__, "ends_operation": ends_operation, **fields}


def _process(error: BaseException) -> dict[str, Any]:
    # The exception's own text is the command line, whose words are the user's and may be secret.
    return {"message": text(attribute(error, "stderr") or attribute(error, "output") or "")}


def _grpc(error: BaseException) -> dict[str, Any]:
    return {
        "message": text(attribute(error, "details()") or error),
        "code": _string(error, "code().name"),
        "headers": _pairs(attribute(error, "trailing_metadata()")),
        # As in "/google.container.v1.ClusterManager/CreateNodePool".
        "request": (_string(error, "_state.method") or "").rpartition("/")[2] or None,
    }


def _google(error: BaseException) -> dict[str, Any]:
    fields = _http(error)
    # Over REST, `grpc_status_code` is only a guess from the HTTP status; the body has the real one.
    if attribute(error, "response.status_code") is None:
        fields["code"] = _string(error, "grpc_status_code.name")
    return fields


def _botocore(error: BaseException, response: object) -> dict[str, Any]:
    status = attribute(response, "ResponseMetadata.HTTPStatusCode")
    return {
        "message": text(error),
        "resent": bool(attribute(response, "ResponseMetadata.RetryAttempts")),
        "status": status if _is_error_status(status) else None,
        "code": _string(response, "Error.Code"),
        "headers": _pairs(attribute(response, "ResponseMetadata.HTTPHeaders")),
        "request": _string(error, "operation_name"),
    }


def _http(error: BaseException) -> dict[str, Any]:
    """azure-core, oci, OpenAPI clients such as ionoscloud and kubernetes, and HTTP libraries."""
    paths = ("status", "status_code", "response.status_code", "code")
    status = next(filter(_is_error_status, (attribute(error, path) for path in paths)), None)
    method = _string(error, *_METHOD_PATHS)
    # A POST that is answered "See Other" has done its work, and the error is of the GET after it.
    history = attribute(error, "response.history")
    first = _string(history[0], "request.method") if history and isinstance(history, list) else None
    return {
        "message": (status and _body(error)) or text(error),
        "status": status,
        "code": _errno(error) or _string(error, "error.code", "code", "error_code"),
        "headers": _pairs(attribute(error, "headers") or attribute(error, "response.headers")),
        "request": _string(error, "operation_name") or first or method,
        # urllib3 keeps the tries that it has made, where requests lets it retry.
        "resent": first not in (None, method)
        or bool(attribute(error, "response.raw.retries.history")),
    }


def _body(error: BaseException) -> str | None:
    """The response's body, which says more than the exception's text and does not hold the URL."""
    # `_content` is set once requests or httpx has read the body; reading it here could block.
    for path in ("body", "response._content"):
        body = attribute(error, path)
        if isinstance(body, (str, bytes)) and body:
            return text(body)
    return None


def _errno(error: BaseException) -> str | None:
    if not isinstance(error, OSError) or not isinstance(error.errno, int):
        return None
    if type(error).__name__ == "gaierror":
        import socket

        names = (name for name in dir(socket) if name.startswith("EAI_"))
        return next((name for name in names if getattr(socket, name) == error.errno), None)
    # OpenSSL's codes share the field with the system's.
    return None if hasattr(error, "library") else errno.errorcode.get(error.errno)


def _is_error_status(value: object) -> bool:
    return isinstance(value, int) and 300 <= value <= 599


def attribute(value: object, path: str) -> Any:
    """The attribute, key or `call()` at a dotted path, or None. SDKs' properties can raise."""
    try:
        for name in path.split("."):
            if isinstance(value, dict):
                value = value.get(name)
            elif name[-1] == ")":
                value = getattr(value, name[:-2])()
            else:
                value = getattr(value, name, None)
            if value is None:
                break
    except Exception:
        return None
    return value


def _string(value: object, *paths: str) -> str | None:
    for path in paths:
        if isinstance(found := attribute(value, path), str) and found:
            return text(found)
    return None


def _pairs(headers: Any) -> list[tuple[str, str]]:
    try:
        pairs = headers.items() if hasattr(headers, "items") else headers or ()
        return [(text(name), text(value)) for name, value in pairs]
    except Exception:
        return []


def text(value: object) -> str:
    """Valid Unicode, which Rust needs and a `str` need not be."""
    try:
        raw = value if isinstance(value, bytes) else str(value).encode(errors="replace")
    except Exception:  # A broken `__str__` must not hide the error that it belongs to.
        return ""
    return raw.decode(errors="replace")
