"""Compares what the cloud holds with what a run with no fault left."""

import json
import re
from typing import Any

from sweep.owners import anonymise
from sweep.trial import Books

# Times may be the same in two runs by chance, and counters go up with every resend.
_DATE = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:|^1\d{9}(\d{3}|\.\d+)?$")
_COUNTERS = ("resourceVersion", "generation", "observedGeneration", "Version", "revisionId")


def difference(books: Books, models: tuple[Books, Books]) -> str:
    """The first value that is not as both models have it, or nothing."""
    if len(books) != len(models[0]):
        return f"the cloud has {len(books)} objects, not {len(models[0])}"
    found, first, second = (_leaves(it) for it in (books, *models))
    for path in sorted(found.keys() | first.keys()):
        expected, value = first.get(path), found.get(path)
        is_free = expected != second.get(path) and value is not None
        if value != expected and not is_free:
            return f"the cloud has {path} = {value}, not {expected}"
    return ""


def _leaves(value: Any, path: str = "") -> dict[str, str]:
    """Scalars by path, without the trial's own name and ids. Lists have no order."""
    if isinstance(value, dict):
        parts = [(anonymise(key), it) for key, it in value.items() if key not in _COUNTERS]
    elif isinstance(value, list):
        ordered = sorted(value, key=lambda it: json.dumps(_leaves(it), sort_keys=True))
        parts = [(str(index), it) for index, it in enumerate(ordered)]
    elif value is None:
        return {}
    else:
        return {path: "TIME" if _DATE.search(str(value)) else anonymise(str(value))}
    return {at: leaf for key, it in parts for at, leaf in _leaves(it, f"{path}/{key}").items()}
