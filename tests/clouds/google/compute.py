"""Zonal instance group managers. Operations finish at once; stability is what takes time."""

from dataclasses import dataclass
from typing import Any

from clouds.google.gke import Gke
from clouds.messages import Request, Response
from clouds.server import Cloud
from clouds.timeline import Timeline

_ZONE = r"/compute/v1/projects/[^/]+/zones/([^/]+)"
_GROUPS = _ZONE + "/instanceGroupManagers"


@dataclass
class Group:
    #: The API's InstanceGroupManager, as it was asked for.
    spec: dict[str, Any]
    health: Timeline[bool]
    heals_on_patch: bool = False

    @property
    def stable(self) -> bool:
        return self.health.value

    @property
    def template(self) -> str:
        return str(self.spec["versions"][0]["instanceTemplate"]).rpartition("/")[2]

    def observe(self, zone: str) -> dict[str, Any]:
        stable = self.health.observe()
        return {
            **self.spec,
            **_links(zone, self.spec["name"]),
            "id": "1",
            "fingerprint": "c2ltdWxhdGVk",
            "status": {
                "isStable": stable,
                "versionTarget": {"isReached": stable},
                "allInstancesConfig": {"effective": True},
                "stateful": {"perInstanceConfigs": {"allEffective": True}},
            },
        }


class Compute:
    def __init__(self, cloud: Cloud, gke: Gke) -> None:
        self.groups: dict[str, Group] = {}
        #: The name of each group that a client really made or removed, in order.
        self.created: list[str] = []
        self.deleted: list[str] = []
        self._cloud = cloud
        self._gke = gke
        self._unborn: dict[str, Group] = {}
        cloud.route("GET", _ZONE + "/operations/[^/]+", lambda _, zone: _done(zone))
        cloud.route("GET", _GROUPS, self._list)
        cloud.route("POST", _GROUPS, self._create)
        cloud.route("GET|PATCH|POST|DELETE", _GROUPS + r"/([^/]+)(?:/resize)?", self._serve_group)

    def destabilise(
        self, name: str, *, seconds: float | None = None, heals_on_patch: bool = False
    ) -> None:
        """Makes a group, existing or still to be created, unstable until something heals it."""
        group = self.groups.get(name) or self._unborn.setdefault(name, Group({}, Timeline(True)))
        group.health = Timeline(False) if seconds is None else Timeline((False, seconds), True)
        group.heals_on_patch = heals_on_patch

    def stabilise(self, name: str) -> None:
        self.groups[name].health = Timeline(True)

    def _list(self, request: Request, zone: str) -> Response:
        groups = [group.observe(zone) for group in self.groups.values()]
        # The provider takes a node pool's size from the groups behind it.
        groups += [
            {"name": pool.group, "targetSize": pool.size, **_links(zone, pool.group)}
            for pool in self._gke.pools.values()
            if zone in pool.zones
        ]
        return Response(200, {"items": groups})

    def _create(self, request: Request, zone: str) -> Response:
        name = request.json["name"]
        if name in self.groups:
            message = f"The resource '{_resource(request)}/{name}' already exists"
            return self._cloud.error(409, message, "alreadyExists")
        self.groups[name] = self._unborn.pop(name, Group({}, Timeline(True)))
        self.groups[name].spec = _without_empty(request.json)
        self.created.append(name)
        return _done(zone)

    def _serve_group(self, request: Request, zone: str, name: str) -> Response:
        if name not in self.groups:
            return self._cloud.error(404, f"The resource '{_resource(request)}' was not found")
        group = self.groups[name]
        if request.method == "GET":
            return Response(200, group.observe(zone))
        if request.method == "DELETE":
            del self.groups[name]
            self.deleted.append(name)
        elif request.method == "POST":
            group.spec["targetSize"] = int(request.query["size"])
        else:
            group.spec = _without_empty(group.spec | request.json)
            if group.heals_on_patch:
                self.stabilise(name)
        return _done(zone)


def _without_empty(settings: dict[str, Any]) -> dict[str, Any]:
    """The API leaves empty settings out of its answers, and the provider counts on that."""
    if not any((settings.get("resourcePolicies") or {}).values()):
        settings.pop("resourcePolicies", None)
    return {key: value for key, value in settings.items() if value}


def _zone_link(zone: str) -> str:
    return f"https://www.googleapis.com/compute/v1/projects/demo/zones/{zone}"


def _links(zone: str, name: str) -> dict[str, str]:
    link = _zone_link(zone)
    return {
        "zone": link,
        "selfLink": f"{link}/instanceGroupManagers/{name}",
        "instanceGroup": f"{link}/instanceGroups/{name}",
    }


def _done(zone: str) -> Response:
    return Response(200, {"name": "operation-1", "status": "DONE", "zone": _zone_link(zone)})


def _resource(request: Request) -> str:
    return request.path.removeprefix("/compute/v1/")
