"""The resource types of the sweep, which types/ holds as data."""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

OPS = ("create", "update", "delete")
_FOLDER = Path(__file__).parent / "types"


@dataclass(frozen=True)
class ResourceType:
    name: str
    is_held_out: bool
    #: The block's body. `@name` is the trial's name, and `@rev` is 1, or 2 for the update.
    hcl: str
    #: What must exist first. Each trial has its own, and each key is a placeholder too.
    given: dict[str, Any] = field(default_factory=dict)
    #: On AWS, the call that lists the type, and the calls that say more of each item.
    books: list[Any] = field(default_factory=list)
    details: list[Any] = field(default_factory=list)
    #: Elsewhere, what the cloud adds to the body of a create.
    fills: dict[str, Any] = field(default_factory=dict)
    #: On AWS and Kubernetes, the ops that the `timeouts` block takes.
    timeouts: list[str] = field(default_factory=list)
    #: The ops after which the provider waits for a state, where no operation shows that.
    waits: list[str] = field(default_factory=list)
    #: On AWS, what an answer says when the resource is ready, and what it says until then.
    unready: list[str] = field(default_factory=list)
    #: An attribute that only the answer to the create holds.
    secret: str = ""
    #: Its create has no unique name, token or tag to find it by.
    is_anonymous: bool = False
    #: Its provider sleeps too long for the sample.
    is_slow: bool = False

    @property
    def provider(self) -> str:
        return self.name.partition("_")[0]

    @property
    def ops(self) -> tuple[str, ...]:
        return OPS if "@rev" in self.hcl else ("create", "delete")


def load() -> list[ResourceType]:
    return [
        ResourceType(name, path.stem == "held-out", **table)
        for path in sorted(_FOLDER.glob("*.toml"))
        for name, table in tomllib.loads(path.read_text()).items()
    ]


def fill(text: str, values: Mapping[str, object]) -> str:
    """Replaces each `@key` that has a value."""
    return re.sub(r"@([A-Za-z]+)", lambda found: str(values.get(found[1], found[0])), text)


def fill_data(data: Any, values: Mapping[str, object]) -> Any:
    return json.loads(fill(json.dumps(data), values))
