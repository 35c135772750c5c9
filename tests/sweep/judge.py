"""Gives a trial its verdict, from the cloud's books, the state and a plain plan."""

from dataclasses import dataclass
from typing import Any

from sweep.account import Account
from sweep.books import difference
from sweep.trial import Books, Trial, Verdict


@dataclass(frozen=True)
class Remains:
    """What a command left of one trial."""

    books: Books
    #: The instance in state.
    instance: dict[str, Any] | None
    #: What the next plan would do to it.
    planned: str | None
    #: The command ended while the cloud was still at work on it.
    is_unready: bool


def judge(
    trial: Trial, remains: Remains, account: Account, code: int, is_alone: bool
) -> tuple[Verdict | None, str]:
    """The verdict and what is amiss. No verdict means that other trials got in its way."""
    flaw = _flaw(trial, remains)
    if len(remains.books) > max(len(course.books[0]) for course in trial.courses.values()):
        return Verdict.DUPLICATE, flaw
    if code == 0:
        return (Verdict.FALSE_SUCCESS if flaw else Verdict.HEALED), flaw
    if account.is_culprit or is_alone:
        is_there = all(
            difference(remains.books, trial.courses[it].books) for it in ("given", "delete")
        )
        is_orphan = is_there and remains.instance is None and not account.is_reported
        return (Verdict.ORPHAN if is_orphan else Verdict.STOPPED), flaw
    return (None if flaw or account.is_open else Verdict.HEALED), flaw


def _flaw(trial: Trial, remains: Remains) -> str:
    if found := difference(remains.books, trial.courses[trial.op].books):
        return found
    if remains.is_unready:
        return "it was not ready yet"
    if trial.op == "delete":
        return "state still has it" if remains.instance else ""
    if remains.instance is None:
        return "state lacks it"
    if remains.instance.get("status") == "tainted":
        return "it is tainted"
    if trial.type.secret and not remains.instance["attributes"].get(trial.type.secret):
        return f"state lacks its {trial.type.secret}"
    return f"the next plan would {remains.planned}" if remains.planned else ""
