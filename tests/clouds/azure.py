"""Azure Resource Manager: any resource by its id. Every parent and resource group may be used."""

import base64
import json
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Unpack

from clouds.faults import Fault, Limits
from clouds.messages import Request, Response
from clouds.server import Cloud
from clouds.tls import self_signed

SUBSCRIPTION = "11111111-2222-3333-4444-555555555555"
#: The start of the id of whatever is in the resource group "demo".
GROUP = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/demo"
_PRINCIPAL = "66666666-7777-8888-9999-000000000000"
# Without it the provider polls every ten seconds, as it always does after a delete.
_POLL_SOON = {"Retry-After": "1"}


@dataclass
class Resource:
    id: str
    #: As it was asked for.
    body: dict[str, Any]
    #: Whether its last change has finished.
    is_done: Callable[[], bool] = lambda: True
    is_leaving: bool = False

    @property
    def state(self) -> str:
        if self.is_leaving:
            return "Deleting"
        return "Succeeded" if self.is_done() else "Updating"

    def describe(self) -> dict[str, Any]:
        properties = (self.body.get("properties") or {}) | {"provisioningState": self.state}
        names = {"id": self.id, "name": self.id.rpartition("/")[2]}
        return self.body | names | {"properties": properties}


class Azure(Cloud):
    def __init__(self) -> None:
        super().__init__(self_signed().context)
        #: The id of each resource that a client really made or removed, in order.
        self.created: list[str] = []
        self.deleted: list[str] = []
        self._resources: dict[str, Resource] = {}
        self._operations: dict[str, Callable[[], bool]] = {}
        self.route("GET", "/metadata/endpoints", self._endpoints)
        self.route("POST", "/[^/]+/oauth2/.*token", _token)
        self.route("GET", "/subscriptions/[^/]+/operations/([^/]+)", self._get_operation)
        self.route("POST", ".*/checkNameAvailability", self._check_name)
        self.route("GET", "/subscriptions/.*", self._get)
        self.route("PUT|PATCH|DELETE", "/subscriptions/.*", self._change)

    @property
    def env(self) -> dict[str, str]:
        return {
            "ARM_METADATA_HOSTNAME": self.address,
            "ARM_SUBSCRIPTION_ID": SUBSCRIPTION,
            "ARM_TENANT_ID": _PRINCIPAL,
            "ARM_CLIENT_ID": _PRINCIPAL,
            "ARM_CLIENT_SECRET": "simulated-azure-secret",
            "ARM_USE_CLI": "false",
            "ARM_USE_MSI": "false",
            "ARM_RESOURCE_PROVIDER_REGISTRATIONS": "none",
            "ARM_PROVIDER_ENHANCED_VALIDATION": "false",
            "SSL_CERT_FILE": str(self_signed().certificate),
        }

    @property
    def resources(self) -> dict[str, Resource]:
        """What exists, by id."""
        with self.mutex:
            return {it.id: it for key in list(self._resources) if (it := self._find(key))}

    def error(self, status: int, message: str = "", code: str = "") -> Response:
        phrase = HTTPStatus(status).phrase
        error = {"code": code or phrase.replace(" ", ""), "message": message or phrase}
        return Response(status, {"error": error})

    def add(self, id: str, **body: Any) -> Resource:
        """A resource that somebody else made."""
        self._resources[id.lower()] = Resource(id, body)
        return self._resources[id.lower()]

    def keep_updating(self, pattern: str, **limits: Unpack[Limits]) -> Fault:
        """Accepts a create or update, which stays "Updating" until the fault is cleared."""
        return self.stall("PUT|PATCH", pattern, **limits)

    def _find(self, id: str) -> Resource | None:
        resource = self._resources.get(id.lower())
        if resource and resource.is_leaving and resource.is_done():
            del self._resources[id.lower()]
            return None
        return resource

    def _get(self, request: Request) -> Response:
        if resource := self._find(request.path):
            return Response(200, resource.describe())
        if not _is_collection(request.path):
            return self._missing(request.path)
        parent = request.path.lower()
        members = [
            it for id, it in self.resources.items() if id.lower().rpartition("/")[0] == parent
        ]
        return Response(200, {"value": [member.describe() for member in members]})

    def _check_name(self, request: Request) -> Response:
        end = f"/{request.json['type']}/{request.json['name']}".lower()
        if any(id.lower().endswith(end) for id in self.resources):
            message = f"The name {request.json['name']} is already in use."
            return Response(
                200, {"nameAvailable": False, "reason": "AlreadyExists", "message": message}
            )
        return Response(200, {"nameAvailable": True})

    def _change(self, request: Request) -> Response:
        resource = self._find(request.path)
        if resource and not resource.is_done():
            message = "Another operation on this or dependent resource is in progress."
            return self.error(409, message, "AnotherOperationInProgress")
        status = 200
        if resource is None:
            if request.method != "PUT":
                return Response(204) if request.method == "DELETE" else self._missing(request.path)
            resource = self.add(request.path)
            status = 200 if "/Microsoft.Compute/" in request.path else 201
            self.created.append(resource.id)
        resource.is_done = request.is_done
        if request.method == "DELETE":
            resource.is_leaving = True
            self.deleted.append(resource.id)
            return Response(200 if request.is_done() else 202, b"", self._start_operation(request))
        is_patch = request.method == "PATCH"
        resource.body = _patched(resource.body, request.json) if is_patch else request.json
        return Response(status, resource.describe(), self._start_operation(request))

    def _start_operation(self, request: Request) -> dict[str, str]:
        """Returns the headers that say where to poll."""
        id = str(uuid.uuid4())
        self._operations[id] = request.is_done
        path = f"/subscriptions/{SUBSCRIPTION}/operations/{id}"
        return {"Azure-AsyncOperation": f"{self.url}{path}?api-version=2024-05-01", **_POLL_SOON}

    def _get_operation(self, request: Request, id: str) -> Response:
        status = "Succeeded" if self._operations[id]() else "InProgress"
        return Response(200, {"status": status}, dict(_POLL_SOON))

    def _missing(self, id: str) -> Response:
        name = id.rpartition("/providers/")[2]
        message = f"The Resource '{name}' under resource group 'demo' was not found."
        return self.error(404, message, "ResourceNotFound")

    def _endpoints(self, request: Request) -> Response:
        login = {"loginEndpoint": self.url, "audiences": [self.url]}
        cloud = {
            "name": "Simulated",
            "authentication": login | {"identityProvider": "AAD", "tenant": "common"},
            "suffixes": {"storage": "storage.invalid", "keyVaultDns": "vault.invalid"},
        }
        services = ("resourceManager", "graph", "microsoftGraphResourceId")
        return Response(200, cloud | dict.fromkeys(services, self.url))


def _token(request: Request) -> Response:
    """An unsigned JWT, from which the provider reads who it is."""
    claims = dict.fromkeys(("appid", "oid", "tid"), _PRINCIPAL) | {"exp": int(time.time()) + 86400}
    parts = (b'{"alg":"none"}', json.dumps(claims).encode(), b"simulated-azure-token")
    token = b".".join(base64.urlsafe_b64encode(part).rstrip(b"=") for part in parts).decode()
    return Response(200, {"token_type": "Bearer", "access_token": token, "expires_in": 86400})


def _is_collection(path: str) -> bool:
    """An id is made of pairs of a kind and a name."""
    return path.strip("/").count("/") % 2 == 0


def _patched(old: dict[str, Any], change: dict[str, Any]) -> dict[str, Any]:
    """Properties are merged. Anything else, tags included, is replaced."""
    properties = (old.get("properties") or {}) | (change.get("properties") or {})
    return old | change | {"properties": properties}
