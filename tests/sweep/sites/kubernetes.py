"""Kubernetes. Its client resends only if an answer has Retry-After, which these have not."""

from typing import Any

from clouds import Kubernetes, Request, Response
from sweep.catalog import ResourceType
from sweep.sites.base import Site, choose
from sweep.trial import Books, Step, Way


class KubernetesSite(Site):
    settings = 'token = "simulated-k8s-token-lasting"'
    resends = False
    cloud: Kubernetes

    def __init__(self) -> None:
        super().__init__()
        self.cloud = Kubernetes()

    def refusal(self, request: Request, step: Step) -> Response:
        return choose(
            step,
            self.cloud.error(429, "Too many requests, please try again later."),
            self.cloud.error(503, "the server is currently unable to handle the request"),
        )

    def loss(self, request: Request, step: Step, way: Way) -> Response | None:
        late = self.cloud.error(504, "Timeout: request did not complete within requested timeout")
        etcd = self.cloud.error(500, "etcdserver: request timed out")
        return choose(step, late, etcd, None if step.is_change else late)

    def signature(self, request: Request) -> str:
        # Without what the server adds to a generated name.
        head, name, _ = super().signature(request).partition("NAME-")
        return head + name

    def books(self, type: ResourceType, values: dict[str, Any]) -> Books:
        return self._owned(self.cloud.objects(), values["name"])
