"""AWS: moto, behind the same fault injection as the other clouds.

Fault patterns match the action, such as "^DeleteSubnet$"; for REST services, the path.
moto keeps its state per process, so only one `Aws` may be open at a time.
"""

import os
import re
from dataclasses import replace
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from clouds.aws_errors import no_such_entity
from clouds.messages import Request, Response
from clouds.server import Cloud

REGION = "us-east-1"
_FORM = "application/x-www-form-urlencoded"
_TOKEN = re.compile(rb'(?:Client(?:Request)?|Idempotency)Token[="]', re.IGNORECASE)
_HOP_HEADERS = {"connection", "content-length", "date", "expect", "server", "transfer-encoding"}


class Aws(Cloud):
    def __init__(self) -> None:
        self._moto = _start_moto()
        self._answers: dict[tuple[str, bytes], Response] = {}
        super().__init__()

    @property
    def env(self) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ACCESS_KEY_ID": "simulated",
            "AWS_SECRET_ACCESS_KEY": "simulated-aws-secret",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def error(self, status: int, message: str = "", code: str = "") -> Response:
        """In EC2's format. For another service, give `refuse` a body."""
        phrase = HTTPStatus(status).phrase
        code, message = code or phrase.replace(" ", ""), escape(message or phrase)
        error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
        request_id = "<RequestID>5e3a7c90-1b2d-4f6a-8c47-d09e1f2a3b4c</RequestID>"
        body = f"<Response><Errors>{error}</Errors>{request_id}</Response>"
        return Response(status, body, {"Content-Type": "text/xml"})

    def ec2(self, action: str, **parameters: str) -> ElementTree.Element:
        """Calls EC2 as somebody else would: past the faults and the log."""
        form = {"Action": action, "Version": "2016-11-15", **parameters}
        return ElementTree.fromstring(self._post("ec2", "/", data=form))

    def add_cluster(self, **request: object) -> None:
        """An EKS cluster that somebody else made. The keywords are those of CreateCluster."""
        self._post("eks", "/clusters", json=request)

    def roles_of_profile(self, name: str) -> list[str]:
        form = {
            "Action": "GetInstanceProfile",
            "Version": "2010-05-08",
            "InstanceProfileName": name,
        }
        reply = ElementTree.fromstring(self._post("iam", "/", data=form))
        return [role.text or "" for role in reply.iterfind(".//{*}RoleName")]

    def launch_instance(self, subnet: str) -> str:
        """An instance that no state knows, as an autoscaler would make. Returns its id."""
        reply = self.ec2(
            "RunInstances", ImageId="ami-12345678", MinCount="1", MaxCount="1", SubnetId=subnet
        )
        return reply.findtext(".//{*}instanceId", "")

    def terminate(self, instance: str) -> None:
        self.ec2("TerminateInstances", **{"InstanceId.1": instance})

    def instances(self, subnet: str | None = None) -> list[str]:
        """The ids of the instances that are not terminated."""
        return [
            item.findtext("{*}instanceId", "")
            for item in self.ec2("DescribeInstances").iterfind(".//{*}instancesSet/{*}item")
            if item.findtext("{*}instanceState/{*}name") != "terminated"
            and subnet in (None, item.findtext("{*}subnetId"))
        ]

    def subnets(self) -> list[str]:
        """The ids of the subnets, without the account's default ones."""
        return [
            item.findtext("{*}subnetId", "")
            for item in self.ec2("DescribeSubnets").iterfind("{*}subnetSet/{*}item")
            if item.findtext("{*}defaultForAz") != "true"
        ]

    def vpcs(self) -> list[str]:
        """The ids of the VPCs, without the account's default one."""
        return [
            item.findtext("{*}vpcId", "")
            for item in self.ec2("DescribeVpcs").iterfind("{*}vpcSet/{*}item")
            if item.findtext("{*}isDefault") != "true"
        ]

    def _post(self, service: str, path: str, **body: object) -> bytes:
        scope = f"Credential=simulated/20260101/{REGION}/{service}/aws4_request"
        headers = {"Authorization": f"AWS4-HMAC-SHA256 {scope}"}
        with self.mutex:
            response = self._moto.post(path, headers=headers, **body)
        if response.status_code != 200:
            raise RuntimeError(f"{service} refused {body}: {response.text}")
        return bytes(response.data)

    def _lacks_role(self, profile: str, role: str) -> bool:
        try:
            return role not in self.roles_of_profile(profile)
        except RuntimeError:
            return True

    def _action(self, request: Request) -> str:
        target = request.headers.get("X-Amz-Target", "")
        return target.rpartition(".")[2] or _form(request).get("Action", "")

    def _perform(self, request: Request) -> Response:
        """AWS performs a request with an idempotency token once, where moto would repeat it."""
        if not _TOKEN.search(request.body):
            return self._ask_moto(request)
        key = (request.action or request.path, request.body)
        if key not in self._answers or self._answers[key].status >= 400:
            self._answers[key] = self._ask_moto(request)
        return replace(self._answers[key])

    def _ask_moto(self, request: Request) -> Response:
        # moto would delete a subnet from under its instances.
        if request.action == "DeleteSubnet" and self.instances(id := _form(request)["SubnetId"]):
            message = f"The subnet '{id}' has dependencies and cannot be deleted."
            return self.error(400, message, "DependencyViolation")
        # moto would crash.
        if request.action == "RemoveRoleFromInstanceProfile":
            role, profile = _form(request)["RoleName"], _form(request)["InstanceProfileName"]
            if self._lacks_role(profile, role):
                return no_such_entity(f"The role with name {role} cannot be found.")
        reply = self._moto.open(
            request.path,
            base_url=self.url,
            method=request.method,
            query_string=request.query,
            headers=_end_to_end(request.headers.items()),
            data=request.body,
        )
        return Response(reply.status_code, reply.data, _end_to_end(reply.headers.items()))


def _start_moto() -> Any:
    """An empty moto, called in-process. Imported late: it is slow, and most tests do without."""
    os.environ["MOTO_EC2_LOAD_DEFAULT_AMIS"] = "false"
    from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
    from werkzeug.test import Client

    client = Client(DomainDispatcherApplication(create_backend_app), use_cookies=False)
    client.post("/moto-api/reset")
    return client


def _form(request: Request) -> dict[str, str]:
    is_form = request.headers.get_content_type() == _FORM
    return dict(parse_qsl(request.body.decode())) if is_form else {}


def _end_to_end(headers: list[tuple[str, str]]) -> dict[str, str]:
    return {name: value for name, value in headers if name.lower() not in _HOP_HEADERS}
