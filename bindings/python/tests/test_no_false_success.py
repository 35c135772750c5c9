"""Nothing is reported as done, or as not made, without evidence."""

import asyncio
import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import boto3
import grpc
import httpx
import pytest
import requests
from botocore.config import Config
from urllib3.util import Retry

import unstick
from callbacks import Script
from clouds import Cloud, Response

pytestmark = pytest.mark.usefixtures("clock")

VPC = Response(200, b"<R><vpc><vpcId>vpc-1</vpcId></vpc></R>")
THROTTLED = Response(
    503,
    b"<Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>",
)
BROKEN = Response(500, b"<Response></Response>")


class Scripted(Cloud):
    """Gives each answer in turn, and repeats the last."""

    def __init__(self, *answers):
        super().__init__()
        self.script = Script(*answers)

    def _perform(self, request):
        return self.script(request)


def ec2(cloud, tries=1):
    keys = {"aws_access_key_id": "simulated", "aws_secret_access_key": "simulated"}
    config = Config(retries={"total_max_attempts": tries})
    return boto3.client("ec2", "us-east-1", endpoint_url=cloud.url, config=config, **keys)


def make_vpc(client):
    return client.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]


def failed_future():
    future = Future()
    future.set_exception(RuntimeError("no"))
    return future


@pytest.mark.parametrize("client", [requests, httpx])
def test_a_returned_refusal_is_a_failure(client):
    with Scripted(Response(403, b"forbidden")) as cloud:
        for read in (None, lambda id: None):
            with pytest.raises(unstick.OperationError) as caught:
                unstick.delete("x", delete=lambda id: client.delete(cloud.url), read=read)
            assert caught.value.diagnosis.kind == "denied"


@pytest.mark.parametrize(
    "result",
    [
        lambda: subprocess.run([sys.executable, "-c", "exit(1)"], check=False),
        lambda: {"error": {"code": "Nope"}},
        lambda: {"Unsuccessful": [{"ResourceId": "x"}]},
        lambda: {"name": "operation-1", "status": "DONE", "error": {"errors": ["no"]}},
        lambda: ValueError("no"),
        failed_future,
        lambda: ({"status": "403"}, b""),
        lambda: [httpx.Response(204), httpx.Response(403)],
        lambda: httpx.Response(200, json={"ok": False}),
        lambda: {"name": "6b1c", "status": "Failed", "error": {"code": "Nope"}},
        lambda: {"action": {"id": 1, "status": "error"}},
        lambda: {"code": 403},
        lambda: {"httpStatus": 403},
        lambda: {"Successful": [], "Failed": [{"Id": "1"}]},
    ],
)
def test_so_is_any_other_returned_failure(result):
    with pytest.raises(unstick.OperationError) as caught:
        unstick.delete("x", delete=lambda id: result(), read=None)
    assert caught.value.outcome.status == "failed"


@pytest.mark.parametrize(
    "result",
    [
        {"name": "operation-1", "status": "RUNNING"},
        Future(),
        False,
        256,
        (3, "output"),
        {"name": "6b1c", "status": "InProgress"},
        {"update": {"id": "u", "status": "InProgress"}},
        httpx.Response(200, json={"kind": "compute#operation", "status": "RUNNING"}),
    ],
)
def test_work_that_may_not_be_over_needs_a_read(result):
    with pytest.raises(unstick.Unverified):
        unstick.delete("x", delete=Script(result), read=None)
    assert unstick.delete("x", delete=Script(result), read=Script("ACTIVE", None)).status == "done"


@pytest.mark.parametrize(
    "result",
    [
        0,
        204,
        True,
        Mock(),
        {"Unsuccessful": []},
        {"name": "operation-1", "status": "DONE"},
        (0, "output"),
        {"id": "vm", "status": "RUNNING", "errors": ["old"]},
        {"nodegroup": {"status": "DELETING"}},
        {"message": "Deleted."},
        httpx.Response(202, json={"id": "x"}),
    ],
)
def test_an_ordinary_result_is_a_success(result):
    assert unstick.delete("x", delete=lambda id: result, read=None).status == "done"


@pytest.mark.parametrize(
    ("body", "gone"),
    [
        ({"error": "widget x not found"}, True),
        ({"error": "environment not found"}, False),
        ({"error": {"code": "SubscriptionNotFound"}}, False),
        ({"detail": "Not Found"}, False),
        ({"status": 404, "error": "Not Found"}, False),
        ("<html><h1>404 Not Found</h1></html>", False),
        ("", False),
    ],
)
def test_only_the_resources_own_404_ends_a_delete(body, gone):
    text = body if isinstance(body, str) else json.dumps(body)
    with Scripted(Response(404, text.encode())) as cloud:

        def call(id):
            requests.get(cloud.url).raise_for_status()

        try:
            outcome = unstick.delete("x", delete=call, read=call)
        except unstick.OperationError as error:
            outcome = error.outcome
    assert (outcome.status == "done") == gone


def test_a_404_that_names_only_a_sort_ends_the_delete_of_that_sort():
    def call(id):
        raise RuntimeError("404: widget not found")

    assert unstick.delete("x", resource="acme_widget", delete=call, read=call).status == "done"


def test_a_running_operation_is_waited_for():
    read = Script("RUNNING", "RUNNING", "DONE")
    assert unstick.wait("op", resource="gcp.operation", read=read).state == "DONE"


def test_a_mistyped_table_is_refused_before_anything_is_sent():
    with pytest.raises(ValueError, match=r'Did you mean "aws\.rds_instance"'):
        unstick.delete("db", resource="aws.db_instance", delete=pytest.fail, read=pytest.fail)
    with pytest.raises(ValueError, match=r"gcp\.instance"):
        unstick.decide("gce.instance", "TERMINATED", "delete")


@pytest.mark.parametrize(
    "run",
    [
        lambda function: unstick.retry(function, op="create")(),
        lambda function: unstick.retry(function, idempotent=False)(),
        lambda function: unstick.create(create=lambda _: function(), read=None),
    ],
)
def test_a_function_whose_second_create_is_refused_is_not_repeated(run):
    with Scripted(VPC, THROTTLED, VPC) as cloud:
        client = ec2(cloud)
        with pytest.raises(Exception, match="may"):
            run(lambda: make_vpc(client) and make_vpc(client))
        assert len(cloud.script.calls) == 2
    with Scripted(Response(201, b""), Response(429, b""), Response(201, b"")) as cloud:
        with pytest.raises(Exception, match="may"):
            run(lambda: [requests.post(cloud.url).raise_for_status() for _ in "ab"] and "id")
        assert len(cloud.script.calls) == 2


def test_a_refused_create_after_a_read_is_repeated():
    with Scripted(Response(200, b"<R/>"), THROTTLED, VPC) as cloud:
        client = ec2(cloud)
        make = unstick.retry(lambda: client.describe_vpcs() and make_vpc(client), op="create")
        assert make() == "vpc-1"


@pytest.mark.parametrize(
    ("first", "clean"), [(BROKEN, False), (Response(503, b"<R/>"), False), (THROTTLED, True)]
)
def test_a_create_that_the_sdk_resent_is_reported(first, clean, caplog):
    with Scripted(first, VPC, first, VPC) as cloud:
        client = ec2(cloud, tries=2)
        try:
            outcome = unstick.create(create=lambda _: make_vpc(client), read=None)
        except unstick.Unverified as error:
            outcome = error.outcome
        assert (outcome.id, outcome.stop) == ("vpc-1", None if clean else "resent")
        assert unstick.retry(make_vpc, op="create")(client) == "vpc-1"
    assert ("second resource" not in caplog.text) == clean


def test_a_checkpoint_is_refused_for_another_resource(tmp_path):
    def make(id, **options):
        return unstick.create(create=lambda _: id, read=None, **options).id

    unnamed = partial(make, checkpoint=tmp_path / "unnamed.json")
    with pytest.raises(ValueError, match="needs a `name`"):
        unnamed("a")
    assert not list(tmp_path.iterdir())
    assert unnamed("a", token="t") == unnamed("b", token="t") == "a"
    with pytest.raises(ValueError, match="was given a `token` or an `id`"):
        unnamed("b", name="db")

    named = partial(make, checkpoint=tmp_path / "named.json")
    assert named("a", name="web") == named("b", name="web") == "a"
    with pytest.raises(ValueError, match='name "web"'):
        named("a", name="db")


def test_a_checkpoint_of_the_first_release_takes_the_name_that_opens_it(tmp_path):
    path = Path(shutil.copy(Path(__file__).with_name("checkpoint-0.1.0.json"), tmp_path))
    make = partial(unstick.create, create=Script("another"), read=None, checkpoint=path)
    assert make(name="web").id == "pool-1"
    with pytest.raises(ValueError, match='name "web"'):
        make(name="db")


def test_a_returned_status_code_is_no_id():
    with Scripted(Response(403, b"")) as cloud, pytest.raises(unstick.OperationError) as caught:
        unstick.create(create=lambda _: requests.post(cloud.url).status_code, read=None)
    assert (caught.value.outcome.id, caught.value.diagnosis.kind) == (None, "denied")


def in_pool(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def in_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


async def post_async(url):
    async with httpx.AsyncClient() as client:
        (await client.post(url)).raise_for_status()


POSTS = {
    "httpx": lambda url: httpx.post(url).raise_for_status(),
    "async httpx": lambda url: asyncio.run(post_async(url)),
    "pool": lambda url: in_pool(lambda: requests.post(url).raise_for_status()),
    "token": lambda url: requests.post(f"{url}/api/token").raise_for_status(),
}
UNSEEN = {
    "thread": lambda url: in_thread(lambda: requests.post(url)),
    "process": lambda url: subprocess.run(
        [sys.executable, "-c", f"import urllib.request as r; r.urlopen({url!r}, b'')"], check=True
    ),
}


@pytest.mark.parametrize("first", [*POSTS, *UNSEEN])
def test_a_change_by_any_means_keeps_a_function_from_being_repeated(first):
    with Scripted(Response(201, b""), Response(429, b""), Response(201, b"")) as cloud:

        @unstick.retry(op="create")
        def make():
            {**POSTS, **UNSEEN}[first](cloud.url)
            httpx.post(cloud.url).raise_for_status()

        with pytest.raises(httpx.HTTPStatusError):
            make()
        assert len(cloud.script.calls) == 2


@pytest.mark.parametrize("post", POSTS)
def test_a_refused_first_change_by_any_client_is_repeated(post):
    with Scripted(Response(429, b""), Response(201, b"")) as cloud:
        unstick.retry(POSTS[post], op="create")(cloud.url)
        assert len(cloud.script.calls) == 2


def test_an_earlier_rpc_keeps_a_function_from_being_repeated():
    made = []

    def create(_, context):
        made.append("pool")
        if len(made) in (1, 3):
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "Rate limit exceeded")
        return b""

    methods = {"CreatePool": grpc.unary_unary_rpc_method_handler(create)}
    server = grpc.server(
        ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("A", methods)]
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    with grpc.insecure_channel(f"127.0.0.1:{port}") as channel, pytest.raises(grpc.RpcError):
        call = channel.unary_unary("/A/CreatePool")
        unstick.retry(lambda: [call(b""), call(b"")], op="create")()
    server.stop(None)
    assert len(made) == 3


@pytest.mark.parametrize(
    ("command", "runs"), [("aws ec2 create-subnet", 2), ("true && aws ec2 create-subnet", 1)]
)
def test_only_a_single_aws_command_is_known_to_have_made_one_request(command, runs, tmp_path):
    error = "An error occurred (RequestLimitExceeded) when calling the CreateSubnet operation"
    aws = tmp_path / "aws"
    aws.write_text(
        f"#!/bin/sh\necho run >> runs\n[ -e once ] && exit\n: > once\necho '{error}' >&2\nexit 254"
    )
    aws.chmod(0o755)
    run = partial(subprocess.run, shell=True, check=True, capture_output=True, cwd=tmp_path)
    with suppress(subprocess.CalledProcessError):
        unstick.retry(run, op="create")(command, env={"PATH": str(tmp_path)})
    assert (tmp_path / "runs").read_text().count("run") == runs


@pytest.mark.parametrize("status", [408, 504])
def test_a_post_that_urllib3_resent_is_reported(status):
    session = requests.Session()
    retries = Retry(1, status_forcelist=[status], allowed_methods=None)
    session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retries))
    cloud = Scripted(Response(status, b""), Response(201, b"id"))
    with cloud, pytest.raises(unstick.Unverified) as caught:
        unstick.create(create=lambda _: session.post(cloud.url).text, read=None)
    assert (caught.value.outcome.id, caught.value.outcome.stop) == ("id", "resent")
