"""A seeded part of the sweep, small enough to run with every test."""

from random import Random

from sweep.batch import needs_retries
from sweep.catalog import ResourceType
from sweep.sites import SITES
from sweep.trial import Trial

_TYPES_OF_EACH_PROVIDER = 3


def sample_types(types: list[ResourceType], seed: int) -> list[ResourceType]:
    quick = [it for it in types if not it.is_slow and not it.is_held_out]
    Random(seed).shuffle(quick)
    groups = ([it for it in quick if it.provider == provider] for provider in SITES)
    return [it for group in groups for it in group[:_TYPES_OF_EACH_PROVIDER]]


def sample_trials(trials: list[Trial], types: list[ResourceType]) -> list[Trial]:
    """One op of each type and one provider block, so that each provider needs one batch."""
    ops = {type.name: type.ops[n % len(type.ops)] for n, type in enumerate(types)}
    return [it for it in trials if it.op == ops[it.type.name] and not needs_retries(it)]
