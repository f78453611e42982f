"""A check's agreement with a sample of labels, the rate that people would give, and whether the check is fit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from genevals import stats
from genevals.analysis.calibration.sample import Rated, Sample
from genevals.analysis.columns import Column
from genevals.analysis.metrics import VERDICTS, Metrics, agreement_metrics, table_as_json
from genevals.checks.records import CheckInfo
from genevals.stats import Confusion, Estimate, formulas
from genevals.stats.correction import Design, carried_rate, corrected_rate

Fit = Literal["fit", "unfit", "too_few"]

FIT_KAPPA = 0.6
"""The kappa that makes a check fit, unless its gate names another."""
MOST_MORE_LABELS = 2000
NOT_RANDOM = "the labels are not known to be a random sample: draw one with `genevals label`, or set `sampling: random`"


def _margins(tp: Any, fp: Any, fn: Any, tn: Any) -> formulas.Margins:
    return formulas.Margins((tp, tn), (tp + fn, fp + tn), (tp + fp, fn + tn))


def kappa_of_cells(tp: Any, fp: Any, fn: Any, tn: Any) -> formulas.Ratio:
    return _margins(tp, fp, fn, tn).kappa()


_BY_DESIGN: dict[str, tuple[formulas.Formula, tuple[int, int, int, int]]] = {
    "accuracy": (lambda tp, fp, fn, tn: (tp + tn, 1), (1, -1, -1, 1)),
    "precision": (formulas.precision, (1, -1, 0, 0)),
    "recall": (formulas.recall, (1, -1, -1, 1)),
    "f1": (formulas.f1, (1, -1, -1, 1)),
    "specificity": (formulas.specificity, (1, -1, -1, 1)),
    "false_positive_rate": (formulas.false_positive_rate, (-1, 1, 1, -1)),
    "kappa": (kappa_of_cells, (1, -1, -1, 1)),
    "mcc": (lambda *cells: _margins(*cells).mcc(), (1, -1, -1, 1)),
}


def agreement(sample: Sample, info: CheckInfo) -> Metrics:
    """Under their plain names."""
    column = Column(3)
    for row, one in enumerate(sample.rated):
        column.add(row, (not one.passed, not one.item.passed, math.nan if one.item.score is None else one.item.score))
    metrics = agreement_metrics(column, sample.units, info, info.judged, sample.weights)
    if sample.design and sample.sampling == "drawn" and info.judged:
        # Weights alone do not know that one mistake more, in a thinly drawn stratum, would count for many.
        for name, (formula, favoured) in _BY_DESIGN.items():
            if metrics[name].low is not None:
                metrics[name] = sample.design.estimate(formula, favoured, "")
    return metrics


def confusion(sample: Sample) -> dict[str, Any]:
    """After an uneven draw, `counts` are estimates for all the outputs, and `drawn` counts the labels."""
    people, check = ([VERDICTS[passed] for passed in side] for side in zip(*map(_verdicts, sample.rated), strict=True))
    counted = table_as_json(Confusion.of(people, check, VERDICTS), "fail")
    if not sample.weights:
        return counted
    weighted = Confusion.of(people, check, VERDICTS, sample.weights).counts
    return counted | {"counts": [[round(count, 1) for count in row] for row in weighted], "drawn": counted["counts"]}


def _verdicts(one: Rated) -> tuple[bool, bool]:
    return one.passed, one.item.passed


def corrected(sample: Sample) -> Estimate:
    if sample.sampling == "all":
        return stats.share([one.passed for one in sample.rated], None, sample.units)
    return corrected_rate(sample.design) if sample.design else Estimate.undefined(NOT_RANDOM)


def carried(design: Design, fit: Fit, rate: float, n: int) -> Estimate:
    """The corrected rate of `n` other outputs than the labelled ones, which the check passes at this `rate`."""
    if fit == "unfit":
        return Estimate.undefined("no rate is carried over from a check that is not fit for use; label this run", n)
    return carried_rate(design, rate, n)


def pooled(samples: Sequence[Sample]) -> Sample:
    """Several targets' labels as one sample, in which each target weighs as much as it has labels."""
    if len(samples) == 1:
        return samples[0]
    rated = []
    for sample in samples:
        mean = math.fsum(one.weight for one in sample.rated) / len(sample.rated) if sample.weights else None
        rated += [one._replace(weight=one.weight / mean if mean else 1.0) for one in sample.rated]
    kinds = {sample.sampling for sample in samples}
    sampling = next(kind for kind in ("unknown", "drawn", "random", "all") if kind in kinds)
    return Sample(rated, None, sampling, sum(sample.left_out for sample in samples))


class Fitness(NamedTuple):
    fit: Fit
    conclusion: str
    more_labels: int | None = None


def fitness(kappa: Estimate, labels: int, info: CheckInfo) -> Fitness:
    """Fit if the whole interval of kappa reaches the bar, and unfit if none of it does."""
    gated = [need for need in info.gate.requirements if need.role == "agreement"] if info.gate else []
    minimums = (need.min for need in gated if need.metric == info.agreement_name("kappa"))
    bar = next((minimum for minimum in minimums if minimum is not None), FIT_KAPPA)
    if kappa.value is None or kappa.low is None or kappa.high is None:
        more = max(labels, 30)
        return Fitness(
            "too_few", f"Too few labels: {kappa.reason}, so kappa is unknown. Add about {more:,} more.", more
        )
    found = f"kappa with people is {kappa.value:z.2f} (95%: {kappa.low:z.2f} to {kappa.high:z.2f})"
    if kappa.low >= bar:
        return Fitness("fit", f"Fit for use: {found}, above {bar:g}.")
    if kappa.high < bar:
        chance = " and no better than chance" * (kappa.low <= 0)
        return Fitness("unfit", f"Not fit for use: {found}, below {bar:g}{chance}.")
    reach = kappa.value - kappa.low if kappa.value >= bar else kappa.high - kappa.value
    needed = labels * (reach / max(abs(kappa.value - bar), 1e-9)) ** 2  # An interval narrows with the root of n.
    more = min(10 * math.ceil(max(needed - labels, 1) / 10), MOST_MORE_LABELS)
    advice = f"About {more:,} more would settle it"
    if more == MOST_MORE_LABELS:
        advice = f"So near the bar, it would take over {more:,} more"
    return Fitness("too_few", f"Too few labels: {found}, which may be above or below {bar:g}. {advice}.", more)
