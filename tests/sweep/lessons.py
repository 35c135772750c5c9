"""Keeps what was learnt of each type, until the type, the clouds or the tools change."""

import hashlib
import pickle
from collections import defaultdict
from concurrent.futures import Executor
from pathlib import Path

from e2e.workspace import REPOSITORY
from sweep.catalog import ResourceType
from sweep.learn import Courses, learn

_FOLDER = REPOSITORY / "build/sweep-lessons"
_SOURCES = (
    "environment.yml",
    "requirements-dev.txt",
    "tests/clouds/**/*.py",
    "tests/sweep/**/*.py",
)


def recall(
    pool: Executor, types: list[ResourceType], engine: str, logs: Path
) -> dict[str, Courses]:
    sources = sorted(path for pattern in _SOURCES for path in REPOSITORY.glob(pattern))
    common = engine.encode() + b"".join(path.read_bytes() for path in sources)
    paths = {
        it.name: _FOLDER / hashlib.sha256(common + repr(it).encode()).hexdigest() for it in types
    }
    unknown: dict[str, list[ResourceType]] = defaultdict(list)
    for type in types:
        if not paths[type.name].exists():
            unknown[type.provider + "-held-out" * type.is_held_out].append(type)
    _FOLDER.mkdir(parents=True, exist_ok=True)
    futures = [pool.submit(learn, group, engine, logs / name) for name, group in unknown.items()]
    for future in sorted(futures, key=lambda it: it.exception() is not None):
        for name, courses in future.result().items():
            paths[name].write_bytes(pickle.dumps(courses))
    return {name: pickle.loads(path.read_bytes()) for name, path in paths.items()}
