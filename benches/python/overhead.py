"""What unstick costs when nothing fails, beside tenacity and stamina, and how fast it starts.

python overhead.py NATIVE_UNSTICK_BINARY
"""

import asyncio
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import stamina
import tenacity

import unstick
from table import heading, row

CALLS = 5000
ROUNDS = 7
STARTS = 31
ERROR = "[VDC-14-1832] Operation cannot be executed until Nodepool state is ACTIVE."

DECORATORS: dict[str, Callable[[Any], Any]] = {
    "undecorated": lambda function: function,
    "unstick": unstick.retry(op="read"),
    "tenacity": tenacity.retry(stop=tenacity.stop_after_attempt(10)),
    "stamina": stamina.retry(on=ConnectionError),
}


def call_cost(decorate: Callable[[Any], Any]) -> float:
    function = decorate(lambda value: value)
    timer = timeit.Timer(lambda: function(1), timer=time.process_time)
    return min(timer.repeat(ROUNDS, CALLS)) / CALLS


async def await_cost(decorate: Callable[[Any], Any]) -> float:
    async def echo(value: int) -> int:
        return value

    function, rounds = decorate(echo), []
    for _ in range(ROUNDS):
        began = time.process_time()
        for _ in range(CALLS):
            await function(1)
        rounds.append(time.process_time() - began)
    return min(rounds) / CALLS


def first_use(statement: str) -> float:
    """Seconds that `statement` takes in a new interpreter."""
    program = f"from time import perf_counter as t; a = t(); {statement}; print(t() - a)"
    command = [sys.executable, "-c", program]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(STARTS))


def run_time(*command: str | Path) -> float:
    timer = timeit.Timer(lambda: subprocess.check_output(command))
    return statistics.median(timer.repeat(STARTS, 1))


def main(native: str) -> None:
    heading("successful call", "plain (µs)", "async (µs)")
    for name, decorate in DECORATORS.items():
        plain, awaited = call_cost(decorate), asyncio.run(await_cost(decorate))
        row(name, f"{plain * 1e6:.2f}", f"{awaited * 1e6:.2f}")

    starts = {
        "`import unstick` and the first `classify`": first_use(
            f"import unstick; unstick.classify(RuntimeError({ERROR!r}))"
        ),
        "`import unstick` and the first `retry`": first_use(
            "import unstick; unstick.retry(id, op='read')"
        ),
        "`import tenacity`": first_use("import tenacity"),
        "`import stamina`": first_use("import stamina"),
        "`unstick -V`, from the wheel": run_time(Path(sys.executable).with_name("unstick"), "-V"),
        "`unstick -V`, native": run_time(native, "-V"),
        "`python -c pass`": run_time(sys.executable, "-c", "pass"),
    }
    heading("start", "ms")
    for name, seconds in starts.items():
        row(name, f"{seconds * 1e3:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
