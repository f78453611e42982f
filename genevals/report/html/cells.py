"""Which cell of a matrix a verdict is counted in, where the verdict alone does not say."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from genevals.analysis.metrics import VERDICTS
from genevals.checks.records import CheckResult
from genevals.store import BASELINE, RunFolder
from genevals.store.summary import Summary

Moves = tuple[tuple[str, str, str], ...]


class LabelledOutputs(Struct):
    """The outputs that a check's agreement is measured on: each one's case and repeat, and whether people pass it."""

    check: str
    target: str
    outputs: list[tuple[str, int, bool]]


def relation_cells(verdict: CheckResult, has_matrix: bool) -> tuple[tuple[str, str] | None, Moves]:
    """A variant's answers, and each check's status, before and after the change."""
    from genevals.analysis.relations import short_answer

    if verdict.status not in VERDICTS or not (details := verdict.details):
        return None, ()
    before, after = (short_answer(details, side) if has_matrix else "" for side in ("original", "changed"))
    return (before, after), tuple((check, *move) for check, move in details.get("checks", {}).items())


def labelled_outputs(run: RunFolder) -> Iterator[LabelledOutputs]:
    if not run.has_labels:
        return
    from genevals.analysis.calibration.sample import labelled_samples

    for key, (_, sample) in labelled_samples(run).items():
        yield LabelledOutputs(*key, [(*one.item.key, one.passed) for one in sample.rated])


def unpaired_cases(run: RunFolder, summary: Summary) -> dict[str, list[str]]:
    """For each matrix of changes that leaves out some scored cases, the cases that are in none of its cells."""
    changes = summary.comparison.checks if summary.comparison else {}
    if not (wanted := {key: change for key, change in changes.items() if change.confusion and change.unpaired}):
        return {}
    from genevals.analysis.comparison.measures import is_scored
    from genevals.analysis.comparison.pairs import Pair
    from genevals.analysis.comparison.snapshot import Snapshot
    from genevals.analysis.study import Study

    earlier, later, found = Snapshot.load(run.path / BASELINE), Snapshot.of(Study(run)), {}
    for key, change in wanted.items():
        pair = Pair(earlier, later, change.targets)
        check = pair.shared[change.check]
        before, _ = check.tables(check.metrics[0])
        paired = set(pair.new[is_scored(before)].tolist())
        found[key] = [case for place, case in enumerate(pair.after.cases) if place not in paired]
    return found
