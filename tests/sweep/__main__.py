"""Fails each request of each resource type in turn, and prints how many faults were healed."""

import argparse
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from e2e.workspace import ENGINES, REPOSITORY
from sweep import catalog
from sweep.learn import trials_of
from sweep.lessons import recall
from sweep.sample import sample_trials, sample_types
from sweep.schedule import make_batches, run_batches
from sweep.table import details, healed_percent, table
from sweep.trial import VIOLATIONS, Verdict

_FAULTS = ("refused", "lost", "slow")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("sweep", description=__doc__)
    add = parser.add_argument
    add("--types", default="", metavar="REGEX", help="only the types whose names match")
    add("--ops", nargs="+", choices=catalog.OPS, default=catalog.OPS)
    add("--faults", nargs="+", choices=_FAULTS, default=_FAULTS)
    add("--requests", default="", metavar="REGEX", help="only the requests that match")
    add("--held-out", choices=("with", "without", "only"), default="with")
    add("--reveal", action="store_true", help="list the trials of held-out types too")
    add("--sample", type=int, metavar="SEED", help="a few types of each provider")
    add("--plain", action="store_true", help="run the engine without unstick")
    add("--engine", choices=ENGINES, default="terraform")
    add("--floor", type=float, default=0, metavar="PERCENT", help="fail if fewer are healed")
    add("--jobs", type=int, default=10, help="batches at a time; each mostly waits")
    add("--batch", type=int, default=150, help="trials in one apply")
    add("--list", action="store_true", help="learn and count the trials, but run none")
    add("-v", "--verbose", action="store_true", help="list each trial that is not healed")
    return parser.parse_args()


def choose_types(options: argparse.Namespace) -> list[catalog.ResourceType]:
    unwanted = {"with": None, "without": True, "only": False}[options.held_out]
    types = [it for it in catalog.load() if it.is_held_out is not unwanted]
    types = [it for it in types if re.search(options.types, it.name)]
    return types if options.sample is None else sample_types(types, options.sample)


def main() -> int:
    options = parse_arguments()
    types = choose_types(options)
    (REPOSITORY / "build/sweep").mkdir(parents=True, exist_ok=True)
    logs = Path(tempfile.mkdtemp(prefix="", dir=REPOSITORY / "build/sweep"))
    # Processes, since moto has one state for each.
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        courses = recall(pool, types, options.engine, logs / "no-fault")
        trials = [
            trial
            for type in types
            for trial in trials_of(type, courses[type.name])
            if trial.op in options.ops
            and trial.way.family in options.faults
            and re.search(options.requests, trial.step.signature)
        ]
        if options.sample is not None:
            trials = sample_trials(trials, types)
        print(f"{len(trials)} trials of {len(types)} types; logs are in {logs}", file=sys.stderr)
        if options.list:
            print(*(it for it in trials if options.reveal or not it.type.is_held_out), sep="\n")
            return 0
        batches = make_batches(trials, options.batch, options.engine, options.plain, logs)
        results = list(run_batches(pool, batches))
    print(
        *table(results),
        "",
        *details(results, options.verbose, options.reveal, options.plain),
        sep="\n",
    )
    # The plain engine's violations are a measurement.
    failures = (Verdict.NOT_RUN, *(() if options.plain else VIOLATIONS))
    has_failed = not results or any(it.verdict in failures for it in results)
    return int(has_failed or healed_percent(results) < options.floor)


if __name__ == "__main__":
    sys.exit(main())
