"""Azure. Its SDK resends after a 429 or a 5xx until the timeout, and has no switch for that."""

from typing import Any

from clouds import Azure, Request, Response
from clouds.azure import GROUP, SUBSCRIPTION
from sweep.catalog import ResourceType, fill_data
from sweep.sites.base import Site, choose
from sweep.trial import Books, Step, Trial, Way

_BUSY = "Another operation on this or dependent resource is in progress."
_THROTTLED = (
    "Number of 'read' requests for subscription '{}' exceeded the limit of '250' for time "
    "interval '00:00:01'. Please try again after '1' seconds."
)


class AzureSite(Site):
    settings = "features {}"
    cloud: Azure

    def __init__(self) -> None:
        super().__init__()
        self.cloud = Azure()
        self.owners.claim(None, str(self.cloud.env))

    def refusal(self, request: Request, step: Step) -> Response:
        if not step.is_change:
            message = _THROTTLED.format(SUBSCRIPTION)
            response = self.cloud.error(429, message, "SubscriptionRequestsThrottled")
            response.headers["Retry-After"] = "1"
            return response
        busy = self.cloud.error(409, _BUSY, "AnotherOperationInProgress")
        message = (
            "The request failed due to conflict with a concurrent request. To resolve it, please "
            "wait for the other request to finish and retry."
        )
        is_network = "Microsoft.Network" in request.path
        return busy if is_network else choose(step, busy, self.cloud.error(409, message))

    def loss(self, request: Request, step: Step, way: Way) -> Response | None:
        if step.is_change and way is Way.LOST:
            return None
        message = "The gateway did not receive a response within the specified time period."
        return self.cloud.error(504, message)

    def signature(self, request: Request) -> str:
        signature = super().signature(request).replace("/subscriptions/ID", "")
        return signature.replace("/resourceGroups/demo/providers/", "")

    def is_change(self, request: Request) -> bool:
        return request.method in ("PUT", "PATCH", "DELETE")

    def provide(self, type: ResourceType, values: dict[str, Any]) -> None:
        values["providers"] = f"{GROUP}/providers"
        for key, parent in type.given.items():
            values[key], body = fill_data(parent, values)
            self.cloud.add(values[key], location="northeurope", **body)

    def books(self, type: ResourceType, values: dict[str, Any]) -> Books:
        return [it.describe() for id, it in self.cloud.resources.items() if values["name"] in id]

    @classmethod
    def is_awaited(cls, type: ResourceType, op: str, step: Step, then: Step | None) -> bool:
        is_watched = then is not None and step.signature.startswith("DELETE")
        return is_watched or super().is_awaited(type, op, step, then)

    @classmethod
    def timeouts(cls, trial: Trial) -> list[str]:
        if trial.step.is_change:
            return [trial.op] if trial.way.family == "slow" else []
        return [trial.op, "read"]
