"""Google. Its provider resends after a 429, 500, 502 or 503, or its `request_timeout`."""

from typing import Any

from clouds import Google, Request, Response
from sweep.catalog import ResourceType
from sweep.sites.base import Site, choose
from sweep.trial import Books, Step, Trial, Way

_QUOTA = (
    "Quota exceeded for quota metric 'Requests' and limit 'Requests per minute' of service "
    "'{}.googleapis.com' for consumer 'project_number:123456789012'."
)


class GoogleSite(Site):
    settings = """
      region          = "us-central1"
      zone            = "us-central1-b"
      poll_interval   = "1s"
      request_timeout = "15s"
    """
    cloud: Google

    def __init__(self) -> None:
        super().__init__()
        self.cloud = Google()

    def refusal(self, request: Request, step: Step) -> Response:
        if _is_compute(step):
            return self.cloud.error(403, "Rate Limit Exceeded", "rateLimitExceeded")
        return self.cloud.error(429, _QUOTA.format(request.path.split("/")[1]))

    def loss(self, request: Request, step: Step, way: Way) -> Response | None:
        if way is Way.RESENT:
            return self.cloud.error(503, "The service is currently unavailable.")
        return (
            choose(step, self.cloud.error(504), None) if step.is_change else self.cloud.error(504)
        )

    def signature(self, request: Request) -> str:
        return super().signature(request).replace("/projects/demo", "")

    def books(self, type: ResourceType, values: dict[str, Any]) -> Books:
        with self.cloud.mutex:
            return self._owned(self.cloud.resources.describe_all(), values["name"])

    @classmethod
    def timeouts(cls, trial: Trial) -> list[str]:
        is_resent = trial.way is Way.REFUSED and not _is_compute(trial.step)
        return [trial.op] if is_resent or trial.way.family == "slow" else []


def _is_compute(step: Step) -> bool:
    return " /compute/" in step.signature
