"""A resource's values on their way between the host, the provider's methods and the core."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pulumi
from pulumi.runtime.rpc import UNKNOWN

from .. import _callbacks

Props = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Observation(_callbacks.Observation):
    """An `unstick.Observation` that also gives the resource's outputs.

    Where `values` maps the names of inputs to their present values, it stands in for `matches`,
    and shows drift to `pulumi refresh`.
    """

    outputs: Mapping[str, object] = field(default_factory=dict, repr=False)


def inputs(props: Props) -> Props:
    """The host's properties as JSON values. What a preview does not know equals no real value."""
    plain: Props = json.loads(json.dumps(props, default=lambda _: UNKNOWN))
    return plain


def outputs(values: Mapping[str, object]) -> Props:
    """`values` in a form that the host can send. A failure to send them would lose the id too."""
    text = json.dumps(dict(values), default=str)
    plain: Props = json.loads(text, parse_constant=str, parse_int=_exact)
    return plain


def _exact(digits: str) -> int | str:
    """State holds numbers as floats, which would round a long id."""
    return int(digits) if abs(int(digits)) <= 2**53 else digits


def is_opaque(value: object) -> bool:
    """Whether it holds an asset or archive, of which the host drops the hash."""
    if isinstance(value, (dict, list)):
        return any(map(is_opaque, value.values() if isinstance(value, dict) else value))
    return isinstance(value, (pulumi.Asset, pulumi.Archive))
