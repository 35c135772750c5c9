"""AWS. Its books are read through the API, by the calls that each type lists."""

import json
import re
from typing import Any

import boto3
import jmespath  # type: ignore[import-untyped]
from botocore.config import Config
from botocore.exceptions import ClientError

from clouds import Aws, Request, Response
from clouds.aws import REGION
from clouds.aws_errors import throttled, unavailable
from sweep.catalog import ResourceType, fill_data
from sweep.owners import anonymise
from sweep.sites.base import Site, choose
from sweep.trial import Books, Step, Way

_SESSION = boto3.Session("simulated", "simulated", region_name=REGION)
_CONFIG = Config(proxies={}, retries={"total_max_attempts": 1}, read_timeout=600)


class AwsSite(Site):
    settings = """
      skip_credentials_validation = true
      skip_metadata_api_check     = true
      skip_requesting_account_id  = true
      s3_use_path_style           = true
    """
    no_retries = "max_retries = 1"

    def __init__(self) -> None:
        super().__init__()
        self.cloud = Aws()
        self._clients: dict[str, Any] = {}
        self._listings: dict[str, Any] = {}
        # What the account starts with is no trial's.
        self.owners.claim(None, str(self._call("ec2.describe_vpcs", {})))

    def refusal(self, request: Request, step: Step) -> Response:
        return choose(step, throttled, throttled, unavailable)(request)

    def loss(self, request: Request, step: Step, way: Way) -> Response | None:
        # Go resends a GET by itself if its connection is dropped.
        if way is Way.RESENT or (step.is_change and choose(step, True, False)):
            return None
        return Response(504, "", {"Content-Type": "text/plain"})

    def signature(self, request: Request) -> str:
        flags = "".join(f"?{key}" for key, value in request.query.items() if not value)
        return request.action or anonymise(f"{request.method} {request.path}{flags}")

    def is_change(self, request: Request) -> bool:
        if request.action:
            return not re.match("Describe|Get|List|Validate", request.action)
        return super().is_change(request)

    def show_unready(self, type: ResourceType, response: Response) -> None:
        response.body = re.sub(type.unready[0], type.unready[1], response.encode().decode())
        # DynamoDB's checksum of the body.
        response.headers = {k: v for k, v in response.headers.items() if "crc32" not in k.lower()}

    def provide(self, type: ResourceType, values: dict[str, Any]) -> None:
        for key, call in type.given.items():
            values[key] = self._call(*fill_data(call, values))
            self.owners.claim(values["name"], str(values[key]))

    def books(self, type: ResourceType, values: dict[str, Any]) -> Books:
        call = fill_data(type.books, values)
        if call != type.books:
            items = self._read(*call) or []
        else:
            items = self._owned(self._listing(call), values["name"])
        return [self._detailed(type, item, values) for item in items]

    def _listing(self, call: list[Any]) -> Any:
        """Shared by the trials of a type, until the provider next asks for something."""
        asked = (it for it in reversed(self.cloud.log) if "Boto3" not in it.headers["User-Agent"])
        key = json.dumps([call, id(next(asked, None))])
        if key not in self._listings:
            self._listings[key] = self._call(*call) or []
        return self._listings[key]

    def _detailed(self, type: ResourceType, item: Any, values: dict[str, Any]) -> Any:
        fields = values | (item if isinstance(item, dict) else {"item": item})
        return [item, *(self._read(*fill_data(call, fields)) for call in type.details)]

    def _read(self, *call: Any) -> Any:
        try:
            return self._call(*call)
        except ClientError as error:
            if re.search("NotFound|NoSuch|NonExistent|DoesNotExist", str(error)):
                return None
            raise

    def _call(self, name: str, arguments: dict[str, Any], query: str = "@") -> Any:
        service, method = name.split(".")
        if service not in self._clients:
            self._clients[service] = _SESSION.client(
                service, endpoint_url=self.cloud.url, config=_CONFIG
            )
        client = self._clients[service]
        if client.can_paginate(method):
            reply = client.get_paginator(method).paginate(**arguments).build_full_result()
        else:
            reply = getattr(client, method)(**arguments)
        reply.pop("ResponseMetadata", None)
        return jmespath.search(query, reply)
