"""Any other Google resource, by its path.

Compute answers a change with an operation of its own kind, the services of `_LONG_RUNNING` with a
long-running operation, and the rest with the resource.
"""

import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from clouds.messages import Request, Response
from clouds.server import Cloud

#: The start of each service's paths, by its name in the provider's endpoint variables.
ENDPOINTS = {
    "ARTIFACT_REGISTRY": "artifactregistry/v1",
    "CERTIFICATE_MANAGER": "certificatemanager/v1",
    "CLOUD_RUN_V2": "run/v2",
    "CLOUD_SCHEDULER": "cloudscheduler/v1",
    "CLOUD_TASKS": "cloudtasks/v2",
    "FILESTORE": "file/v1",
    "MONITORING": "monitoring",
    "REDIS": "redis/v1",
    "SECRET_MANAGER": "secretmanager/v1",
    "VPC_ACCESS": "vpcaccess/v1",
    "WORKFLOWS": "workflows/v1",
}
_LONG_RUNNING = {
    "artifactregistry",
    "certificatemanager",
    "file",
    "redis",
    "run",
    "vpcaccess",
    "workflows",
}
_PATH = r"/(\w+)/v\d/(projects/.*)"
_COMPUTE = "https://www.googleapis.com/compute/v1/"


@dataclass
class Resource:
    body: dict[str, Any]
    is_done: Callable[[], bool]
    #: Its state while its last change runs.
    doing: str = "CREATING"

    def describe(self) -> dict[str, Any]:
        keys = () if self.is_done() else self.body.keys() & {"state", "status"}
        return self.body | dict.fromkeys(keys, self.doing)


class Resources:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._resources: dict[tuple[str, str], Resource] = {}
        self._operations: dict[str, Callable[[], dict[str, Any]]] = {}
        cloud.route("GET", r".*/operations/(operation-[-0-9a-f]{36})", self._get_operation)

    def serve_the_rest(self) -> None:
        """Takes the paths that have no route yet."""
        self._cloud.route("GET|POST|PUT|PATCH|DELETE", _PATH, self._serve)

    def describe_all(self) -> list[dict[str, Any]]:
        return [it.describe() for key in list(self._resources) if (it := self._find(*key))]

    def _find(self, service: str, name: str) -> Resource | None:
        resource = self._resources.get((service, name))
        return (
            None if resource and resource.doing == "DELETING" and resource.is_done() else resource
        )

    def _serve(self, request: Request, service: str, path: str) -> Response:
        # Compute's own verbs follow the name, as in disks/NAME/setLabels.
        name = re.sub(r"/(set[A-Z]\w+|resize)$|:\w+$", "", path)
        if request.method == "POST" and name == path:
            return self._create(request, service, f"{path}/{_new_id(request)}")
        if request.method == "PUT" and service == "pubsub":
            return self._create(request, service, name)
        resource = self._find(service, name)
        if resource is None:
            return self._cloud.error(404, f"The resource '{name}' was not found")
        if request.method == "GET":
            return Response(200, resource.describe())
        if not resource.is_done():
            return self._cloud.error(400, f"The resource '{name}' is not ready", "resourceNotReady")
        resource.is_done = request.is_done
        resource.doing = "DELETING" if request.method == "DELETE" else "UPDATING"
        resource.body |= _changes(request, service)
        return self._answer(request, service, name, resource)

    def _create(self, request: Request, service: str, name: str) -> Response:
        if self._find(service, name):
            return self._cloud.error(409, f"The resource '{name}' already exists", "alreadyExists")
        now = f"{datetime.now(UTC):%FT%T.%fZ}"
        made = {"name": name, "createTime": now}
        if service == "compute":
            made = {"selfLink": _COMPUTE + name, "creationTimestamp": now}
            made |= {"id": str(uuid.uuid4().int >> 66), "labelFingerprint": "c2ltdWxhdGVk"}
        self._resources[service, name] = Resource(request.json | made, request.is_done)
        return self._answer(request, service, name, self._resources[service, name])

    def _answer(self, request: Request, service: str, name: str, resource: Resource) -> Response:
        result = {} if request.method == "DELETE" else resource.body
        if service != "compute" and service not in _LONG_RUNNING:
            return Response(200, result)
        id, scope = f"operation-{uuid.uuid4()}", name.rsplit("/", 2)[0]

        def describe(is_done: bool) -> dict[str, Any]:
            if service == "compute":
                links = {
                    "targetLink": _COMPUTE + name,
                    "selfLink": f"{_COMPUTE}{scope}/operations/{id}",
                }
                links |= dict.fromkeys(re.findall("/(region|zone)s/", scope), _COMPUTE + scope)
                return {"name": id, "status": "DONE" if is_done else "RUNNING", **links}
            operation = {"name": f"{scope}/operations/{id}", "metadata": {"target": name}}
            return operation | ({"done": True, "response": result} if is_done else {})

        self._operations[id] = lambda: describe(request.is_done())
        return Response(200, describe(False))

    def _get_operation(self, request: Request, id: str) -> Response:
        return Response(200, self._operations[id]())


def _new_id(request: Request) -> str:
    """From a parameter such as `secretId`, or from the body, or else drawn at random."""
    ids = [value for key, value in request.query.items() if re.search("(Id|_id)$", key)]
    return ids[0] if ids else request.json.get("name", "").rpartition("/")[2] or str(uuid.uuid4())


def _changes(request: Request, service: str) -> dict[str, Any]:
    body = request.json
    if service == "pubsub":
        # It wraps the resource, as in {"subscription": {...}}.
        body = next((it for it in body.values() if isinstance(it, dict)), {})
    return {key: value for key, value in body.items() if key != "name"}
