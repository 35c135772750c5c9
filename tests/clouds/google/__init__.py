"""Google Cloud: GKE node pools, instance group managers, Pub/Sub topics, and the rest by path."""

from http import HTTPStatus

from clouds.google.compute import Compute
from clouds.google.gke import Gke
from clouds.google.pubsub import PubSub
from clouds.google.resources import ENDPOINTS, Resources
from clouds.messages import Response
from clouds.server import Cloud

_REASONS = {
    400: "badRequest",
    401: "authError",
    403: "forbidden",
    404: "notFound",
    409: "conflict",
    422: "invalid",
    429: "rateLimitExceeded",
}


class Google(Cloud):
    def __init__(self) -> None:
        super().__init__()
        self.resources = Resources(self)
        self.gke = Gke(self)
        self.compute = Compute(self, self.gke)
        self.pubsub = PubSub(self)
        self.resources.serve_the_rest()

    @property
    def env(self) -> dict[str, str]:
        return {
            "GOOGLE_PROJECT": "demo",
            "GOOGLE_OAUTH_ACCESS_TOKEN": "simulated-google-token",
            "GOOGLE_CONTAINER_CUSTOM_ENDPOINT": f"{self.url}/container/v1/",
            "GOOGLE_COMPUTE_CUSTOM_ENDPOINT": f"{self.url}/compute/v1/",
            "GOOGLE_PUBSUB_CUSTOM_ENDPOINT": f"{self.url}/pubsub/v1/",
            **{
                f"GOOGLE_{key}_CUSTOM_ENDPOINT": f"{self.url}/{it}/"
                for key, it in ENDPOINTS.items()
            },
            # Even with a static token the provider asks who it is.
            "GCE_METADATA_HOST": self.address,
            "HTTPS_PROXY": self.url,
        }

    def error(self, status: int, message: str = "", code: str = "") -> Response:
        message = message or HTTPStatus(status).phrase
        reason = code or _REASONS.get(status, "backendError")
        errors = [{"domain": "global", "reason": reason, "message": message}]
        return Response(status, {"error": {"code": status, "message": message, "errors": errors}})
