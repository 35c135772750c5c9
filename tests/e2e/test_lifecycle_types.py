"""The lifecycle tables' Terraform types and attributes against the real providers."""

import json
import tomllib

import pytest

from e2e.workspace import REPOSITORY

PROVIDERS = ("aws", "google", "kubernetes")


def has(kind, path):
    """Whether a cty type, as JSON, has the dotted path."""
    for step in path.split("."):
        kind = kind[1] if step.isdigit() else kind[1].get(step)
        if kind is None:
            return False
    return True


@pytest.mark.parametrize("engine", ["tofu"])
def test_every_type_and_attribute_exists(workspace):
    ws = workspace(hcl="\n".join(f'provider "{name}" {{}}' for name in PROVIDERS))
    schemas = json.loads(ws.plain("providers", "schema", "-json").expect().stdout)
    types = {
        name: ["object", {key: it.get("type") for key, it in schema["block"]["attributes"].items()}]
        for provider in schemas["provider_schemas"].values()
        for name, schema in provider["resource_schemas"].items()
    }
    checked = 0
    for path in (REPOSITORY / "crates/unstick-core/data").glob("*/*.toml"):
        for table in tomllib.loads(path.read_text()).get("resource", []):
            listed = table.get("terraform", [])
            names = [n for n in listed if n.startswith(PROVIDERS) and "*" not in n]
            paths = [flag for group in table["states"] for flag in group.get("when", {})]
            paths += [table["attribute"]] if "attribute" in table else []
            assert set(names) <= types.keys(), table["name"]
            assert all(has(types[names[0]], p) for p in paths if names), table["name"]
            checked += len(names)
    assert checked > 60
