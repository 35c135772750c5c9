"""What every site provides."""

import json
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

from clouds import Cloud, Request, Response
from sweep.catalog import ResourceType
from sweep.owners import Owners, anonymise
from sweep.trial import Books, Step, Trial, Way


class Site(ABC):
    #: The body of the provider block, and what is added to keep the provider from resending.
    settings: ClassVar[str] = ""
    no_retries: ClassVar[str] = ""
    #: Whether the provider, with its default settings, resends a change that got no answer.
    resends: ClassVar[bool] = True
    cloud: Cloud

    def __init__(self) -> None:
        self.owners = Owners()

    @abstractmethod
    def refusal(self, request: Request, step: Step) -> Response:
        """A passing error, in the cloud's own words."""

    def loss(self, request: Request, step: Step, way: Way) -> Response | None:
        """What the provider gets in place of its answer. None drops the connection."""
        return None if way is Way.RESENT else self.cloud.error(504)

    @abstractmethod
    def books(self, type: ResourceType, values: dict[str, Any]) -> Books:
        """What the cloud holds for the trial with these placeholders."""

    def provide(self, type: ResourceType, values: dict[str, Any]) -> None:
        """Makes what the type is given, and adds its placeholders to `values`."""
        return

    def signature(self, request: Request) -> str:
        return anonymise(f"{request.method} {request.path}")

    def is_change(self, request: Request) -> bool:
        return request.method not in ("GET", "HEAD")

    def amend(self, type: ResourceType, request: Request) -> None:
        if type.fills and request.method in ("POST", "PUT"):
            request.body = json.dumps(_merged(type.fills, request.json)).encode()

    def show_unready(self, type: ResourceType, response: Response) -> None:
        """For a cloud that does not heed `Request.is_done`."""
        return

    @classmethod
    def is_awaited(cls, type: ResourceType, op: str, step: Step, then: Step | None) -> bool:
        """Whether the provider waits for the work that a change starts."""
        return op in type.waits or (then is not None and "/operations/" in then.signature)

    @classmethod
    def timeouts(cls, trial: Trial) -> list[str]:
        """The keys of the `timeouts` block to shorten, so that the fault reaches the engine."""
        return [trial.op] if trial.way.family == "slow" and trial.op in trial.type.timeouts else []

    def _owned(self, items: Iterable[Any], name: str) -> Books:
        return [item for item in items if self.owners.find(json.dumps(item, default=str)) == name]


def choose[T](step: Step, *choices: T) -> T:
    """Varies the wording from step to step, in the same way in every run."""
    return choices[zlib.crc32(str(step).encode()) % len(choices)]


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    return over
