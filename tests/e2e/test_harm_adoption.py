"""What a failed create left is kept only if it is ours and complete."""

import pytest

from clouds import Response

APPLY = ("apply", "-auto-approve", "-no-color")
TOKEN_SECRET = """
resource "kubernetes_secret_v1" "it" {
  metadata {
    name        = "ci-token"
    annotations = { "kubernetes.io/service-account.name" = "ci" }
  }
  type                           = "kubernetes.io/service-account-token"
  wait_for_service_account_token = true
}
"""
NAMESPACE = """
resource "kubernetes_namespace_v1" "it" {
  metadata { name = "team" }
  wait_for_default_service_account = true
}
"""
PROFILE = """
resource "aws_iam_role" "node" {
  name = "node"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = "*" } }]
  })
}
resource "aws_iam_instance_profile" "node" {
  name = "node"
  role = aws_iam_role.node.name
}
"""
ROLE_ARN = "arn:aws:iam::123456789012:role/cluster"
CLUSTER = f"""
resource "aws_eks_cluster" "shared" {{
  name     = "shared"
  role_arn = "{ROLE_ARN}"
  vpc_config {{ subnet_ids = ["subnet-1", "subnet-2"] }}
}}
"""


@pytest.fixture
def engine():
    return "terraform"


def refuse_role(aws, status, code, message):
    error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    body, headers = f"<ErrorResponse>{error}</ErrorResponse>", {"Content-Type": "text/xml"}
    return aws.refuse("POST", "^AddRoleTo", status, body=body, headers=headers, times=1)


@pytest.mark.parametrize(
    ("hcl", "polled"),
    [(TOKEN_SECRET, "/secrets/"), (NAMESPACE, "/serviceaccounts/")],
    ids=["token-secret", "namespace"],
)
def test_object_is_not_kept_without_what_its_create_waited_for(workspace, kubernetes, hcl, polled):
    ws = workspace("cluster", hcl=hcl)
    ws.write("unstick.toml", 'timeout = "10s"')
    failed = kubernetes.refuse("GET", polled, 500, "etcdserver: leader changed", times=1)
    result = ws.unstick(*APPLY).expect(1)
    assert (len(ws.tainted()), len(kubernetes.created), len(failed.hits)) == (1, 1, 1)
    assert "verified ready" not in result.text


@pytest.mark.parametrize(("status", "code"), [(400, "Throttling"), (409, "EntityAlreadyExists")])
def test_instance_profile_is_not_kept_without_its_role(workspace, aws, status, code):
    ws = workspace("aws", hcl=PROFILE)
    failed = refuse_role(aws, status, code, "The request was turned down.")
    ws.unstick(*APPLY).expect()
    assert (len(failed.hits), len(aws.requests("POST", "^CreateInstanceProfile$"))) == (1, 1)
    assert (aws.roles_of_profile("node"), ws.tainted()) == (["node"], [])


def test_cluster_that_somebody_made_after_our_attempt_is_not_adopted(workspace, aws):
    ws = workspace("aws", hcl=CLUSTER)
    ws.write("unstick.toml", 'timeout = "20s"')
    error = Response(500, {"message": "Internal error"}, {"x-amzn-ErrorType": "ServerException"})
    ours = aws.intercept("POST", "^/clusters$", lambda *_: error)

    def make_theirs(_):
        aws.add_cluster(
            name="shared",
            version="1.27",
            roleArn=ROLE_ARN,
            kubernetesNetworkConfig={"serviceIpv4Cidr": "10.99.0.0/16"},
            resourcesVpcConfig={
                "subnetIds": ["subnet-1", "subnet-2"],
                "endpointPublicAccess": True,
            },
        )

    # A look has just shown that our attempt made nothing.
    theirs = aws.after("GET", "^/clusters/shared$", make_theirs, when=lambda _: ours.hits, times=1)
    result = ws.unstick(*APPLY)
    assert (ws.state(), len(theirs.hits)) == ({}, 1), result.output
    result.expect(1)
    assert aws.requests("DELETE") == []


def test_lagging_read_back_gives_no_advice_to_forget_a_live_resource(workspace, kubernetes):
    ws = workspace("cluster", hcl=TOKEN_SECRET)
    ws.write("unstick.toml", 'timeout = "3s"')
    kubernetes.refuse("GET", "/secrets/", 404, 'secrets "ci-token" not found')
    result = ws.unstick(*APPLY).expect(1)
    assert list(kubernetes.secrets) == ["default/ci-token"]
    assert list(ws.state()) == ["kubernetes_secret_v1.it"]
    assert "from state" not in result.text
    assert "state rm" not in result.text
