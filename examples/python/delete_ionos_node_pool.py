"""Deletes an IONOS node pool, which IONOS refuses to do unless the pool is ACTIVE.

IONOS_TOKEN=... python delete_ionos_node_pool.py CLUSTER_ID POOL_ID
"""

import logging
import os
import sys

import ionoscloud

import unstick


def delete_node_pool(cluster: str, pool: str) -> unstick.Outcome:
    configuration = ionoscloud.Configuration(
        host=os.environ.get("IONOS_API_URL"), token=os.environ["IONOS_TOKEN"]
    )
    api = ionoscloud.KubernetesApi(ionoscloud.ApiClient(configuration))
    return unstick.delete(
        pool,
        resource="ionos.k8s_node_pool",
        delete=lambda id: api.k8s_nodepools_delete(cluster, id),
        # IONOS's 404 needs no handling: unstick reads it as "absent".
        read=lambda id: api.k8s_nodepools_find_by_id(cluster, id).metadata.state,
    )


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        delete_node_pool(*sys.argv[1:])
    except unstick.OperationError as error:
        sys.exit(str(error))
