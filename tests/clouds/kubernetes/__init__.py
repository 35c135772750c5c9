"""A Kubernetes API server with the kinds of kinds.py.

Every namespace can be written to. No controller runs, so a service account's token is never filled
in, and a new namespace gets no default service account.
"""

import base64
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from clouds.faults import Fault
from clouds.kubernetes import protobuf
from clouds.kubernetes.issuer import TOKEN_PREFIX, Issuer
from clouds.kubernetes.kinds import KINDS
from clouds.messages import Request, Response
from clouds.server import Cloud
from clouds.tls import self_signed

_KINDS = {f"{kind.lower()}s": kind for kind in KINDS}
_COLLECTION = rf"/(?:api|apis/[^/]+)/v1(?:/namespaces/([^/]+))?/({'|'.join(_KINDS)})"
_REASONS = {422: "Invalid", 500: "InternalError", 504: "Timeout"}
#: For tests that are not about tokens. It never expires.
_LASTING_TOKEN = f"{TOKEN_PREFIX}lasting"


class Kubernetes(Cloud):
    def __init__(self) -> None:
        # client-go sends a token only over TLS.
        super().__init__(self_signed().context)
        self.certificate = self_signed().certificate.read_text()
        self.issuer = Issuer()
        #: Keyed by "namespace/name".
        self.config_maps: dict[str, dict[str, Any]] = {}
        self.secrets: dict[str, dict[str, Any]] = {}
        self.namespaces: dict[str, dict[str, Any]] = {}
        #: The key of each object that a client really made or removed, in order.
        self.created: list[str] = []
        self.deleted: list[str] = []
        self._stores: dict[str, dict[str, dict[str, Any]]] = {plural: {} for plural in _KINDS}
        self._stores |= {
            "configmaps": self.config_maps,
            "namespaces": self.namespaces,
            "secrets": self.secrets,
        }
        #: By uid: whether an object's last change has finished.
        self._is_done: dict[str, Callable[[], bool]] = {}
        self.route("GET", "/version", lambda _: Response(200, {"gitVersion": "v1.33.0"}))
        # After a failed wait, the provider looks for warnings to add to its error.
        no_events = Response(200, {"apiVersion": "v1", "kind": "EventList", "items": []})
        self.route("GET", "/api/v1/namespaces/[^/]+/events", lambda _: no_events)
        self.route("POST", _COLLECTION, self._create)
        self.route("GET|PATCH|DELETE", _COLLECTION + "/([^/]+)", self._serve_object)

    def close(self) -> None:
        self.issuer.close()
        super().close()

    @property
    def env(self) -> dict[str, str]:
        return {
            # With a host always set, the provider cannot fall back on localhost.
            "KUBE_HOST": self.url,
            "KUBE_CLUSTER_CA_CERT_DATA": self.certificate,
            "TF_VAR_token_issuer": self.issuer.url,
            "TF_VAR_cluster_token": _LASTING_TOKEN,
        }

    def error(self, status: int, message: str = "", code: str = "") -> Response:
        phrase = HTTPStatus(status).phrase
        reason = code or _REASONS.get(status, phrase.replace(" ", ""))
        failure = {"code": status, "reason": reason, "message": message or phrase}
        return Response(
            status, {"apiVersion": "v1", "kind": "Status", "status": "Failure"} | failure
        )

    def expire_tokens(self) -> None:
        self.issuer.expire()

    def expire_mid_create(self, skip: int = 0) -> Fault:
        """Expires all tokens between a create and the read that follows it."""
        return self.after("POST", "", lambda _: self.expire_tokens(), times=1, skip=skip)

    def add_config_map(self, name: str, data: dict[str, str], namespace: str = "default") -> None:
        """A config map that somebody else made."""
        item = {"metadata": {"name": name}, "data": data}
        self.config_maps[_key(namespace, name)] = _stored(item, namespace, "configmaps")

    def add_namespace(self, name: str) -> None:
        """A namespace that somebody else made."""
        item = {"metadata": {"name": name}, "status": {"phase": "Active"}}
        self.namespaces[name] = _stored(item, None, "namespaces")

    def linger(self, name: str) -> Fault:
        """The namespace takes its delete, but stays Terminating, as with a finalizer."""
        namespace = self.namespaces[name]

        def terminate(*_: object) -> Response:
            namespace["status"] = {"phase": "Terminating"}
            return Response(200, namespace)

        def is_same(_: Request) -> bool:
            return self.namespaces.get(name) is namespace

        return self.intercept("DELETE", f"/namespaces/{name}$", terminate, when=is_same)

    def secret(self, name: str, namespace: str = "default") -> dict[str, str]:
        """A secret's data, decoded."""
        data = self.secrets[_key(namespace, name)]["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def objects(self) -> list[dict[str, Any]]:
        """Everything that exists, of every kind."""
        with self.mutex:
            keys = [(plural, key) for plural, store in self._stores.items() for key in store]
            return [item for key in keys if (item := self._observe(*key))]

    def _observe(self, plural: str, key: str) -> dict[str, Any] | None:
        """Does what a controller would have done by now."""
        if (item := self._stores[plural].get(key)) is None:
            return None
        is_done = self._is_done.get(item["metadata"]["uid"], lambda: True)()
        if is_done and "deletionTimestamp" in item["metadata"]:
            del self._stores[plural][key]
            return None
        if plural == "deployments":
            replicas = item["spec"]["replicas"]
            item["status"] = dict.fromkeys(("replicas", "updatedReplicas"), replicas)
            item["status"] |= dict.fromkeys(
                ("availableReplicas", "readyReplicas"), replicas * is_done
            )
        return item

    def _perform(self, request: Request) -> Response:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        is_accepted = token == _LASTING_TOKEN or self.issuer.accepts(token)
        return super()._perform(request) if is_accepted else self.error(401)

    def _create(self, request: Request, namespace: str | None, plural: str) -> Response:
        is_protobuf = request.body.startswith(protobuf.MAGIC)
        item = protobuf.decode(request.body) if is_protobuf else request.json
        metadata = item["metadata"]
        metadata["name"] = metadata.get("name") or metadata["generateName"] + uuid.uuid4().hex[:5]
        key = _key(namespace, metadata["name"])
        if self._observe(plural, key):
            return self.error(409, f'{plural} "{metadata["name"]}" already exists', "AlreadyExists")
        self._stores[plural][key] = _stored(item, namespace, plural)
        self._is_done[metadata["uid"]] = request.is_done
        self.created.append(key)
        return Response(201, self._observe(plural, key))

    def _serve_object(
        self, request: Request, namespace: str | None, plural: str, name: str
    ) -> Response:
        key = _key(namespace, name)
        if (item := self._observe(plural, key)) is None:
            return self.error(404, f'{plural} "{name}" not found')
        if request.method != "GET" and "deletionTimestamp" not in item["metadata"]:
            self._is_done[item["metadata"]["uid"]] = request.is_done
        if request.method == "DELETE":
            item["metadata"]["deletionTimestamp"] = f"{datetime.now(UTC):%FT%TZ}"
            item["status"] = {"phase": "Terminating"}
            self._observe(plural, key)
            self.deleted.append(key)
            return Response(200, {"apiVersion": "v1", "kind": "Status", "status": "Success"})
        if request.method == "PATCH":
            _patch(item, request.json)
        return Response(200, self._observe(plural, key))


def _key(namespace: str | None, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


def _stored(item: dict[str, Any], namespace: str | None, plural: str) -> dict[str, Any]:
    item["metadata"] |= {"namespace": namespace, "uid": str(uuid.uuid4()), "resourceVersion": "1"}
    group = (
        "apps/" if plural == "deployments" else "rbac.authorization.k8s.io/" * ("role" in plural)
    )
    return item | {"apiVersion": f"{group}v1", "kind": _KINDS[plural]}


def _patch(item: dict[str, Any], operations: list[dict[str, Any]]) -> None:
    """JSON Patch, as far as the provider uses it: add, replace and remove in maps."""
    for operation in operations:
        steps = operation["path"].split("/")[1:]
        *parents, last = (step.replace("~1", "/").replace("~0", "~") for step in steps)
        target = item
        for parent in parents:
            target = target[parent]
        if operation["op"] == "remove":
            del target[last]
        else:
            target[last] = operation["value"]
    item["metadata"]["resourceVersion"] = str(int(item["metadata"]["resourceVersion"]) + 1)
