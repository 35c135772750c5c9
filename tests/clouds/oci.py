"""Oracle Cloud's core services: any resource in any collection. Names need not be unique."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from clouds.messages import Request, Response
from clouds.server import Cloud
from clouds.tls import self_signed

_COLLECTION = r"/20160918/(\w+)"
_CLIENTS = (
    "oci_core.BlockstorageClient",
    "oci_core.ComputeClient",
    "oci_core.VirtualNetworkClient",
    "oci_work_requests.WorkRequestClient",
)


@dataclass
class Resource:
    collection: str
    body: dict[str, Any]
    is_done: Callable[[], bool]
    #: Its state while its last change runs, and afterwards.
    states: tuple[str, str] = field(init=False)

    def __post_init__(self) -> None:
        self.states = ("PROVISIONING", "RUNNING" if self.collection == "instances" else "AVAILABLE")

    def describe(self) -> dict[str, Any]:
        return self.body | {"lifecycleState": self.states[self.is_done()]}


class Oci(Cloud):
    def __init__(self) -> None:
        super().__init__(self_signed().context)
        self.resources: dict[str, Resource] = {}
        self._by_token: dict[str, Resource] = {}
        self.route("GET", _COLLECTION, self._list)
        self.route("POST", _COLLECTION, self._create)
        self.route("GET|PUT|DELETE", _COLLECTION + "/([^/]+)", self._serve_resource)

    @property
    def env(self) -> dict[str, str]:
        return {
            "CLIENT_HOST_OVERRIDES": ";".join(f"{client}={self.url}" for client in _CLIENTS),
            "SSL_CERT_FILE": str(self_signed().certificate),
            "TF_VAR_region": "us-ashburn-1",
            "TF_VAR_tenancy_ocid": "ocid1.tenancy.oc1..demo",
            "TF_VAR_user_ocid": "ocid1.user.oc1..demo",
            "TF_VAR_fingerprint": ":".join(["ab"] * 16),
            # Signatures are not checked, so any key will do.
            "TF_VAR_private_key_path": str(self_signed().key),
        }

    def error(self, status: int, message: str = "", code: str = "") -> Response:
        phrase = HTTPStatus(status).phrase
        body = {"code": code or phrase.replace(" ", ""), "message": message or phrase}
        return Response(status, body, {"opc-request-id": "simulated"})

    def living(self) -> list[dict[str, Any]]:
        with self.mutex:
            described = [resource.describe() for resource in self.resources.values()]
        return [it for it in described if it["lifecycleState"] != "TERMINATED"]

    def _list(self, request: Request, collection: str) -> Response:
        items = [it.describe() for it in self.resources.values() if it.collection == collection]
        for key in request.query.keys() - {"limit", "page", "sortBy", "sortOrder"}:
            items = [item for item in items if item.get(key) == request.query[key]]
        return Response(200, items)

    def _create(self, request: Request, collection: str) -> Response:
        token = request.headers.get("opc-retry-token") or uuid.uuid4().hex
        if token not in self._by_token:
            id = f"ocid1.{collection.lower().removesuffix('s')}.oc1.iad.{uuid.uuid4().hex}"
            made = {"id": id, "timeCreated": f"{datetime.now(UTC):%FT%T.%fZ}"}
            resource = Resource(collection, request.json | made, request.is_done)
            self.resources[id] = self._by_token[token] = resource
        return Response(200, self._by_token[token].describe())

    def _serve_resource(self, request: Request, collection: str, id: str) -> Response:
        resource = self.resources.get(id)
        if resource is None or resource.describe()["lifecycleState"] == "TERMINATED":
            message = "Authorization failed or requested resource not found."
            return self.error(404, message, "NotAuthorizedOrNotFound")
        if request.method == "GET":
            return Response(200, resource.describe())
        if not resource.is_done():
            message = f"The resource {id} is in state {resource.states[0]}."
            return self.error(409, message, "IncorrectState")
        resource.is_done = request.is_done
        if request.method == "DELETE":
            resource.states = ("TERMINATING", "TERMINATED")
            return Response(204)
        resource.body |= request.json
        return Response(200, resource.describe())
