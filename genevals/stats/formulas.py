"""Every metric of a confusion table, written once, as a numerator and a denominator.

The arithmetic is plain, so a count may be a number or a numpy array of resampled numbers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

Count = Any
Ratio = tuple[Count, Count]
Average = Literal["macro", "micro", "weighted"]
Formula = Callable[[Count, Count, Count, Count], Ratio]


def precision(tp: Count, fp: Count, fn: Count, tn: Count) -> Ratio:
    return tp, tp + fp


def recall(tp: Count, fp: Count, fn: Count, tn: Count) -> Ratio:
    return tp, tp + fn


def false_positive_rate(tp: Count, fp: Count, fn: Count, tn: Count) -> Ratio:
    return fp, fp + tn


def specificity(tp: Count, fp: Count, fn: Count, tn: Count) -> Ratio:
    return tn, fp + tn


def f_beta(beta: float) -> Formula:
    weight = beta * beta
    return lambda tp, fp, fn, tn: ((1 + weight) * tp, (1 + weight) * tp + weight * fn + fp)


f1 = f_beta(1)


def divide(ratio: Ratio) -> float | None:
    return float(ratio[0] / ratio[1]) if ratio[1] > 0 else None


def divide_or_zero(ratio: Ratio) -> Count:
    return ratio[0] / (ratio[1] + (ratio[1] == 0))


class Margins(NamedTuple):
    """For each class: how often it was rightly predicted, was the truth, and was predicted."""

    right: Sequence[Count]
    true: Sequence[Count]
    predicted: Sequence[Count]

    def average(self, formula: Formula, average: Average, ignore: int | None = None) -> Ratio:
        """A metric's average over the classes that occur. An undefined one counts as 0, as in scikit-learn."""
        total = sum(self.true)
        classes = [
            (formula(tp, predicted - tp, true - tp, total - true - predicted + tp), true, true + predicted > 0)
            for index, (tp, true, predicted) in enumerate(zip(*self, strict=True))
            if index != ignore
        ]
        numerator, denominator = (sum(ratio[part] for ratio, _, _ in classes) for part in (0, 1))
        if average == "micro":
            return numerator, denominator
        if average not in ("macro", "weighted"):
            raise ValueError(f"average must be macro, micro or weighted, not {average!r}")
        weights = [occurs if average == "macro" else true for _, true, occurs in classes]
        weighted = sum(weight * divide_or_zero(ratio) for weight, (ratio, _, _) in zip(weights, classes, strict=True))
        return weighted, sum(weights) * (denominator > 0)

    def kappa(self) -> Ratio:
        chance = _unlike_pairs(self.true, self.predicted)
        return chance - sum(self.true) * (sum(self.true) - sum(self.right)), chance

    def mcc(self) -> Ratio:
        scale = _unlike_pairs(self.true, self.true) * _unlike_pairs(self.predicted, self.predicted)
        return self.kappa()[0], scale**0.5


def _unlike_pairs(first: Sequence[Count], second: Sequence[Count]) -> Count:
    """The pairs that differ in class. Summed by class, it is exactly 0 for one class even with fractional counts."""
    total = sum(second)
    return sum(a * (total - b) for a, b in zip(first, second, strict=True))
