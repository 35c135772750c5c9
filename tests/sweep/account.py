"""What a command said of each trial. It tells whose fault an exit code is, and judges nothing."""

import re
from dataclasses import dataclass
from typing import Any

from e2e.processes import Result as Run
from sweep.injector import Subject
from sweep.owners import Owners

#: Outcomes that one trial can bring on all the others.
_HELD_BACK = (
    "another error stops the run",
    "the run ended before it was tried again",
    "the new plan failed",
    "the new plan departs",
)


@dataclass(frozen=True)
class Account:
    outcome: str
    #: It would have failed the command by itself.
    is_culprit: bool
    #: It was not given the chance to heal, or may not have been.
    is_open: bool
    #: The user was told that the cloud may have it.
    is_reported: bool


def account_of(subject: Subject, run: Run, report: dict[str, Any], owners: Owners) -> Account:
    address = re.escape(subject.address)
    has_import = bool(re.search(rf"\bimport\b.*{address}|\bto\s*=\s*{address}", run.output))
    has_error = f"with {subject.address}," in run.output
    if not report:
        began = re.search(rf"^{address}: \w+ing\.\.\.", run.output, re.MULTILINE)
        ended = re.search(rf"^{address}: \w+ complete", run.output, re.MULTILINE)
        failed = bool(began and not ended) or has_error
        return Account("it failed" if failed else "", failed, failed, has_import)
    entries = [
        entry
        for entry in report["faults"]
        if owners.find(entry["address"] or entry["subject"]) == subject.name
    ]
    if has_error and not entries:
        # An entry may have only a type, which does not tell the user which resource it is.
        entries = [entry for entry in report["faults"] if entry["subject"] == subject.type.name]
    unhealed = [entry for entry in entries if entry["status"] != "healed"]
    lines = [f"{entry['status']}: {entry['outcome']}" for entry in unhealed or entries]
    # A plan that departs from the approval stops every trial, with the same words for each.
    departures = [line for line in report["departures"] if subject.address in line]
    has_own_reason = any(not entry["outcome"].startswith(_HELD_BACK) for entry in unhealed)
    flagged = [entry["address"] for entry in unhealed if entry["status"] != "failed"]
    return Account(
        "; ".join(lines + departures),
        is_culprit=bool(departures) or has_own_reason,
        is_open=bool(unhealed or departures),
        is_reported=has_import or subject.address in flagged,
    )
