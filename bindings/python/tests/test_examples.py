"""The five failures, through the examples and the real SDKs, against simulated clouds."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from google.auth.credentials import AnonymousCredentials
from google.cloud import compute_v1, container_v1

import unstick
from clouds import Aws, Cloud, Google, Response
from clouds.ionos import Ionos

EXAMPLES = Path(__file__).parents[3] / "examples/python"
CLUSTER = "projects/demo/locations/us-central1/clusters/main"
TEMPLATE = "global/instanceTemplates/fixed"

pytestmark = pytest.mark.usefixtures("clock")


def example(name, function):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))[function]


@pytest.fixture
def ionos(environment):
    with Ionos() as cloud:
        yield environment(cloud)


@pytest.fixture
def google(environment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Google() as cloud:
        yield environment(cloud)


@pytest.fixture
def aws(environment):
    with Aws() as cloud:
        yield environment(cloud)


def google_client(kind, endpoint):
    options = {"api_endpoint": endpoint}
    return kind(transport="rest", credentials=AnonymousCredentials(), client_options=options)


class TestBusyDelete:
    def delete(self):
        return example("delete_ionos_node_pool", "delete_node_pool")("main", "pool")

    def test_a_deploying_pool_is_deleted_once_it_is_active(self, ionos):
        ionos.add_pool("pool", *["DEPLOYING"] * 5, "ACTIVE")
        assert self.delete().attempts == 1
        assert not ionos.pools

    def test_a_refusal_that_the_read_did_not_foresee_is_healed(self, ionos):
        ionos.add_pool("pool")
        busy = "[VDC-14-1832] Operation cannot be executed until Nodepool state is ACTIVE."
        ionos.refuse("DELETE", "", 422, busy, times=2)
        assert self.delete().attempts == 3
        assert ionos.deleted == ["pool"]

    def test_a_failed_pool_is_tried_a_few_times_and_not_waited_for(self, ionos, clock):
        ionos.add_pool("pool", "FAILED")
        with pytest.raises(unstick.OperationError, match="FAILED") as caught:
            self.delete()
        assert caught.value.outcome.stop == "state"
        assert caught.value.__cause__.status == 422
        assert len(ionos.requests("DELETE")) == 3
        assert clock.now < 30

    def test_as_a_program(self, ionos):
        ionos.add_pool("pool")
        ionos.after_delete = [None]
        command = [sys.executable, EXAMPLES / "delete_ionos_node_pool.py", "main", "pool"]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        assert result.stderr == "delete ionos.k8s_node_pool pool: gone\n"


class TestPartialCreate:
    def create(self, google):
        client = google_client(container_v1.ClusterManagerClient, f"{google.url}/container")
        return example("survive_gke_stockout", "create_node_pool")(client, CLUSTER, "gpu")

    def test_it_waits_for_the_pool_to_fill(self, google):
        google.gke.stockout("gpu")
        google.after("GET", "/gpu$", lambda _: google.gke.fill("gpu"), skip=6)
        assert self.create(google) == f"{CLUSTER}/nodePools/gpu"
        assert google.gke.pools["gpu"].status == "RUNNING"
        assert google.gke.created == ["gpu"]

    def test_a_pool_that_stays_empty_is_reported_and_taken_up_later(self, google):
        google.gke.stockout("gpu")
        with pytest.raises(unstick.PartialCreate) as caught:
            self.create(google)
        assert caught.value.outcome.id == f"{CLUSTER}/nodePools/gpu"
        assert caught.value.outcome.pending == ["us-central1-b"]
        google.gke.fill("gpu")
        assert self.create(google) == caught.value.outcome.id
        assert len(google.requests("POST")) == 1

    @pytest.mark.parametrize("how", ["504", "drop"])
    def test_a_lost_answer_makes_no_second_pool(self, google, how):
        google.lose("POST", "nodePools", how)
        self.create(google)
        assert len(google.requests("POST")) == 1

    def test_a_strangers_pool_is_not_adopted(self, google):
        google.gke.add_pool("gpu")
        with pytest.raises(unstick.OperationError) as caught:
            self.create(google)
        outcome = caught.value.outcome
        assert (outcome.stop, outcome.id) == ("not_ours", None)
        assert outcome.existing == f"{CLUSTER}/nodePools/gpu"


class TestUnhealthyUpdate:
    def update(self, google, *, heals):
        client = google_client(compute_v1.InstanceGroupManagersClient, google.url)
        group = {"name": "web", "versions": [{"instance_template": "global/instanceTemplates/bad"}]}
        client.insert_unary(project="demo", zone="z", instance_group_manager_resource=group)
        google.compute.destabilise("web", heals_on_patch=heals)
        return example("update_instance_group", "set_template")(
            client, "demo", "z", "web", TEMPLATE
        )

    def test_the_update_is_sent_without_waiting_for_health(self, google, clock):
        assert self.update(google, heals=True).state == "STABLE"
        assert google.compute.groups["web"].template == "fixed"
        assert clock.sleeps == []

    def test_a_throttled_update_is_sent_again(self, google):
        google.refuse("PATCH", "", 429, "Rate Limit Exceeded", times=1)
        assert self.update(google, heals=True).attempts == 2

    def test_a_group_that_stays_unhealthy_is_no_success(self, google):
        with pytest.raises(unstick.Unverified, match="UNSTABLE"):
            self.update(google, heals=False)
        assert len(google.requests("PATCH")) == 1


class TestBlockedDestroy:
    def blocked_subnet(self, aws, tag):
        vpc = aws.ec2("CreateVpc", CidrBlock="10.0.0.0/16").findtext(".//{*}vpcId")
        reply = aws.ec2("CreateSubnet", VpcId=vpc, CidrBlock="10.0.1.0/24")
        subnet = reply.findtext(".//{*}subnetId")
        node = aws.launch_instance(subnet)
        aws.ec2("CreateTags", **{"ResourceId.1": node, "Tag.1.Key": tag, "Tag.1.Value": "1"})
        return subnet, node

    def test_the_autoscalers_nodes_are_drained(self, aws):
        subnet, _ = self.blocked_subnet(aws, "autoscaled")
        example("drain_and_delete_subnet", "delete_subnet")(subnet, "autoscaled")
        assert aws.subnets() == aws.instances() == []

    def test_a_blocker_that_the_drain_leaves_is_named(self, aws):
        subnet, node = self.blocked_subnet(aws, "database")
        with pytest.raises(unstick.OperationError, match=node) as caught:
            example("drain_and_delete_subnet", "delete_subnet")(subnet, "autoscaled")
        assert caught.value.outcome.stop == "blocked"
        assert aws.instances() == [node]


def test_a_stale_kubernetes_token_is_refreshed(clock):
    from kubernetes import client

    def serve(request):
        if request.headers["Authorization"] == "Bearer fresh":
            return Response(200, {"kind": "Status", "status": "Success"})
        failure = {"kind": "Status", "status": "Failure", "code": 401}
        return Response(401, failure | {"message": "Unauthorized", "reason": "Unauthorized"})

    with Cloud() as cluster:
        cluster.route("DELETE", ".*", serve)
        api = client.ApiClient(client.Configuration(host=cluster.url))
        api.set_default_header("Authorization", "Bearer stale")
        delete = unstick.retry(
            client.CoreV1Api(api).delete_namespaced_config_map,
            op="delete",
            refresh_credentials=lambda: api.set_default_header("Authorization", "Bearer fresh"),
        )
        delete("aws-auth", "kube-system")
        assert [request.status for request in cluster.log] == [401, 200]
    assert clock.sleeps == []
