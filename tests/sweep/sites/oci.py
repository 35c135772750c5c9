"""Oracle Cloud."""

from typing import Any

from clouds import Oci, Request, Response
from sweep.catalog import ResourceType
from sweep.sites.base import Site
from sweep.trial import Books, Step, Trial


class OciSite(Site):
    no_retries = "disable_auto_retries = true"
    cloud: Oci

    def __init__(self) -> None:
        super().__init__()
        self.cloud = Oci()

    def refusal(self, request: Request, step: Step) -> Response:
        return self.cloud.error(429, "Too many requests for the tenant")

    def books(self, type: ResourceType, values: dict[str, Any]) -> Books:
        return self._owned(self.cloud.living(), values["name"])

    @classmethod
    def timeouts(cls, trial: Trial) -> list[str]:
        return [trial.op] if trial.way.family == "slow" else []
