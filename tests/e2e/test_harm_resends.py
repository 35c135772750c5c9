"""An error's wording is no licence to send again what may already have had its effect."""

import pytest

from clouds import Response, Rest
from e2e.workspace import CONFIGS, REPOSITORY

APPLY = ("apply", "-auto-approve", "-no-color")
DESTROY = ("destroy", "-auto-approve", "-no-color")
ORDER = """
variable "rest_url" {}
variable "one_request" { type = bool }
provider "restapi" {
  uri                  = var.rest_url
  write_returns_object = var.one_request
}
resource "restapi_object" "order" {
  path                    = "/objects"
  object_id               = "order.1"
  data                    = jsonencode({ name = "order" })
  ignore_server_additions = true
}
"""
FAREWELL = """
resource "restapi_object" "db" {
  path                    = "/objects"
  data                    = jsonencode({ name = "db" })
  ignore_server_additions = true
  provisioner "local-exec" {
    when    = destroy
    command = "echo ran >> runs"
  }
}
"""


@pytest.fixture
def engine():
    return "terraform"


def test_create_whose_read_back_is_throttled_is_not_sent_again(workspace, rest):
    ws = workspace(hcl=ORDER, one_request=False)
    throttled = rest.throttle("GET", "/objects/", times=1)
    result = ws.unstick(*APPLY)
    assert (rest.created, len(throttled.hits)) == (["order"], 1)
    assert result.code == 1 or list(ws.state()) == ["restapi_object.order"]


def test_throttled_create_is_healed_where_a_pack_rules_out_redirects(workspace, rest):
    ws = workspace("objects")
    manual = (REPOSITORY / "docs/middleware.md").read_text()
    ws.write("direct.toml", manual.partition("```toml")[2].partition("```")[0])
    throttled = rest.throttle("POST", "/objects", times=1)
    ws.unstick(*APPLY).expect()
    assert (rest.created, len(throttled.hits)) == (["a"], 1)


@pytest.mark.parametrize("then", ["throttled", "unreachable"])
def test_create_that_was_redirected_to_a_failing_read_is_not_sent_again(workspace, rest, then):
    ws = workspace(hcl=ORDER, one_request=True)
    with Rest() as closed:
        host = closed.url if then == "unreachable" else rest.url

    def see_other(request, proceed):
        proceed(request)
        return Response(303, "", {"Location": f"{host}/objects/order.1"})

    rest.intercept("POST", "/objects", see_other)
    rest.throttle("GET", "/objects/", times=1)
    assert "another create could make a second" in ws.unstick(*APPLY).expect(1).text
    assert rest.created == ["order"]


@pytest.mark.parametrize("mode", ["resource", "data"])
def test_function_that_raises_a_throttling_error_is_invoked_once(workspace, aws, mode):
    ws = workspace(
        "aws",
        hcl=f'{mode} "aws_lambda_invocation" "it" {{\n function_name = "f"\n input = "{{}}"\n}}',
    )
    raised = {"errorType": "ThrottlingException", "errorMessage": "Rate exceeded"}
    headers = {"X-Amz-Function-Error": "Unhandled"}
    aws.refuse("POST", "/invocations$", 200, body=raised, headers=headers, times=1)
    aws.refuse("POST", "/invocations$", 200, body={})
    result = ws.unstick(*APPLY)
    assert len(aws.requests("POST", "/invocations$")) == 1
    assert "Rate exceeded" in result.expect(1).text


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (409, "Another operation is in progress on this object."),
        (409, "The object is in use by another resource and cannot be deleted."),
        (408, "The request timed out."),
        (401, "The access token has expired."),
    ],
    ids=["busy", "in-use", "transient", "stale-credentials"],
)
def test_destroy_time_provisioner_runs_once(workspace, rest, status, message):
    ws = workspace("objects", hcl=FAREWELL, names=[])
    ws.plain(*APPLY).expect()
    refused = rest.refuse("DELETE", "/objects/", status, message, times=1)
    result = ws.unstick(*DESTROY)
    assert ((ws.dir / "runs").read_text(), len(refused.hits)) == ("ran\n", 1)
    assert (result.code, len(rest.objects), len(ws.state())) in [(0, 0, 0), (1, 1, 1)]


def test_refusal_of_the_providers_own_resend_licenses_nothing(workspace, rest):
    retries = "retries {\n max_retries = 1\n min_wait = 1\n max_wait = 1\n}\n  write_returns"
    ws = workspace(hcl=ORDER.replace("write_returns", retries), one_request=True)
    rest.lose("POST", "/objects", times=1)
    throttled = rest.throttle("POST", "/objects", times=1, when=lambda _: rest.created)
    ws.unstick(*APPLY)
    assert (rest.created, len(throttled.hits)) == (["order"], 1)


def test_function_that_a_data_source_invokes_is_not_run_by_a_new_plan(workspace, aws, rest):
    ws = workspace("objects", hcl=FAREWELL, init=False)
    ws.copy("aws")
    ws.write("objects.tf", (CONFIGS / "objects/main.tf").read_text())
    ws.write(
        "data.tf", 'data "aws_lambda_invocation" "it" {\n function_name = "f"\n input = "{}"\n}'
    )
    aws.refuse("POST", "/invocations$", 200, body={})
    ws.plain("init").expect()
    ws.plain(*APPLY).expect()
    rest.refuse("DELETE", "/objects/", 409, "Another operation is in progress.", times=1)
    result = ws.unstick(*APPLY, "-var=names=[]")
    assert len(aws.requests("POST", "/invocations$")) == 2, result.output
