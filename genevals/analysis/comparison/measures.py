"""A check's results as a few numbers for each case, and the metrics that can be compared on them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from genevals import stats
from genevals.analysis.columns import FAIL, PASS, Observed
from genevals.checks import CHECKS
from genevals.checks.records import CheckInfo
from genevals.stats import formulas
from genevals.stats.differences import Repeats
from genevals.stats.resampling import Statistic

Table = NDArray[np.float64]
"""A row for each case: the mean over its repeats, or NaN if none was scored."""
Positions = NDArray[np.intp]

ALL_CHECKS = "all checks"

_OF_THE_POSITIVE = ("precision", "recall", "f1", "false_positive_rate")


class Metric(Struct, frozen=True, omit_defaults=True):
    """One figure of a check, and how it comes from one of its tables."""

    name: str
    table: str
    formula: Literal["mean", "share", "precision", "recall", "f1", "false_positive_rate", "corpus"] = "mean"
    sign: Literal[-1, 0, 1] = 1
    """1 if higher is better, -1 if lower is, 0 if the suite does not say."""
    bounds: tuple[float, float] | None = (0.0, 1.0)
    deciding: bool = False
    """A change in it is a change in the check: it is the main metric, or a gate names it."""


PASS_RATE = Metric("pass_rate", "status", deciding=True)


def metrics_of(info: CheckInfo, observed: Observed) -> list[Metric]:
    """The main one comes first."""
    traits = info.traits
    needs = {need.metric: need for need in (info.gate.requirements if info.gate else ()) if need.role == "quality"}
    found: list[Metric] = []

    def add(name: str, table: str, formula: Any, sign: Any, bounds: tuple[float, float] | None = (0.0, 1.0)) -> None:
        if (need := needs.get(name)) and (name != "pass_rate" or need.min is None):
            sign = (need.min is not None) - (need.max is not None)
        # Time, cost and length drift from run to run as a whole, which pairing cannot tell from a change.
        deciding = bool(sign and (need or not found)) and not (name == "mean" and traits.unit)
        found.append(Metric(name, table, formula, sign, bounds, deciding))

    if info.judged and not observed.unbounded:
        add("pass_rate", "status", "mean", 1)
    for name, measure in traits.measures.items():
        if measure.formula == "corpus":
            add(name, f"counts:{measure.counts}", "corpus", _score_sign(info))
    if not traits.classifies and (traits.scored == "always" or "score" in observed.columns):
        add("mean", "score", "mean", _score_sign(info), traits.scale if traits.scored == "always" else None)
    for name, measure in traits.measures.items():
        if measure.formula != "corpus":
            add(name, f"counts:{measure.counts}", measure.formula, -1 if measure.lower_is_better else 1)
    for name in _OF_THE_POSITIVE if traits.classifies and traits.positive is not None else ():
        add(name, "classes", name, -1 if name == "false_positive_rate" else 1)
    return found


def _score_sign(info: CheckInfo) -> int:
    if info.min is not None and info.max is not None:
        return 0
    if info.traits.unit and not info.judged:
        return -1 if info.kind in ("latency", "cost") else 0
    return 1 if info.higher_passes else -1


def case_table(observed: Observed, name: str, cases: Positions, positive: str | None = None) -> Table:
    """One of the columns, for the cases with these indexes, which rise. `classes` becomes tp, fp, fn and tn."""
    sums, counts = case_totals(observed, name, cases, positive)
    return np.asarray(sums / np.where(counts, counts, np.nan)[:, None])


def case_totals(observed: Observed, name: str, cases: Positions, positive: str | None = None) -> tuple[Table, Table]:
    """For each case, the column's sums over its scored samples, and how many those are."""
    if not (column := observed.columns.get(name)):
        return np.zeros((len(cases), 1)), np.zeros(len(cases))
    index = np.asarray(observed.of.index)[np.asarray(column.rows)]
    values, kept = np.asarray(column.values).reshape(-1, column.width), np.isin(index, cases)
    if name == "status":
        values, kept = values == PASS, kept & (values[:, 0] <= FAIL)
    elif name == "classes":
        true, flagged = (values[:, :2] == observed.labels.get(positive or "", np.nan)).T
        values = np.column_stack([true & flagged, ~true & flagged, true & ~flagged, ~true & ~flagged])
    place = np.searchsorted(cases, index[kept])
    sums = np.column_stack([np.bincount(place, part[kept], len(cases)) for part in values.T])
    return sums.astype(float), np.bincount(place, minlength=len(cases)).astype(float)


def cases_of(observed: Observed) -> tuple[Positions, Positions]:
    """The indexes of a target's cases, and a row of its results for each."""
    cases, rows = np.unique(np.asarray(observed.of.index, np.intp), return_index=True)
    return cases, rows


def is_scored(table: Table) -> NDArray[np.bool_]:
    return np.asarray(~np.isnan(table[:, 0]))


class Change(Struct, frozen=True):
    """A metric on the cases that both sides scored."""

    metric: Metric
    before: float | None
    after: float | None
    difference: stats.Difference
    losses: Callable[[], float] = lambda: 0.0
    """What the cases that got worse cost the metric, with no credit for those that got better. Found on demand."""
    unscored_share: float = 0
    """How much of the earlier figure rests on cases that are no longer scored."""


def change(
    metric: Metric,
    before: Table,
    after: Table,
    units: Positions,
    kind: str,
    settings: Mapping[str, Any],
    repeats: Repeats = (1, 1),
) -> Change:
    """`kind` and `settings` are the check's, for a corpus score."""
    both = is_scored(before) & is_scored(after)
    if not both.any():
        return Change(metric, None, None, stats.paired([], []))
    sample = _Sample(before[both], after[both], units[both], repeats)
    weights = is_scored(before).astype(float)
    if metric.formula == "mean":
        found = sample.of_means(metric)
    elif metric.formula == "corpus":
        found = sample.of_totals(metric, lambda totals: CHECKS[kind].corpus(totals, settings))
    else:
        found = sample.of_ratio(metric)
        weights = np.nan_to_num(_as_ratio(metric, before)[:, 1])
    return replace(found, unscored_share=float(weights[~both].sum() / (weights.sum() or 1)))


def _as_ratio(metric: Metric, counts: Table) -> Table:
    """Only the numerator and denominator, so that a change in another count is not taken as evidence."""
    if metric.formula == "share":
        return counts[:, :2]
    return np.column_stack(getattr(formulas, metric.formula)(*(*counts.T, 0)[:4]))


class _Sample(NamedTuple):
    """The rows of the cases that both sides scored."""

    before: Table
    after: Table
    units: Positions
    repeats: Repeats

    @property
    def clusters(self) -> Positions | None:
        return None if len(np.unique(self.units)) == len(self.units) else self.units

    def of_means(self, metric: Metric) -> Change:
        old, new = self.before[:, 0].ravel(), self.after[:, 0].ravel()
        difference = stats.paired(old.data, new.data, self.clusters, metric.bounds, self.repeats)

        def losses() -> float:
            return float(np.maximum(metric.sign * (old - new), 0).mean())

        return Change(metric, float(old.mean()), float(new.mean()), difference, losses)

    def of_ratio(self, metric: Metric) -> Change:
        before, after = _as_ratio(metric, self.before), _as_ratio(metric, self.after)
        trials = before[:, 1] == 1
        if trials.any() and (before[:, 1] == trials).all() and (after[:, 1] == trials).all():
            # A classifier's recall, say.
            return _Sample(before[trials], after[trials], self.units[trials], self.repeats).of_means(metric)
        ratios = self._replace(before=before, after=after)
        return ratios.of_totals(metric, lambda totals: formulas.divide((totals[0], totals[1])))

    def of_totals(self, metric: Metric, statistic: Statistic) -> Change:
        totals = self.before.sum(axis=0)
        old, new = statistic(totals.tolist()), statistic(self.after.sum(axis=0).tolist())
        rows = self.before.ravel().data, self.after.ravel().data
        difference = stats.paired_counts(*rows, len(totals), statistic, self.clusters, repeats=self.repeats)

        def losses() -> float:
            """Each changed case is put alone among the earlier ones."""
            moves = self.after - self.before
            alone = (statistic((totals + move).tolist()) for move in moves[moves.any(axis=1)])
            return sum(max(metric.sign * ((old or 0) - (value or 0)), 0) for value in alone)

        return Change(metric, old, new, difference, losses)
