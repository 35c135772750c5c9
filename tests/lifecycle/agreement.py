"""Compares `unstick.decide` with what the clouds' own SDKs say of their states."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import botocore.loaders
import unstick

LOADER = botocore.loaders.Loader()

# The operation that a waiter polls, and the table for the same resource.
TABLES = {
    "acm.DescribeCertificate": "aws.acm_certificate",
    "cloudformation.DescribeStacks": "aws.cloudformation_stack",
    "cloudfront.GetDistribution": "aws.cloudfront_distribution",
    "docdb.DescribeDBInstances": "aws.rds_instance",
    "dynamodb.DescribeTable": "aws.dynamodb_table",
    "ec2.DescribeInstances": "aws.instance",
    "ec2.DescribeNatGateways": "aws.nat_gateway",
    "ec2.DescribeNetworkInterfaces": "aws.network_interface",
    "ec2.DescribeSubnets": "aws.subnet",
    "ec2.DescribeVolumes": "aws.ebs_volume",
    "ec2.DescribeVpcs": "aws.vpc",
    "ecs.DescribeServices": "aws.ecs_service",
    "eks.DescribeAddon": "aws.eks_addon",
    "eks.DescribeCluster": "aws.eks_cluster",
    "eks.DescribeFargateProfile": "aws.eks_fargate_profile",
    "eks.DescribeNodegroup": "aws.eks_node_group",
    "elasticache.DescribeCacheClusters": "aws.elasticache_cluster",
    "elasticache.DescribeReplicationGroups": "aws.elasticache_replication_group",
    "elbv2.DescribeLoadBalancers": "aws.load_balancer",
    "emr.DescribeCluster": "aws.emr_cluster",
    "kinesis.DescribeStream": "aws.kinesis_stream",
    "lambda.GetFunction": "aws.lambda_function",
    "lambda.GetFunctionConfiguration": "aws.lambda_function",
    "neptune.DescribeDBInstances": "aws.rds_instance",
    "rds.DescribeDBClusters": "aws.rds_cluster",
    "rds.DescribeDBInstances": "aws.rds_instance",
    "redshift.DescribeClusters": "aws.redshift_cluster",
    "sagemaker.DescribeEndpoint": "aws.sagemaker_endpoint",
}

# A waiter's name is the only record of what it waits for.
FOR_GONE = re.compile(r"(Deleted|DeleteComplete|NotExists|Terminated)$")
FOR_READY = re.compile(
    r"(Active(V2)?|Available|Running|Created|Ready|InService|Deployed|Succeeded|Successful"
    r"|Completed?|Ok|Exists|Stable|Updated|Enabled|Operational)$"
)

# Google describes each value in a sentence. These are the sentences that leave no doubt.
DESCRIBED = {
    "deleting": re.compile(r"\bis (currently )?being deleted\b"),
    "changing": re.compile(r"\bis (currently )?being (created|updated|provisioned|upgraded)\b"),
    "gone": re.compile(r"\bhas been deleted\.?$"),
    "ready": re.compile(r"\b(is ready (for use|to use|to be used)|is fully usable)\b"),
    "unusable": re.compile(r"\b(has failed|creation failed|is in an? (error|failed) state)\b"),
}


@dataclass(frozen=True)
class Case:
    """One state, with the other side's answer and ours."""

    source: str
    state: str
    theirs: str
    ours: str

    @property
    def agrees(self) -> bool:
        """Whether the two answers are the same."""
        return self.theirs == self.ours

    @property
    def false_success(self) -> bool:
        """Whether we end a wait as a success where they do not."""
        return self.ours in {"success", "ready", "gone"} and not self.agrees


@cache
def meaning(resource: str, state: str) -> str:
    """The state's phase, as far as decisions show it; failed and stopped are both "unusable"."""
    use, delete = (unstick.decide(resource, state, intent) for intent in ("use", "delete"))
    if use != "fail":
        return "ready" if use == "proceed" else "changing"
    if unstick.decide(resource, state, "update") == "fail" and delete == "fail":
        return "unknown"
    return {"wait": "deleting", "done": "gone"}.get(delete, "unusable")


def _outcome(waiter: str, resource: str, state: str) -> str:
    if FOR_GONE.search(waiter):
        return {"gone": "success", "deleting": "retry"}.get(meaning(resource, state), "failure")
    return {"ready": "success", "changing": "retry"}.get(meaning(resource, state), "failure")


def waiter_cases(*, tables: bool) -> Iterator[Case]:
    """Every state that a botocore waiter for "ready" or "gone" names."""
    for service in LOADER.list_available_services("waiters-2"):
        for name, waiter in LOADER.load_service_model(service, "waiters-2")["waiters"].items():
            if not (FOR_GONE.search(name) or FOR_READY.search(name)):
                continue
            resource = TABLES.get(f"{service}.{waiter['operation']}", "") if tables else ""
            for acceptor in waiter["acceptors"]:
                state, path = acceptor["expected"], acceptor.get("argument", "")
                if isinstance(state, str) and re.search("(?i)stat(e|us)", path):
                    ours = _outcome(name, resource, state)
                    yield Case(f"{service}.{name}", state, acceptor["state"], ours)


def google_schema(api: str) -> Any:
    """The schemas of one discovery document, such as `container.v1`."""
    path = files("googleapiclient") / "discovery_cache" / "documents" / f"{api}.json"
    return json.loads(path.read_text(encoding="utf-8")).get("schemas", {})


@cache
def _google_enums() -> list[tuple[str, dict[str, str]]]:
    documents = files("googleapiclient") / "discovery_cache" / "documents"
    apis = sorted(path.name.removesuffix(".json") for path in documents.iterdir())
    return [
        (f"{api}.{name}", dict(zip(field["enum"], field["enumDescriptions"], strict=True)))
        for api in apis
        if re.search(r"\.v\d+$", api)
        for name, schema in google_schema(api).items()
        for key, field in schema.get("properties", {}).items()
        if key in {"state", "status"} and "enumDescriptions" in field
    ]


def google_cases() -> Iterator[Case]:
    """Every state of a stable Google API whose description is unambiguous."""
    for source, values in _google_enums():
        for state, description in values.items():
            said = [phase for phase, pattern in DESCRIBED.items() if pattern.search(description)]
            if len(said) == 1:
                yield Case(source, state, said[0], meaning("gcp.*", state))


def _enums(cloud: str) -> Iterator[list[str]]:
    if cloud == "gcp":
        yield from (list(values) for _, values in _google_enums())
    elif cloud == "oci":
        for model in Path(str(files("oci"))).glob("*/models/*.py"):
            source = model.read_text(encoding="utf-8")
            yield re.findall(r'^    LIFECYCLE_STATE_\w+ = "(\w+)"', source, re.MULTILINE)
    else:
        for service in LOADER.list_available_services("service-2"):
            shapes = botocore.loaders.Loader().load_service_model(service, "service-2")["shapes"]
            for name, shape in shapes.items():
                if name.endswith(("State", "Status")):
                    yield shape.get("enum", [])


def coverage(cloud: str) -> Counter[str]:
    """What we make of each value of every enum that describes a resource's life."""
    return Counter(
        meaning(f"{cloud}.other", state)
        for values in _enums(cloud)
        if any(re.match("(?i)creat|delet|provision|terminat", state) for state in values)
        for state in values
        if not re.search("(?i)unspecified|unknown", state)
    )


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})"


def main() -> None:
    """Print the agreement, the coverage, and every disagreement."""
    comparisons = {
        "botocore's waiters, with tables": list(waiter_cases(tables=True)),
        "botocore's waiters, by name alone": list(waiter_cases(tables=False)),
        "Google's descriptions, by name alone": list(google_cases()),
    }
    for title, cases in comparisons.items():
        agreed = _share(sum(case.agrees for case in cases), len(cases))
        print(f"{title}: {agreed} agree; {sum(c.false_success for c in cases)} false successes")
        differences = [case for case in cases if not case.agrees]
        examples = {(c.state.upper(), c.theirs, c.ours): c.source for c in differences}
        counts = Counter((c.state.upper(), c.theirs, c.ours) for c in differences)
        for key, count in counts.most_common():
            print("  {:3} {}: theirs {}, ours {} ({})".format(count, *key, examples[key]))
    for cloud in ("aws", "gcp", "oci"):
        counts_by_phase = coverage(cloud)
        total = counts_by_phase.total()
        print(
            f"{cloud} enum values recognised: {_share(total - counts_by_phase['unknown'], total)}"
        )


if __name__ == "__main__":
    main()
