"""Creates a GKE node pool exactly once, and waits through a stockout while it fills.

    python survive_gke_stockout.py projects/P/locations/L/clusters/C POOL

Stop it at any point and run it again: the checkpoint file takes it up where it was.
"""

import logging
import sys

from google.cloud import container_v1 as gke

import unstick

TOKEN_LABEL = "unstick-token"


def create_node_pool(client: gke.ClusterManagerClient, cluster: str, name: str) -> str:
    path = f"{cluster}/nodePools/{name}"

    def create(request: unstick.CreateRequest) -> str:
        # The label shows that the pool is ours, even if the answer to this call is lost.
        config = gke.NodeConfig(resource_labels={TOKEN_LABEL: request.token})
        pool = gke.NodePool(name=name, initial_node_count=1, config=config)
        client.create_node_pool(parent=cluster, node_pool=pool)
        return path

    def read(id: str) -> unstick.Observation:
        pool = client.get_node_pool(name=id, retry=None)
        return unstick.Observation(
            id=id,
            state=pool.status,
            message=" ".join([pool.status_message, *(each.message for each in pool.conditions)]),
            token=pool.config.resource_labels.get(TOKEN_LABEL),
        )

    return unstick.create(
        resource="gcp.gke_node_pool",
        create=create,
        read=read,
        find=lambda request: read(path),
        unique_name=True,
        name=path,
        checkpoint=f"{name}.checkpoint.json",
    ).id


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        print(create_node_pool(gke.ClusterManagerClient(transport="rest"), *sys.argv[1:]))
    except unstick.PartialCreate as error:
        sys.exit(f"{error}\nThe pool exists. Run this again to go on waiting.")
    except unstick.OperationError as error:
        sys.exit(str(error))
