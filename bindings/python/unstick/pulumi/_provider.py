"""The base class of dynamic providers. State names it, so its name and module never change."""

from collections.abc import Collection, Iterable, Mapping
from enum import Enum
from typing import Any, final

from pulumi import dynamic

from .. import _native
from .._callbacks import CreateRequest, Observation
from .._options import Seconds
from .._rules import Rules, native
from .._words import Kind
from ._session import Session
from ._values import Props, inputs, is_opaque

_RENAMED = {
    "create": "send_create",
    "read": "observe",
    "update": "send_update",
    "delete": "send_delete",
}
_METHODS = (*_RENAMED.values(), "find")
_OPAQUE = "a dynamic provider cannot tell when an asset or archive changes: pass its text or hash"


class Provider(dynamic.ResourceProvider):
    """A dynamic provider, of which you write only the calls to the API.

    `send_create`, `observe` and `send_delete` are required. Build clients in `configure`: all that
    is on the instance before then is stored in state.
    """

    __module__ = "unstick.pulumi"

    resource: str | None = None
    """The lifecycle table. Without it, states are judged by their names."""
    replace_on: Collection[str] = ()
    """The inputs that `send_update` cannot change. With no `send_update`, that is all of them."""
    secret_outputs: Collection[str] = ()
    """The outputs to encrypt in state. Secret inputs stay secret without this."""
    unique_name: bool = False
    """The cloud refuses a second resource of the same name."""
    idempotent_create: bool = False
    """`send_create` sends `request.token` as an idempotency token."""
    idempotent_update: bool = False
    """Sending an update twice does no more than sending it once."""
    timeout: Seconds | None = None
    """For each operation. A resource's `custom_timeouts` come first."""
    patience: Mapping[Kind, Seconds] | None = None
    rules: Rules | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name, instead in _RENAMED.items():
            if name in vars(cls):
                raise TypeError(f"{cls.__name__}.{name} would bypass unstick: name it {instead}")
        for name in ("replace_on", "secret_outputs"):
            if isinstance(vars(cls).get(name), str):
                raise TypeError(f"{cls.__name__}.{name} must be a list of names, not one string")

    def send_create(self, props: Props, request: CreateRequest) -> str | Observation | None:
        """Sends the create and returns the id. To do more after that, call `request.made(id)`."""
        raise NotImplementedError

    def observe(self, id: str, props: Props) -> str | Enum | Observation | None:
        """Returns the state or an `Observation`; if it is absent, None or the SDK's 404."""
        raise NotImplementedError

    def send_delete(self, id: str, props: Props) -> object:
        """Sends the delete."""
        raise NotImplementedError

    def send_update(self, id: str, props: Props) -> object:
        """Sends the change to the new `props`."""
        raise NotImplementedError

    def find(self, props: Props, request: CreateRequest) -> str | Observation | None:
        """Returns what has the name or `request.token`, or None. It recovers a lost answer."""
        raise NotImplementedError

    def force_delete(self, id: str, props: Props) -> object:
        """Deletes in a state that waiting will not change."""
        raise NotImplementedError

    def dependents(self, id: str, props: Props) -> Iterable[str | Observation]:
        """Names what is in the way of the delete."""
        raise NotImplementedError

    def drain(self, id: str, props: Props, blockers: list[str]) -> object:
        """Removes what is in the way. It runs only once the delete has failed."""
        raise NotImplementedError

    def refresh_credentials(self) -> object:
        """Gets new credentials. No two threads run it at once."""
        raise NotImplementedError

    def placements(self, props: Props) -> Iterable[str]:
        """The zones or shapes to try in turn through a stockout, as `request.placement`."""
        return ()

    def _defines(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(Provider, name)

    def _declared(self) -> dict[str, Any]:
        return {
            "methods": [name for name in _METHODS if self._defines(name)],
            "replace_on": list(self.replace_on),
            "secret_outputs": list(self.secret_outputs),
            "attributes": {k: v for k, v in dict(vars(self)).items() if isinstance(v, str)},
        }

    def check(self, _olds: Props, news: Props) -> dynamic.CheckResult:
        """Refuses, in the preview, a resource that could be made and then not managed."""
        failures = _native.pulumi_check(self._declared(), inputs(news))
        failures += [(name, _OPAQUE) for name, value in news.items() if is_opaque(value)]
        try:
            native(self.rules).check_resource(self.resource or "")
        except ValueError as error:
            failures.append(("", str(error)))
        return dynamic.CheckResult(news, [dynamic.CheckFailure(*each) for each in failures])

    def diff(self, _id: str, olds: Props, news: Props) -> dynamic.DiffResult:
        """New provider code, or an unfinished step, is an update that sends nothing."""
        diff = _native.pulumi_diff(self._declared(), inputs(olds), inputs(news))
        return dynamic.DiffResult(diff["changes"], diff["replaces"])

    @final
    def create(self, props: Props) -> dynamic.CreateResult:
        state = Session(self, "", {}, props).create()
        return dynamic.CreateResult(state["id"], state["outputs"])

    @final
    def read(self, id_: str, props: Props) -> dynamic.ReadResult:
        if state := Session(self, id_, props).refresh():
            return dynamic.ReadResult(state["id"], state["outputs"], state["inputs"])
        return dynamic.ReadResult("", {})

    @final
    def update(self, id: str, olds: Props, news: Props) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(Session(self, id, olds, news).update()["outputs"])

    @final
    def delete(self, id: str, props: Props) -> None:
        Session(self, id, props).delete()
