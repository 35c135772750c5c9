"""Sorts trials into batches, and runs those side by side."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from pathlib import Path

from sweep import batch
from sweep.batch import Batch
from sweep.trial import Result, Trial, Verdict


def make_batches(
    trials: list[Trial], size: int, engine: str, is_plain: bool, logs: Path
) -> list[Batch]:
    # unstick is wary of a delete in a plan that creates the same type, so those are kept apart.
    deleted = {trial.type.name for trial in trials if trial.op == "delete"}
    groups: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        words = {
            trial.type.provider: True,
            "held-out": trial.type.is_held_out,
            "create": trial.op == "create" and trial.type.name in deleted,
            "resent": batch.needs_retries(trial),
        }
        groups["-".join(word for word, applies in words.items() if applies)].append(trial)
    batches = []
    for name, group in groups.items():
        count = math.ceil(len(group) / size)
        batches += [
            Batch(group[n::count], engine, is_plain, logs / f"{name}-{n}") for n in range(count)
        ]
    return sorted(batches, key=lambda it: -len(it.trials))


def run_batches(pool: Executor, batches: list[Batch]) -> Iterator[Result]:
    running = {pool.submit(batch.run, it): it for it in batches}
    while running:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            done = running.pop(future)
            try:
                results, again = future.result()
            except Exception as error:
                finding, again = f"its batch broke: {str(error)[:200]!r}", []
                results = [
                    Result(it, Verdict.NOT_RUN, finding, "", str(done.logs)) for it in done.trials
                ]
            running |= {pool.submit(batch.run, it): it for it in again}
            left = sum(len(it.trials) for it in running.values())
            print(f"{done.logs.name}: {len(results)} judged, {left} to go", file=sys.stderr)
            yield from results
