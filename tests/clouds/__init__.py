"""Simulated clouds that real providers can talk to, each on a loopback port of its own."""

from clouds.aws import Aws
from clouds.azure import Azure
from clouds.backend import Backend
from clouds.faults import Fault
from clouds.google import Google
from clouds.kubernetes import Kubernetes
from clouds.messages import Request, Response
from clouds.oci import Oci
from clouds.rest import Rest
from clouds.server import Cloud

__all__ = [
    "Aws",
    "Azure",
    "Backend",
    "Cloud",
    "Fault",
    "Google",
    "Kubernetes",
    "Oci",
    "Request",
    "Response",
    "Rest",
]
