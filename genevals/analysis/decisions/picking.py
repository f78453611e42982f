"""The best of several targets or prompts, with a score that the picking has not flattered."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import asdict

from genevals import stats
from genevals.analysis.columns import SKIP, Observed
from genevals.analysis.comparison.measures import (
    ALL_CHECKS,
    PASS_RATE,
    Metric,
    Positions,
    Table,
    case_totals,
    cases_of,
    metrics_of,
)
from genevals.analysis.decisions.layout import Layout, figure, spread
from genevals.analysis.sections import Study
from genevals.checks import CHECKS
from genevals.checks.records import CheckInfo
from genevals.cross_validation import Validation

FEWEST_CASES = 10


class Contest(NamedTuple):
    """The targets' results on one check, and the figure that stands in that check's row of the summary."""

    metric: Metric
    sides: Mapping[str, Observed]
    check: CheckInfo | None = None


class Entry(NamedTuple):
    """One target's results, with a row for each case."""

    sums: Table
    scored: Table
    asked: Table
    """How many samples were not skipped. Those that were not scored, such as errors, count as the worst."""

    def on(self, chosen: Positions) -> Entry:
        return Entry(*(column[chosen] for column in self))


def findings(study: Study, layout: Layout) -> Iterator[dict[str, Any]]:
    contests = _contests(study, layout)
    best = {check: found for check, contest in contests.items() if (found := _pick(contest, layout))}
    if best:
        yield {"best": best, "notes": [_note(*next(iter(best.items())))]}


def _contests(study: Study, layout: Layout) -> dict[str, Contest]:
    targets = {name: study.observed[name] for name in layout.contenders}
    contests: dict[str, Contest] = {}
    for check, info in study.manifest.checks.items():
        sides = {name: target.checks[check] for name, target in targets.items() if check in target.checks}
        if len(sides) < 2 or not info.traits.reads_output:
            continue
        # A target with nothing but errors does not show which figures the check gives.
        fullest = max(sides.values(), key=lambda side: len(side.columns))
        shown = next((m for m in metrics_of(info, fullest) if m.formula in ("mean", "corpus")), None)
        if shown and shown.sign:
            contests[check] = Contest(shown, sides, info)
    judged = [contest for contest in contests.values() if contest.metric.name == PASS_RATE.name]
    # A target that fewer checks apply to would pass them all more easily.
    if len(judged) > 1 and len({frozenset(target.checks) for target in targets.values()}) == 1:
        overall = {name: target.overall for name, target in targets.items()}
        return {ALL_CHECKS: Contest(PASS_RATE, overall)} | contests
    return contests


def _entry(side: Observed, table: str, cases: Positions) -> Entry:
    statuses = side.columns["status"]
    index = np.asarray(side.of.index)[np.asarray(statuses.rows)]
    asked = index[(np.asarray(statuses.values) != SKIP) & np.isin(index, cases)]
    counts = np.bincount(np.searchsorted(cases, asked), minlength=len(cases))
    return Entry(*case_totals(side, table, cases), counts.astype(float))


def _pick(contest: Contest, layout: Layout) -> dict[str, Any] | None:
    """The contest's result, on the cases that the check applies to for every target."""
    names, first = list(contest.sides), next(iter(contest.sides.values()))
    cases, rows = cases_of(first)
    entries = [_entry(side, contest.metric.table, cases) for side in contest.sides.values()]
    common = np.flatnonzero(np.all([entry.asked for entry in entries], axis=0))
    entries, rows = [entry.on(common) for entry in entries], rows[common]
    if len(rows) < FEWEST_CASES or not any(entry.scored.any() for entry in entries):
        return None
    try:
        validation = layout.validation(first.of, rows.data)
    except ValueError:
        return None
    select = _by_corpus if contest.metric.formula == "corpus" else _by_mean
    selection = select(contest, entries, validation, np.asarray(first.of.unit)[rows])
    expected = selection.out_of_fold
    if first.of.clustered and contest.metric.bounds:
        expected = stats.of_clusters(expected, contest.metric.bounds)
    unscored = [int((entry.asked - entry.scored).sum()) for entry in entries]
    return {
        "metric": contest.metric.name,
        "target": names[selection.best],
        "tied": [names[at] for at in selection.tied],
        "in_sample": selection.in_sample,
        "out_of_fold": asdict(expected),
        "picks": [None if pick is None else names[pick] for pick in selection.picks],
        "by_fold": selection.by_fold,
        "sd": spread(selection.by_fold)["sd"],
        "candidates": dict(zip(names, selection.values, strict=True)),
        "unscored": {name: count for name, count in zip(names, unscored, strict=True) if count},
        "method": validation.method,
        "held_out": sum(len(fold.test) for fold in validation.folds) < len(rows),
    }


def _worst(metric: Metric, entries: Sequence[Entry]) -> float:
    """The bad end of the metric's range, or where that is unknown, of the targets' scores."""
    if metric.bounds:
        return metric.bounds[metric.sign < 0]
    scores = np.concatenate([entry.sums[entry.scored > 0, 0] / entry.scored[entry.scored > 0] for entry in entries])
    return float(scores.max() if metric.sign < 0 else scores.min())


def _by_mean(
    contest: Contest, entries: Sequence[Entry], validation: Validation, units: Positions
) -> stats.CandidateChoice:
    metric, worst = contest.metric, _worst(contest.metric, entries)
    scores = [(entry.sums[:, 0] + worst * (entry.asked - entry.scored)) / entry.asked for entry in entries]
    return stats.pick_best(
        [column.data for column in scores],
        validation.folds,
        units,
        metric.bounds,
        weights=[entry.asked.data for entry in entries],
        lowest=metric.sign < 0,
        seen=validation.seen,
    )


def _by_corpus(
    contest: Contest, entries: Sequence[Entry], validation: Validation, units: Positions
) -> stats.CandidateChoice:
    assert contest.check
    kind, settings = CHECKS[contest.check.kind], contest.check.traits.settings
    worst, width = _worst(contest.metric, entries), max(entry.sums.shape[1] for entry in entries)

    def score(totals: Sequence[float]) -> float:
        *counts, scored, asked = totals
        found = kind.corpus(counts, settings) if scored else None
        return worst if found is None else worst + (found - worst) * (scored / asked)

    # A target that was never scored has a single column of zeros.
    tables = [np.column_stack([np.broadcast_to(e.sums, (len(units), width)), e.scored, e.asked]) for e in entries]
    return stats.pick_best_counts(
        [table.ravel().data for table in tables],
        width + 2,
        score,
        validation.folds,
        units,
        lowest=contest.metric.sign < 0,
        seen=validation.seen,
    )


def _note(check: str, best: Mapping[str, Any]) -> str:
    tied, count = best["tied"], len(best["candidates"])
    score = f"{best['metric']} {best['in_sample']:.3f}"
    if len(tied) == count:
        sentences = [f"No target is best on {check}: each has {score}."]
    elif len(tied) > 1:
        sentences = [f"Tied for best of {count} on {check}: {', '.join(tied)}, each with {score}.", _outlook(best)]
    else:
        sentences = [f"Best of {count} on {check}: {best['target']}, with {score}.", _outlook(best)]
    if best["unscored"]:
        counts = ", ".join(f"{unscored:,} of {name}" for name, unscored in best["unscored"].items())
        sentences.append(f"Errors and outputs with no score count as the worst here: {counts}.")
    return " ".join(sentences)


def _outlook(best: Mapping[str, Any]) -> str:
    expected = figure(best["out_of_fold"])
    if best["held_out"]:
        return f"On the held-out cases, the pick gets {expected} ({best['method']})."
    if len(best["tied"]) > 1:
        return f"On new cases expect {expected}."
    return f"It wins {best['picks'].count(best['target'])} of {best['method']}; on new cases expect {expected}."
