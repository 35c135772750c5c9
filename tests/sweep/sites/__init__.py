"""What the sweep must know of each cloud and its provider."""

from sweep.sites.aws import AwsSite
from sweep.sites.azure import AzureSite
from sweep.sites.base import Site
from sweep.sites.google import GoogleSite
from sweep.sites.kubernetes import KubernetesSite
from sweep.sites.oci import OciSite

SITES: dict[str, type[Site]] = {
    "aws": AwsSite,
    "azurerm": AzureSite,
    "google": GoogleSite,
    "kubernetes": KubernetesSite,
    "oci": OciSite,
}

__all__ = ["SITES", "Site"]
