"""Which cell of a matrix a verdict is counted in, where the verdict alone does not say."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from genevals.analysis.metrics import VERDICTS
from genevals.checks.records import CheckResult
from genevals.store import BASELINE, RunFolder

Figures = dict[str, Any]
Moves = tuple[tuple[str, str, str], ...]


def relation_cells(verdict: CheckResult, figures: Figures) -> tuple[tuple[str, str] | None, Moves]:
    """A variant's answers, and each check's status, before and after the change."""
    from genevals.analysis.relations import short_answer

    if verdict.status not in VERDICTS or not (details := verdict.details):
        return None, ()
    before, after = (short_answer(details, side) if "confusion" in figures else "" for side in ("original", "changed"))
    return (before, after), tuple((check, *move) for check, move in details.get("checks", {}).items())


def labelled_outputs(run: RunFolder) -> Iterator[dict[str, Any]]:
    """For each check and target with labels, the outputs that agreement is measured on, and if people pass them."""
    if not run.has_labels:
        return
    from genevals.analysis.calibration.sample import labelled_samples

    for key, (_, sample) in labelled_samples(run).items():
        rated = sample.rated
        yield {"check": key[0], "target": key[1], "outputs": [(*one.item.key, one.passed) for one in rated]}


def unpaired_cases(run: RunFolder, summary: Figures) -> dict[str, list[str]]:
    """For each matrix of changes that leaves out some scored cases, the cases that are in none of its cells."""
    changes = summary.get("comparison", {}).get("checks", {})
    if not (wanted := {key: change for key, change in changes.items() if change["confusion"] and change["unpaired"]}):
        return {}
    from genevals.analysis.comparison.measures import is_scored
    from genevals.analysis.comparison.pairs import Pair
    from genevals.analysis.comparison.snapshot import Snapshot
    from genevals.analysis.study import Study

    earlier, later, found = Snapshot.load(run.path / BASELINE), Snapshot.of(Study(run)), {}
    for key, change in wanted.items():
        pair = Pair(earlier, later, tuple(change["targets"]))
        check = pair.shared[change["check"]]
        before, _ = check.tables(check.metrics[0])
        paired = set(pair.new[is_scored(before)].tolist())
        found[key] = [case for place, case in enumerate(pair.after.cases) if place not in paired]
    return found
