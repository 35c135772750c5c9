"""Exceptions that the real SDKs raise against loopback servers."""

import asyncio
import socket
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import httpx
import pytest
import requests

import unstick
from clouds import Cloud, Response

JSON = {"Content-Type": "application/json"}


def boto3_call(url, action="create_vpc", **config):
    import boto3
    from botocore.config import Config

    ec2 = boto3.client(
        "ec2",
        "us-east-1",
        endpoint_url=url,
        aws_access_key_id="simulated",
        aws_secret_access_key="simulated",
        config=Config(retries={"total_max_attempts": 1}, **config),
    )
    return ec2.create_vpc(CidrBlock="10.0.0.0/16") if action == "create_vpc" else action(ec2)


def google_call(url):
    from google.api_core import exceptions

    raise exceptions.from_http_response(requests.post(url))


def azure_call(url):
    from azure.core import PipelineClient
    from azure.core.rest import HttpRequest

    PipelineClient(url, policies=[]).send_request(HttpRequest("POST", url)).raise_for_status()


def oci_call(url):
    import oci
    from cryptography.hazmat.primitives.asymmetric import rsa

    signer = oci.auth.signers.SecurityTokenSigner("token", rsa.generate_private_key(65537, 1024))
    network = oci.core.VirtualNetworkClient(
        {},
        signer=signer,
        service_endpoint=url,
        retry_strategy=oci.retry.NoneRetryStrategy(),
        circuit_breaker_strategy=oci.circuit_breaker.NoCircuitBreakerStrategy(),
    )
    network.create_vcn(oci.core.models.CreateVcnDetails(compartment_id="c"))


def ionos_call(url):
    import ionoscloud

    configuration = ionoscloud.Configuration(host=url, token="simulated")
    configuration.max_retries = 1
    ionoscloud.DataCentersApi(ionoscloud.ApiClient(configuration)).datacenters_post(
        {"properties": {}}
    )


def kubernetes_call(url):
    from kubernetes import client

    configuration = client.Configuration(host=url)
    configuration.retries = 0
    client.CoreV1Api(client.ApiClient(configuration)).create_namespace(client.V1Namespace())


def requests_call(url):
    requests.post(f"{url}/rate-limit-exceeded").raise_for_status()


def httpx_call(url):
    httpx.post(f"{url}/rate-limit-exceeded").raise_for_status()


def urllib_call(url):
    urllib.request.urlopen(url, b"")


def raised(call, *args, **kwargs):
    with pytest.raises(Exception) as caught:
        call(*args, **kwargs)
    return caught.value


def answered(cloud, call, status, body, headers=JSON):
    cloud.intercept("*", "", lambda *_: Response(status, body, dict(headers)))
    return raised(call, cloud.url)


@pytest.fixture
def cloud(environment):
    with Cloud() as server:
        yield environment(server)


def ec2_error(code, message):
    error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return f"<Response><Errors>{error}</Errors><RequestID>r-1</RequestID></Response>"


def google_error(code, status, message):
    return {"error": {"code": code, "status": status, "message": message}}


def azure_error(code, message):
    return {"error": {"code": code, "message": message}}


def ionos_error(status, message):
    return {"httpStatus": status, "messages": [{"errorCode": "200", "message": message}]}


def status_error(code, reason, message):
    return {"kind": "Status", "code": code, "reason": reason, "message": message}


IONOS_BUSY = "[VDC-14-1832] Operation cannot be executed until Nodepool state is ACTIVE."
ANSWERS = [
    (boto3_call, 503, ec2_error("RequestLimitExceeded", "Request limit exceeded."), "throttled"),
    (boto3_call, 400, ec2_error("VpcLimitExceeded", "The maximum is reached."), "quota"),
    (boto3_call, 403, ec2_error("UnauthorizedOperation", "You are not authorized."), "denied"),
    (boto3_call, 500, ec2_error("InsufficientInstanceCapacity", "None left."), "capacity"),
    (boto3_call, 400, ec2_error("ExpiredToken", "It expired."), "stale_credentials"),
    (google_call, 409, google_error(409, "ALREADY_EXISTS", "pool-1"), "already_exists"),
    (google_call, 409, google_error(409, "ABORTED", "Concurrent policy changes."), "conflict"),
    (google_call, 403, google_error(403, "PERMISSION_DENIED", "No permission."), "denied"),
    (google_call, 503, google_error(503, "UNAVAILABLE", "Unavailable."), "transient"),
    (azure_call, 409, azure_error("AnotherOperationInProgress", "Wait."), "busy"),
    (azure_call, 400, azure_error("InUseSubnetCannotBeDeleted", "Subnet a is in use."), "in_use"),
    (azure_call, 401, azure_error("ExpiredAuthenticationToken", "Old."), "stale_credentials"),
    (oci_call, 500, {"code": "InternalError", "message": "Out of host capacity."}, "capacity"),
    (oci_call, 409, {"code": "IncorrectState", "message": "It is updating."}, "busy"),
    (oci_call, 429, {"code": "TooManyRequests", "message": "Too many."}, "throttled"),
    (ionos_call, 422, ionos_error(422, IONOS_BUSY), "busy"),
    (ionos_call, 404, ionos_error(404, "Resource does not exist"), "not_found"),
    (kubernetes_call, 409, status_error(409, "AlreadyExists", '"a" exists'), "already_exists"),
    (
        kubernetes_call,
        409,
        status_error(409, "Conflict", "the object has been modified"),
        "conflict",
    ),
    (kubernetes_call, 403, status_error(403, "Forbidden", "namespaces is forbidden"), "denied"),
    (requests_call, 422, ionos_error(422, IONOS_BUSY), "busy"),
    (requests_call, 403, "", "denied"),
    (httpx_call, 422, ionos_error(422, IONOS_BUSY), "busy"),
    (httpx_call, 400, "", "invalid"),
    (urllib_call, 502, "", "transient"),
]
HTTP_CALLS = [boto3_call, azure_call, oci_call, ionos_call, kubernetes_call]
HTTP_CALLS += [requests_call, httpx_call, urllib_call]


@pytest.mark.parametrize(("call", "status", "body", "kind"), ANSWERS)
def test_an_error_response(cloud, call, status, body, kind):
    diagnosis = unstick.classify(answered(cloud, call, status, body))
    assert (diagnosis.kind, diagnosis.status) == (kind, status)


@pytest.mark.parametrize("call", [*HTTP_CALLS, google_call])
def test_retry_after_is_read_from_the_headers(cloud, call):
    body = ec2_error("Throttling", "Rate exceeded") if call is boto3_call else {}
    error = answered(cloud, call, 429, body, {**JSON, "Retry-After": "1"})
    diagnosis = unstick.classify(error)
    assert (diagnosis.kind, diagnosis.retry_after) == ("throttled", 1)
    unnamed = call in (ionos_call, kubernetes_call, urllib_call)
    assert unstick.may_resend(error, "create") != unnamed


@pytest.mark.parametrize("call", [ionos_call, kubernetes_call, urllib_call])
def test_retry_sees_the_request_that_an_error_does_not_name(cloud, call, clock):
    answered(cloud, call, 429, {}, {**JSON, "Retry-After": "0"})
    with pytest.raises(Exception, match="gave up"):
        unstick.retry(call, op="create", timeout=2)(cloud.url)
    assert clock.sleeps


@pytest.mark.parametrize("code", ["Throttling", "IncorrectState"])
def test_a_change_that_boto3_resent_is_not_taken_as_refused(code):
    from botocore.exceptions import ClientError

    answers = {"Error": {"Code": code}, "ResponseMetadata": {"RetryAttempts": 1}}
    assert not unstick.may_resend(ClientError(answers, "CreateVpc"))
    assert unstick.may_resend(ClientError(answers, "DescribeVpcs"))


@pytest.mark.parametrize("call", HTTP_CALLS)
def test_a_change_whose_connection_dropped_is_not_resent(cloud, call):
    cloud.lose("*", "", "drop")
    error = raised(call, cloud.url)
    diagnosis = unstick.classify(error)
    assert (diagnosis.kind, diagnosis.effect) == ("transient", "may_have_happened")
    assert not unstick.may_resend(error)
    assert unstick.may_resend(error, idempotent=True)


@pytest.mark.parametrize("call", HTTP_CALLS)
def test_a_refused_connection_is_transient(environment, call):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        error = raised(call, f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert unstick.classify(error).kind == "transient"


@pytest.mark.parametrize(
    "call",
    [
        lambda url: requests.post(url, timeout=(60, 0.05)),
        lambda url: httpx.post(url, timeout=httpx.Timeout(60, read=0.05)),
        lambda url: boto3_call(url, read_timeout=0.05),
    ],
)
def test_a_change_that_timed_out_may_have_happened(cloud, call):
    cloud.lose("*", "", "hang")
    diagnosis = unstick.classify(raised(call, cloud.url))
    assert (diagnosis.kind, diagnosis.effect) == ("transient", "may_have_happened")


@pytest.mark.parametrize(
    ("call", "safe"),
    [
        (lambda url: requests.get(url).raise_for_status(), True),
        (lambda url: httpx.get(url).raise_for_status(), True),
        (lambda url: boto3_call(url, lambda ec2: ec2.describe_vpcs()), True),
        (requests_call, False),
        (httpx_call, False),
        (boto3_call, False),
    ],
)
def test_the_request_shows_whether_a_server_error_is_safe_to_resend(cloud, call, safe):
    error = answered(cloud, call, 500, ec2_error("InternalError", "An internal error."))
    assert unstick.may_resend(error) is safe


def test_a_throttled_read_after_a_declared_create_does_not_repeat_it(cloud, clock):
    cloud.route("POST", ".*", lambda _: Response(201))
    cloud.refuse("GET", "", 429)

    @unstick.retry(op="create")
    def create_and_read():
        requests.post(cloud.url).raise_for_status()
        requests.get(cloud.url).raise_for_status()

    assert raised(create_and_read).diagnosis.kind == "throttled"
    assert len(cloud.requests("POST")) == 1


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("post", [requests.post, partial(httpx.post, follow_redirects=True)])
def test_a_failed_read_after_a_redirect_does_not_repeat_the_change(cloud, post, status):
    cloud.route("POST", ".*", lambda _: Response(303, "", {"Location": "/made"}))
    cloud.refuse("GET", "", status)
    error = raised(lambda: post(cloud.url).raise_for_status())
    assert unstick.classify(error).healable
    assert not unstick.may_resend(error)


def test_a_waiter_is_judged_by_its_last_response(cloud):
    def wait(url):
        boto3_call(url, lambda ec2: ec2.get_waiter("vpc_available").wait())

    error = answered(cloud, wait, 403, ec2_error("UnauthorizedOperation", "Not authorized."))
    assert unstick.classify(error).kind == "denied"


def test_a_streamed_body_is_left_for_the_caller(cloud):
    error = answered(cloud, lambda url: requests.get(url, stream=True).raise_for_status(), 503, "x")
    assert unstick.classify(error).kind == "transient"
    assert error.response.raw.read() == b"x"


def test_the_cause_beats_its_wrapper(cloud):
    from google.api_core.exceptions import RetryError

    denial = answered(cloud, google_call, 403, google_error(403, "PERMISSION_DENIED", "No."))
    wrapper = RuntimeError("timed out")
    wrapper.__cause__ = RetryError("Timeout of 60.0s exceeded", denial)
    assert unstick.classify(wrapper).kind == "denied"


@pytest.mark.parametrize(
    ("code", "kind"),
    [("UNAVAILABLE", "transient"), ("PERMISSION_DENIED", "denied"), ("NOT_FOUND", "not_found")],
)
def test_grpc(environment, code, kind):
    from google.api_core.exceptions import from_grpc_error

    async def call_async():
        async with grpc.aio.insecure_channel(address) as channel:
            await channel.unary_unary("/pools/Create")(b"")

    abort = grpc.unary_unary_rpc_method_handler(
        lambda _, context: context.abort(grpc.StatusCode[code], "pool-1")
    )
    handler = grpc.method_handlers_generic_handler("pools", {"Create": abort})
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        with grpc.insecure_channel(address) as channel:
            error = raised(channel.unary_unary("/pools/Create"), b"")
        errors = [error, from_grpc_error(error), raised(asyncio.run, call_async())]
    finally:
        server.stop(None).wait()
    assert [unstick.classify(each).kind for each in errors] == [kind] * 3


def test_a_process_is_judged_by_its_stderr_and_never_its_command_line():
    def fail(stderr):
        command = [sys.executable, "-c", "import sys; sys.exit(input())", "429 Too Many Requests"]
        return raised(subprocess.run, command, input=stderr, capture_output=True, check=True)

    assert unstick.classify(fail(IONOS_BUSY.encode())).kind == "busy"
    assert unstick.classify(fail(b"oops")).kind == "unknown"


def test_a_local_fault_is_never_taken_for_the_clouds_answer(tmp_path):
    """Were one `not_found`, a delete would end as done; were one healable, it would be slept on."""
    import boto3
    import oci

    faults = [
        raised(open, tmp_path / "credentials"),
        raised(subprocess.run, [tmp_path / "kubectl"]),
        raised(__import__, "absent_sdk"),
        raised(boto3.Session, profile_name="absent-profile"),
        raised(oci.config.from_file, str(tmp_path / "config")),
        raised(lambda: {}["NotFound"]),
        raised(lambda: {}["Throttling"]),
        raised(lambda: rate_limit_exceeded),  # noqa: F821
        raised(lambda: object().timeout),
        raised(int, "503 Service Unavailable"),
    ]
    diagnoses = {repr(fault): unstick.classify(fault, "read") for fault in faults}
    assert {k: d.kind for k, d in diagnoses.items() if d.healable or d.kind == "not_found"} == {}


def test_a_bug_after_a_create_does_not_show_that_nothing_was_made():
    for bug in (KeyError("id"), TypeError("invalid argument"), ValueError("invalid value")):
        assert unstick.classify(bug, "create").effect == "may_have_happened"
