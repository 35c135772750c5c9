"""Learns each type's requests, and what they leave, from a run with no fault."""

import shutil
from collections.abc import Iterator
from itertools import count, zip_longest
from pathlib import Path

from sweep.books import difference
from sweep.catalog import ResourceType
from sweep.injector import Subject
from sweep.owners import name_of
from sweep.sites import SITES
from sweep.stage import Stage, open_stage
from sweep.trial import Course, Trial, Way

type Courses = dict[str, Course]


def learn(types: list[ResourceType], engine: str, logs: Path) -> dict[str, Courses]:
    """By type, for types of one provider. Besides the ops, "given" has the books at the start."""
    numbers = count()
    # A pair for each op, since a delete after an update can take other requests.
    updated, deleted = (
        [[Subject(type, name_of(next(numbers))) for _ in range(2)] for type in types]
        for _ in range(2)
    )
    subjects = [subject for pair in updated + deleted for subject in pair]
    learnt: dict[str, Courses] = {type.name: {} for type in types}
    with open_stage(subjects, engine, logs, resends=False) as stage:

        def note(op: str, pairs: list[list[Subject]]) -> None:
            for first, second in pairs:
                if op in ("given", *first.type.ops):
                    learnt[first.type.name][op] = _course(stage, first, second)

        note("given", updated)
        stage.rehearse({subject.name: 1 for subject in subjects})
        note("create", updated)
        stage.rehearse({subject.name: 2 for pair in updated for subject in pair})
        note("update", updated)
        note("delete", deleted)
    problems = [f"{name}: {it}" for name, courses in learnt.items() for it in _blind_spots(courses)]
    assert not problems, problems
    if types[0].is_held_out:
        shutil.rmtree(logs)
    return learnt


def trials_of(type: ResourceType, courses: Courses) -> Iterator[Trial]:
    site = SITES[type.provider]
    for op in type.ops:
        steps = courses[op].steps
        for step, then in zip_longest(steps, steps[1:]):
            is_awaited = step.is_change and site.is_awaited(type, op, step, then)
            ways = [Way.REFUSED, Way.LOST, Way.UNREADY if is_awaited else Way.LATE]
            if step.is_change and site.resends:
                ways.append(Way.RESENT)
            yield from (Trial(type, op, step, way, courses) for way in ways)


def _course(stage: Stage, first: Subject, second: Subject) -> Course:
    steps = list(dict.fromkeys(step for step, _ in first.requests))
    times = [request.at for _, request in first.requests] or [0]
    return Course(steps, times[-1] - times[0], (stage.books(first), stage.books(second)))


def _blind_spots(courses: Courses) -> Iterator[str]:
    """A judge that cannot see an op would call anything healed."""
    for op in courses.keys() - {"given"}:
        before = "given" if op == "create" else "create"
        if not any(step.is_change for step in courses[op].steps):
            yield f"no request of the {op} was seen"
        if not difference(courses[before].books[0], courses[op].books):
            yield f"the books do not show the {op}"
