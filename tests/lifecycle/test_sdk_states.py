"""The tables against the SDKs that define the states."""

import inspect
import json
import re
import tomllib
from pathlib import Path

import botocore.session
import ionoscloud
import oci
import pytest

from lifecycle import agreement

ROOT = Path(__file__).parents[2]
TABLES = {
    table["name"]: table
    for path in (ROOT / "crates/unstick-core/data").glob("*/*.toml")
    for table in tomllib.loads(path.read_text()).get("resource", [])
}

AWS = {
    "acm_certificate": "acm CertificateStatus",
    "cloudformation_stack": "cloudformation StackStatus",
    "dynamodb_table": "dynamodb TableStatus",
    "ebs_volume": "ec2 VolumeState",
    "efs": "efs LifeCycleState",
    "eks_addon": "eks AddonStatus",
    "eks_cluster": "eks ClusterStatus",
    "eks_fargate_profile": "eks FargateProfileStatus",
    "eks_node_group": "eks NodegroupStatus",
    "emr_cluster": "emr ClusterState",
    "instance": "ec2 InstanceStateName",
    "kinesis_stream": "kinesis StreamStatus",
    "kms_key": "kms KeyState",
    "lambda_function": "lambda State",
    "load_balancer": "elbv2 LoadBalancerStateEnum",
    "msk_cluster": "kafka ClusterState",
    "nat_gateway": "ec2 NatGatewayState",
    "network_interface": "ec2 NetworkInterfaceStatus",
    "sagemaker_endpoint": "sagemaker EndpointStatus",
    "subnet": "ec2 SubnetState",
    "transit_gateway": "ec2 TransitGatewayState",
    "transit_gateway_attachment": "ec2 TransitGatewayAttachmentState",
    "vpc": "ec2 VpcState",
    "vpc_endpoint": "ec2 State",
}
GOOGLE = {
    "alloydb_instance": "alloydb.v1 Instance",
    "composer_environment": "composer.v1 Environment",
    "dataproc_cluster": "dataproc.v1 ClusterStatus",
    "disk": "compute.v1 Disk",
    "filestore_instance": "file.v1 Instance",
    "function": "cloudfunctions.v2 Function",
    "gke_cluster": "container.v1 Cluster",
    "gke_node_pool": "container.v1 NodePool",
    "instance": "compute.v1 Instance",
    "project": "cloudresourcemanager.v1 Project",
    "redis_instance": "redis.v1 Instance",
    "sql_instance": "sqladmin.v1 DatabaseInstance",
    "vpc_access_connector": "vpcaccess.v1 Connector",
}
OCI = {
    "compartment": "identity Compartment",
    "gateway": "core NatGateway",
    "instance": "core Instance",
    "instance_pool": "core InstancePool",
    "load_balancer": "load_balancer LoadBalancer",
    "network_rules": "core RouteTable",
    "oke_cluster": "container_engine Cluster",
    "oke_node_pool": "container_engine NodePool",
    "subnet": "core Subnet",
    "vault": "key_management Vault",
    "vcn": "core Vcn",
    "volume": "core Volume",
    "volume_attachment": "core VolumeAttachment",
}


def listed(name):
    return {state for group in TABLES[name]["states"] for state in group["names"]}


@pytest.mark.parametrize("name", AWS)
def test_aws_tables_list_exactly_botocores_states(name):
    service, shape = AWS[name].split()
    model = botocore.session.get_session().get_service_model(service)
    assert listed(f"aws.{name}") == set(model.shape_for(shape).enum)


@pytest.mark.parametrize("name", GOOGLE)
def test_google_tables_list_exactly_the_discovery_documents_states(name):
    api, schema = GOOGLE[name].split()
    field = TABLES[f"gcp.{name}"]["field"].split(".")[-1]
    enum = agreement.google_schema(api)[schema]["properties"][field]["enum"]
    assert listed(f"gcp.{name}") == set(enum)


@pytest.mark.parametrize("name", OCI)
def test_oci_tables_list_exactly_the_sdks_states(name):
    service, model = OCI[name].split()
    constants = vars(getattr(getattr(oci, service).models, model))
    states = {value for key, value in constants.items() if key.startswith("LIFECYCLE_STATE_")}
    assert listed(f"oci.{name}") == states


@pytest.mark.parametrize("name", ["k8s_cluster", "k8s_node_pool"])
def test_ionos_tables_list_exactly_the_sdks_states(name):
    setter = inspect.getsource(ionoscloud.DatacenterElementMetadata.state.fset)
    (allowed,) = re.findall(r"allowed_values = (\[.*?\])", setter)
    assert listed(f"ionos.{name}") == set(json.loads(allowed))


def test_decisions_agree_with_botocores_waiters():
    cases = list(agreement.waiter_cases(tables=True))
    assert len(cases) > 800
    assert sum(case.agrees for case in cases) / len(cases) > 0.93
    # Tasks that merely run, and an EMR cluster that is gone although it ended badly.
    risky = {case.source.split(".")[0] for case in cases if case.false_success}
    assert risky == {"dms", "emr", "omics"}


def test_names_agree_with_googles_descriptions():
    cases = list(agreement.google_cases())
    assert sum(case.agrees for case in cases) / len(cases) > 0.95
    assert [case for case in cases if case.false_success] == []


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    page = (ROOT / "docs/lifecycle.md").read_text()
    (pack,) = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    (tmp_path / "acme.toml").write_text(pack)
    monkeypatch.chdir(tmp_path)
    first, second = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(first + second, {})
