"""What all simulated clouds share: routing, a request log and fault injection."""

import re
import ssl
import threading
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Literal, Self, Unpack

from clouds.faults import Fault, Handler, Limits
from clouds.messages import Request, Response
from clouds.transport import Listener


class Cloud:
    """Serves from construction until `close`.

    Faults take the `method` and `pattern` of `Request.matches`, and `Limits` as keywords.
    They are tried in the order in which they were added.
    """

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.log: list[Request] = []
        #: Held while a request reads or changes the cloud's state.
        self.mutex = threading.RLock()
        self._logged = threading.Condition()
        self._faults: list[Fault] = []
        self._routes: list[tuple[str, re.Pattern[str], Callable[..., Response]]] = []
        self._listener = Listener(self._receive, tls)
        self.address = self._listener.address
        self.url = self._listener.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.clear_faults()
        self._listener.close()

    @property
    def env(self) -> dict[str, str]:
        """The environment variables that point Terraform at this cloud."""
        return {}

    def error(self, status: int, message: str = "", code: str = "") -> Response:
        """An error in this cloud's own format."""
        return Response(status, {"code": code, "message": message or HTTPStatus(status).phrase})

    def route(self, method: str, path: str, handler: Callable[..., Response]) -> None:
        """Serves a path; `handler` gets the request and the expression's groups."""
        self._routes.append((method, re.compile(path), handler))

    def requests(self, method: str = "*", pattern: str = "") -> list[Request]:
        return [request for request in self.log if request.matches(method, pattern)]

    def wait_for(self, method: str, pattern: str, count: int = 1, timeout: float = 120) -> None:
        """Blocks until `count` matching requests have arrived, since the cloud started."""
        with self._logged:
            if not self._logged.wait_for(
                lambda: len(self.requests(method, pattern)) >= count, timeout
            ):
                raise TimeoutError(f"fewer than {count} of {method} {pattern} in {self.log}")

    def refuse(
        self,
        method: str,
        pattern: str,
        status: int,
        message: str = "",
        *,
        code: str = "",
        body: object = None,
        headers: dict[str, str] | None = None,
        **limits: Unpack[Limits],
    ) -> Fault:
        """Answers with an error, or with `body` verbatim, and changes nothing."""
        response = self.error(status, message, code) if body is None else Response(status, body)
        response.headers.update(headers or {})
        return self.intercept(method, pattern, lambda *_: response, **limits)

    def lose(
        self,
        method: str,
        pattern: str,
        how: Literal["504", "drop", "hang"] = "504",
        **limits: Unpack[Limits],
    ) -> Fault:
        """Performs the request, but loses its response."""

        def effect(request: Request, proceed: Handler) -> Response | None:
            proceed(request)
            if how == "hang":
                fault.block()
            return self.error(504) if how == "504" else None

        fault = Fault(method, pattern, effect, limits)
        self._faults.append(fault)
        return fault

    def hold(
        self, method: str, pattern: str, delay: float | None = None, **limits: Unpack[Limits]
    ) -> Fault:
        """Performs the request only after `delay` seconds, or once the fault is cleared."""

        def effect(request: Request, proceed: Handler) -> Response | None:
            fault.block(delay)
            return proceed(request)

        fault = Fault(method, pattern, effect, limits)
        self._faults.append(fault)
        return fault

    def stall(self, method: str, pattern: str, **limits: Unpack[Limits]) -> Fault:
        """Accepts the request, but the work that it starts ends only once the fault is cleared."""

        def effect(request: Request, proceed: Handler) -> Response | None:
            request.is_done = fault.is_cleared
            return proceed(request)

        fault = Fault(method, pattern, effect, limits)
        self._faults.append(fault)
        return fault

    def after(
        self,
        method: str,
        pattern: str,
        callback: Callable[[Request], object],
        **limits: Unpack[Limits],
    ) -> Fault:
        """Calls back once the request is performed, before the client has the response."""

        def effect(request: Request, proceed: Handler) -> Response | None:
            response = proceed(request)
            callback(request)
            return response

        return self.intercept(method, pattern, effect, **limits)

    def intercept(
        self,
        method: str,
        pattern: str,
        effect: Callable[[Request, Handler], Response | None],
        **limits: Unpack[Limits],
    ) -> Fault:
        """Answers with `effect(request, proceed)`; `proceed(request)` is the usual answer."""
        fault = Fault(method, pattern, effect, limits)
        self._faults.append(fault)
        return fault

    def clear_faults(self) -> None:
        for fault in self._faults:
            fault.clear()

    def _action(self, request: Request) -> str:
        return ""

    def _receive(self, request: Request) -> Response | None:
        request.action = self._action(request)
        with self._logged:
            self.log.append(request)
            self._logged.notify_all()
        response = self._through(list(self._faults), request)
        request.status = response.status if response else None
        return response

    def _through(self, faults: list[Fault], request: Request) -> Response | None:
        for index, fault in enumerate(faults):
            if fault.strikes(request):
                return fault.effect(request, partial(self._through, faults[index + 1 :]))
        with self.mutex:
            return self._perform(request)

    def _perform(self, request: Request) -> Response:
        for method, path, handler in self._routes:
            if request.method in method.split("|") and (match := path.fullmatch(request.path)):
                return handler(request, *match.groups())
        return self.error(404, f"Not found: {request.path}.")
