"""Prints the results."""

from collections import Counter
from collections.abc import Iterator

from sweep.catalog import OPS
from sweep.trial import VIOLATIONS, Result, Verdict, Way


def healed_percent(results: list[Result]) -> float:
    counted = [it for it in results if not it.trial.is_left_out]
    return 100 * sum(it.verdict is Verdict.HEALED for it in counted) / max(len(counted), 1)


def table(results: list[Result]) -> Iterator[str]:
    rows: dict[str, list[Result]] = {}
    for provider in sorted({it.trial.type.provider for it in results}):
        rows[provider] = [it for it in results if it.trial.type.provider == provider]
    rows |= {op: [it for it in results if it.trial.op == op] for op in OPS}
    rows |= {way: [it for it in results if it.trial.way is way] for way in Way}
    rows["held-out types"] = [it for it in results if it.trial.type.is_held_out]
    rows["**all**"] = results
    yield _line("", "types", "trials", *Verdict, "healed, of those counted")
    yield _line("---", *["--:"] * (len(Verdict) + 3))
    for label, row in rows.items():
        if row:
            counts, types = Counter(it.verdict for it in row), {it.trial.type.name for it in row}
            figures = (counts[verdict] for verdict in Verdict)
            yield _line(label, len(types), len(row), *figures, f"{healed_percent(row):.1f}%")


def details(
    results: list[Result], is_verbose: bool, reveals: bool, is_plain: bool
) -> Iterator[str]:
    """A held-out type is named only for a violation by unstick."""
    for result in sorted(results, key=lambda it: (it.verdict, str(it.trial))):
        is_wanted = is_verbose or result.verdict in (Verdict.LEFT_OUT, Verdict.NOT_RUN)
        is_open = reveals or not result.trial.type.is_held_out
        is_shown = is_wanted and is_open and result.verdict is not Verdict.HEALED
        if is_shown or (result.verdict in VIOLATIONS and not is_plain):
            yield f"- **{result.verdict}**: {result.trial}"
            if is_verbose or result.verdict is not Verdict.LEFT_OUT:
                notes = {"found": result.finding, "said": result.outcome, "logs": result.where}
                yield from (f"  - {label}: {text}" for label, text in notes.items() if text)


def _line(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"
