"""Runs many trials in one apply."""

import math
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from sweep.account import account_of
from sweep.injector import Subject
from sweep.judge import Remains, judge
from sweep.owners import name_of
from sweep.sites import SITES
from sweep.stage import open_stage
from sweep.trial import VIOLATIONS, Result, Trial, Verdict, Way

#: Seconds that a shortened timeout allows beyond what the op took with no fault.
SLACK = 15


@dataclass(frozen=True)
class Batch:
    trials: list[Trial]
    engine: str
    is_plain: bool
    logs: Path
    slack: int = SLACK


def run(batch: Batch) -> tuple[list[Result], list[Batch]]:
    """The verdicts, and new batches for the trials that have none yet."""
    results: list[Result] = []
    blocked: list[Trial] = []
    missed: list[Trial] = []
    for trial, result in _attempt(batch):
        if result is None:
            blocked.append(trial)
        elif result.verdict is Verdict.NOT_RUN and batch.slack == SLACK:
            # On a busy machine, a short timeout can pass before the request is sent.
            missed.append(trial)
        else:
            results.append(result)
    has_violation = not batch.is_plain and any(it.verdict in VIOLATIONS for it in results)
    if batch.trials[0].type.is_held_out and not has_violation:
        shutil.rmtree(batch.logs)
    # Halving finds a culprit that the command did not name.
    groups = [blocked[::2], blocked[1::2]] if len(blocked) == len(batch.trials) else [blocked]
    again = [replace(batch, trials=group) for group in groups]
    again.append(replace(batch, trials=missed, slack=2 * SLACK))
    logs = [batch.logs.with_name(batch.logs.name + letter) for letter in "abc"]
    return results, [replace(it, logs=to) for it, to in zip(again, logs, strict=False) if it.trials]


def _attempt(batch: Batch) -> list[tuple[Trial, Result | None]]:
    pairs = [(trial, _subject(trial, n, batch.slack)) for n, trial in enumerate(batch.trials)]
    subjects, resends = [subject for _, subject in pairs], needs_retries(batch.trials[0])
    with open_stage(subjects, batch.engine, batch.logs, resends) as stage:
        if existing := {it.name: 1 for trial, it in pairs if trial.op != "create"}:
            stage.set_up(existing)
        revisions = {"create": 1, "update": 2}
        stage.configure({it.name: revisions[t.op] for t, it in pairs if t.op in revisions})
        command, report = stage.apply(batch.is_plain)
        unready = {
            it.name for trial, it in pairs if trial.way is Way.UNREADY and it.seconds_left > 0
        }
        state, books = stage.state(), {it.name: stage.books(it) for it in subjects}
        planned = stage.unsettled()
    results: list[tuple[Trial, Result | None]] = []
    for trial, it in pairs:
        remains = Remains(
            books[it.name], state.get(it.address), planned.get(it.address), it.name in unready
        )
        account = account_of(it, command, report, stage.site.owners)
        verdict, finding = judge(trial, remains, account, command.code, len(pairs) == 1)
        if verdict and verdict not in VIOLATIONS:
            if it.struck is None:
                verdict, finding = Verdict.NOT_RUN, "the request never came"
            elif trial.is_left_out:
                verdict = Verdict.LEFT_OUT
        where = f"{it.name} in {batch.logs}"
        result = Result(trial, verdict, finding, account.outcome, where) if verdict else None
        results.append((trial, result))
    return results


def needs_retries(trial: Trial) -> bool:
    """Whether it needs a provider block other than that of most trials."""
    return trial.way is Way.RESENT and bool(SITES[trial.type.provider].no_retries)


def _subject(trial: Trial, number: int, slack: int) -> Subject:
    is_timed = SITES[trial.type.provider].timeouts(trial)
    timeout = math.ceil(trial.courses[trial.op].seconds) + slack if is_timed else 0
    return Subject(trial.type, name_of(number), trial, timeout)
