"""A trial is one resource, one op and one fault."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sweep.catalog import ResourceType

#: What the cloud holds for one trial.
type Books = list[Any]


class Way(StrEnum):
    """How a request fails. The first word is the fault's family."""

    REFUSED = "refused"
    LOST = "lost"
    RESENT = "lost and resent"
    LATE = "slow to answer"
    UNREADY = "slow to be ready"

    @property
    def family(self) -> str:
        return self.partition(" ")[0]


@dataclass(frozen=True)
class Step:
    """A request. Its repeats before the next change, such as polls, are the same step."""

    signature: str
    is_change: bool
    changes_before: int

    def __str__(self) -> str:
        return f"{self.signature} (changes before it: {self.changes_before})"


@dataclass(frozen=True)
class Course:
    """How an op goes with no fault."""

    steps: list[Step]
    seconds: float
    #: What two such runs left. Where they differ, the cloud chooses freely.
    books: tuple[Books, Books]


@dataclass(frozen=True)
class Trial:
    type: ResourceType
    op: str
    step: Step
    way: Way
    #: For each of the type's ops.
    courses: dict[str, Course]

    @property
    def is_left_out(self) -> bool:
        is_the_create = self.op == "create" and self.step.is_change and not self.step.changes_before
        return self.type.is_anonymous and is_the_create and self.way.family == "lost"

    def __str__(self) -> str:
        return f"{self.type.name} {self.op}, {self.step}, {self.way}"


class Verdict(StrEnum):
    HEALED = "healed"
    STOPPED = "stopped"
    LEFT_OUT = "left out"
    #: The request never came, or the batch could not be set up, so there was no trial.
    NOT_RUN = "not run"
    DUPLICATE = "duplicate"
    ORPHAN = "unreported orphan"
    FALSE_SUCCESS = "false success"


VIOLATIONS = (Verdict.DUPLICATE, Verdict.ORPHAN, Verdict.FALSE_SUCCESS)


@dataclass(frozen=True)
class Result:
    trial: Trial
    verdict: Verdict
    #: What the judge found amiss, and what the command said.
    finding: str = ""
    outcome: str = ""
    #: The trial's name and its batch's logs.
    where: str = ""
