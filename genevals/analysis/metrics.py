"""A check's observations become counts, metrics with intervals, and confusion tables."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from math import isnan
from typing import Any

from msgspec.structs import asdict

from genevals import stats
from genevals.analysis.columns import ERROR, FAIL, NO_CLASS, PASS, SKIP, Column, Observed
from genevals.checks import CHECKS, Measure
from genevals.checks.records import CheckInfo
from genevals.stats import Confusion, Estimate
from genevals.stats.estimate import Bounds
from genevals.stats.intervals import UNIT_RANGE

Metrics = dict[str, Estimate]

OTHER = "(other)"
"""The column of answers that name no known class."""
VERDICTS = ("fail", "pass")


def as_json(metrics: Mapping[str, Estimate]) -> dict[str, dict[str, Any]]:
    return {name: asdict(estimate) for name, estimate in metrics.items()}


def table_as_json(table: Confusion, positive: str | None = None) -> dict[str, Any]:
    return {"labels": list(table.labels), "counts": [list(row) for row in table.counts], "positive": positive}


def tally(observed: Observed) -> dict[str, int]:
    statuses = observed.columns["status"].values.tobytes()
    return {name: statuses.count(code) for name, code in _TALLIES}


_TALLIES = (("passed", PASS), ("failed", FAIL), ("errors", ERROR), ("skipped", SKIP))


def status_rate(observed: Observed, hit: int, among: Collection[int]) -> Estimate:
    column = observed.columns["status"]
    statuses = column.values.tobytes()
    if (units := observed.units(column)) is None:
        return stats.rate(statuses.count(hit), sum(map(statuses.count, among)))
    kept = [position for position, status in enumerate(statuses) if status in among]
    return stats.share([statuses[at] == hit for at in kept], None, [units[at] for at in kept])


def pass_rate(observed: Observed) -> Estimate:
    return status_rate(observed, PASS, (PASS, FAIL))


def sampled_rates(observed: Observed, ks: Collection[int]) -> Metrics:
    if not ks:
        return {}
    cases = list(observed.by_case())
    passed, samples = [case[1] for case in cases], [case[2] for case in cases]
    units = [observed.of.unit[case[0]] for case in cases]
    estimators = (("@", stats.pass_at_k), ("^", stats.pass_power_k))
    return {f"pass{sign}{k}": estimate(passed, samples, k, units) for sign, estimate in estimators for k in ks}


def describe_check(
    info: CheckInfo, observed: Observed, ks: Collection[int] = (), brief: bool = False
) -> dict[str, Any]:
    """`brief` leaves out all that needs resampling."""
    metrics: Metrics = {}
    tables: dict[str, Any] = {}
    judged = info.judged and not observed.unbounded
    scale = info.traits.scale if info.traits.scored == "always" else None
    if judged:
        metrics["pass_rate"] = pass_rate(observed)
        metrics |= sampled_rates(observed, ks)
    metrics["error_rate"] = status_rate(observed, ERROR, (PASS, FAIL, ERROR))
    if not info.traits.classifies and (info.traits.scored == "always" or "score" in observed.columns):
        scores = observed.columns.get("score", Column())
        metrics["mean"] = stats.mean(scores.values, observed.units(scores), scale)
    if not brief:
        metrics |= {name: _measured(info, measure, observed) for name, measure in info.traits.measures.items()}
        if "classes" in observed.columns:
            class_metrics, tables["confusion"] = _classified(info, observed)
            metrics |= class_metrics
        if "gold" in observed.columns:
            agreement = agreement_metrics(
                observed.columns["gold"], observed.units(observed.columns["gold"]), info, judged
            )
            metrics |= {info.agreement_name(name): estimate for name, estimate in agreement.items()}
            if judged:
                tables[info.agreement_name("confusion")] = agreement_table(observed.columns["gold"])
    return {**tally(observed), "metrics": as_json(allowing_for_clusters(metrics, observed, scale)), **tables}


def allowing_for_clusters(metrics: Metrics, observed: Observed, scale: Bounds | None = None) -> Metrics:
    """With a `cluster`, the metrics widened for a large one that a few may lack. `scale` is the score's range."""
    if not observed.of.clustered:
        return metrics
    scores = observed.columns.get("score", Column()).values
    seen = min(scores, default=0), max(scores, default=0)
    ranges = {"mean": scale or seen, "kappa": (-1, 1), "mcc": (-1, 1)}
    return {
        name: stats.of_clusters(estimate, ranges.get(name.removeprefix("gold_"), UNIT_RANGE))
        for name, estimate in metrics.items()
    }


def _measured(info: CheckInfo, measure: Measure, observed: Observed) -> Estimate:
    column = observed.columns.get(f"counts:{measure.counts}")
    if column is None:
        return Estimate.undefined("no case was scored")
    units = observed.units(column)
    if measure.formula == "corpus":
        kind, settings = CHECKS[info.kind], info.traits.settings
        return stats.bootstrap(column.values, column.width, lambda totals: kind.corpus(totals, settings), units)
    if measure.formula == "f1":
        return stats.f1_of_counts(column.values, units)
    hits, rest = column.part(0), column.part(2 if measure.formula == "recall" else 1)
    totals = rest if measure.formula == "share" else [hit + other for hit, other in zip(hits, rest, strict=True)]
    return stats.share(hits, totals, units)


def _classified(info: CheckInfo, observed: Observed) -> tuple[Metrics, dict[str, Any]]:
    column, positive = observed.columns["classes"], info.traits.positive
    labels = list(dict.fromkeys((*info.traits.labels, *sorted(observed.labels))))
    place = {number: labels.index(label) for label, number in observed.labels.items()} | {NO_CLASS: len(labels)}
    truth, predicted = ([place[number] for number in column.part(offset)] for offset in (0, 1))
    other = len(labels) if len(labels) in predicted else None
    labels += [] if other is None else [OTHER]
    units, positive_at = observed.units(column), labels.index(positive) if positive in labels else None
    metrics = stats.classification(truth, predicted, len(labels), positive_at, units, ignore=other)
    if positive_at is not None:
        metrics |= _ranked([label == positive_at for label in truth], column.part(2), units)
    table = Confusion.of(truth, predicted, range(len(labels)))
    return metrics, table_as_json(table, positive) | {"labels": labels}


def agreement_metrics(
    gold: Column, units: Sequence[int] | None, info: CheckInfo, judged: bool, weights: Sequence[float] | None = None
) -> Metrics:
    """The check against people, with `fail` as the positive class. `gold` is as in `Observed`."""
    people, check = ([int(fails) for fails in gold.part(offset)] for offset in (0, 1))
    metrics = stats.classification(people, check, 2, 1, units, weights) if judged else {}
    badness = [-score if info.higher_passes else score for score in gold.part(2)]
    return metrics | _ranked([fails == 1 for fails in people], badness, units, weights)


def agreement_table(gold: Column) -> dict[str, Any]:
    people, check = (["fail" if fails else "pass" for fails in gold.part(offset)] for offset in (0, 1))
    return table_as_json(Confusion.of(people, check, VERDICTS), "fail")


def _ranked(
    truth: Sequence[bool], scores: Sequence[float], units: Sequence[int] | None, weights: Sequence[float] | None = None
) -> Metrics:
    kept = [position for position, score in enumerate(scores) if not isnan(score)]
    if not kept:
        return {}
    return stats.ranking(
        [truth[at] for at in kept],
        [scores[at] for at in kept],
        units and [units[at] for at in kept],
        weights and [weights[at] for at in kept],
    )
