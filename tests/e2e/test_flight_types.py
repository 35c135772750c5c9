"""The per-type facts agree with the real providers."""

import json
import re
import tomllib

import pytest

from e2e.workspace import REPOSITORY

APPLY = ("apply", "-auto-approve", "-no-color")
TYPES = REPOSITORY / "crates/unstick-core/data"


@pytest.fixture
def engine():
    return "terraform"


def has(block, path):
    name, *rest = (step for step in path.split(".") if not step.isdigit())
    if name in block.get("block_types", {}):
        return not rest or has(block["block_types"][name]["block"], ".".join(rest))
    return name in block.get("attributes", {})


def placeholders(value):
    return re.findall(r"\{([\w.]+)\*?\}", json.dumps(value))


def unknown_names(facts, name, schema):
    """What `facts` mention that the provider's schema lacks."""
    schemas = schema["data_source_schemas" if name.startswith("data.") else "resource_schemas"]
    block = schemas[name.removeprefix("data.")]["block"]
    queries = facts.get("dependents", []) + ([facts["state"]] if "state" in facts else [])
    paths = placeholders([facts.get("import"), queries, facts.get("log", {}).get("subject")])
    conditions = [it.partition("=")[0] for it in facts.get("keep_unless", [])]
    for path in paths + facts.get("ignore", []) + conditions:
        owner = schema["provider"]["block"] if path.startswith("provider.") else block
        if not has(owner, path.removeprefix("provider.")):
            yield f"{name}.{path}"
    for query in queries:
        source = schema["data_source_schemas"][query["data_source"]]["block"]
        for path in [query["attribute"], *query["arguments"]]:
            if not has(source, path):
                yield f"data.{query['data_source']}.{path}"


@pytest.mark.parametrize(
    ("cloud", "provider"), [("aws", "aws"), ("gcp", "google"), ("kubernetes", "kubernetes")]
)
def test_every_name_is_in_the_providers_schema(workspace, cloud, provider):
    ws = workspace(hcl=f'provider "{provider}" {{}}')
    schemas = json.loads(ws.plain("providers", "schema", "-json").expect().stdout)
    [schema] = schemas["provider_schemas"].values()
    listed = tomllib.loads((TYPES / cloud / "types.toml").read_text())["type"]
    unknown = [
        path
        for facts in listed
        for name in facts["names"]
        if name.removeprefix("data.").startswith(provider) and not name.endswith("*")
        for path in unknown_names(facts, name, schema)
    ]
    assert unknown == []


def test_lost_eks_cluster_is_found_in_its_own_region_and_adopted(workspace, aws):
    cluster = """
        provider "aws" {
          max_retries                 = 1
          skip_credentials_validation = true
          skip_requesting_account_id  = true
        }
        resource "aws_eks_cluster" "main" {
          name     = "main"
          region   = "eu-west-1"
          role_arn = "arn:aws:iam::123456789012:role/cluster"
          tags     = { team = "a" }
          vpc_config { subnet_ids = ["subnet-1", "subnet-2"] }
        }
    """
    ws = workspace(hcl=cluster)
    aws.lose("POST", "^/clusters$", "drop", times=1)
    ws.unstick(*APPLY).expect()
    assert len(aws.requests("POST", "^/clusters$")) == 1
    assert ws.state()["aws_eks_cluster.main"]["attributes"]["region"] == "eu-west-1"
