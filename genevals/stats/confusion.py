"""The confusion table that class labels, n-grams, fields, citations and verdicts are all counted in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, product
from numbers import Real
from typing import Any, Literal

import msgspec

from genevals.stats import formulas
from genevals.stats.formulas import Average, Formula, Margins, divide

Cell = tuple[Hashable, Hashable]
"""A true label and a predicted one."""

_BINARY = (False, True)


class Confusion(msgspec.Struct, frozen=True):
    """Counts or weights, with the truth in rows and the prediction in columns. Tables add with `+`.

    Precision and its kin are those of the `positive` label, or an `average` over classes. Given neither, a table
    of False and True (or 0 and 1) takes True as positive, and any other takes the macro average.
    An undefined metric is None.
    """

    labels: tuple[Any, ...]
    counts: tuple[tuple[float, ...], ...]

    @classmethod
    def of(
        cls,
        truth: Iterable[Hashable],
        predicted: Iterable[Hashable],
        labels: Iterable[Hashable] | None = None,
        weights: Iterable[float] | None = None,
    ) -> Confusion:
        """Count pairs. `labels` fixes the order; labels that it lacks follow, sorted, and are never dropped."""
        pairs = zip(truth, predicted, strict=True)
        cells = Counter(pairs) if weights is None else _added(zip(pairs, weights, strict=True))
        seen = sorted({label for pair in cells for label in pair}, key=_label_order)
        return cls._of_cells(cells, [*(() if labels is None else labels), *seen])

    @classmethod
    def binary(cls, *, tp: float, fn: float, fp: float, tn: float = 0) -> Confusion:
        return cls(_BINARY, ((tn, fp), (fn, tp)))

    @classmethod
    def overlap(cls, expected: Iterable[Hashable], found: Iterable[Hashable]) -> Confusion:
        """Match two multisets: an item expected twice must be found twice."""
        wanted = expected if isinstance(expected, Counter) else Counter(expected)
        got = found if isinstance(found, Counter) else Counter(found)
        tp = sum([min(wanted[item], got[item]) for item in wanted.keys() & got.keys()])
        return cls.binary(tp=tp, fn=wanted.total() - tp, fp=got.total() - tp)

    @classmethod
    def _of_cells(cls, cells: Mapping[Cell, float], labels: Sequence[Hashable]) -> Confusion:
        order = tuple(dict.fromkeys(labels))
        return cls(order, tuple(tuple(cells.get((row, column), 0) for column in order) for row in order))

    def _cells(self) -> Iterator[tuple[Cell, float]]:
        return zip(product(self.labels, repeat=2), chain.from_iterable(self.counts), strict=True)

    def __add__(self, other: Confusion) -> Confusion:
        return self._of_cells(_added(chain(self._cells(), other._cells())), (*self.labels, *other.labels))

    def against_rest(self, positive: Hashable) -> Confusion:
        """The binary table of one label against all others."""
        cells = (((truth == positive, predicted == positive), count) for (truth, predicted), count in self._cells())
        return self._of_cells(_added(cells), _BINARY)

    @property
    def total(self) -> float:
        return sum(map(sum, self.counts))

    @property
    def tp(self) -> float:
        return self._four()[0]

    @property
    def fp(self) -> float:
        return self._four()[1]

    @property
    def fn(self) -> float:
        return self._four()[2]

    @property
    def tn(self) -> float:
        return self._four()[3]

    def accuracy(self) -> float | None:
        return divide((sum(self._margins().right), self.total))

    def baseline_accuracy(self) -> float | None:
        """The accuracy of always answering the commonest class."""
        return divide((max(self._margins().true, default=0), self.total))

    def precision(self, positive: Hashable = None, *, average: Average | None = None) -> float | None:
        return self._metric(formulas.precision, positive, average)

    def recall(self, positive: Hashable = None, *, average: Average | None = None) -> float | None:
        return self._metric(formulas.recall, positive, average)

    def f_beta(self, beta: float, positive: Hashable = None, *, average: Average | None = None) -> float | None:
        return self._metric(formulas.f_beta(beta), positive, average)

    def f1(self, positive: Hashable = None, *, average: Average | None = None) -> float | None:
        return self._metric(formulas.f1, positive, average)

    def false_positive_rate(self, positive: Hashable = None, *, average: Average | None = None) -> float | None:
        return self._metric(formulas.false_positive_rate, positive, average)

    def specificity(self, positive: Hashable = None, *, average: Average | None = None) -> float | None:
        return self._metric(formulas.specificity, positive, average)

    def kappa(self, weights: Literal["linear", "quadratic"] | None = None) -> float | None:
        """Cohen's kappa. With `weights`, a disagreement costs more the further apart its labels stand in `labels`."""
        margins = self._margins()
        if weights is None:
            return divide(margins.kappa())
        power = {"linear": 1, "quadratic": 2}[weights]
        costs = [(abs(i - j) ** power, i, j) for i in range(len(self.labels)) for j in range(len(self.labels))]
        observed = sum(cost * self.counts[i][j] for cost, i, j in costs)
        chance = sum(cost * margins.true[i] * margins.predicted[j] for cost, i, j in costs)
        return divide((chance - observed * self.total, chance))

    def mcc(self) -> float | None:
        return divide(self._margins().mcc())

    def _is_binary(self) -> bool:
        return self.labels == _BINARY or all(label in _BINARY for label in self.labels)

    def _four(self) -> tuple[float, float, float, float]:
        if not self._is_binary():
            raise ValueError(f"none of {self.labels} is known to be positive: choose one with against_rest(label)")
        (tn, fp), (fn, tp) = (self if self.labels == _BINARY else self.against_rest(True)).counts
        return tp, fp, fn, tn

    def _margins(self) -> Margins:
        right = [row[index] for index, row in enumerate(self.counts)]
        return Margins(right, list(map(sum, self.counts)), list(map(sum, zip(*self.counts, strict=True))))

    def _metric(self, formula: Formula, positive: Hashable, average: Average | None) -> float | None:
        if positive is not None:
            if average is not None:
                raise ValueError("give a positive label or an average, not both")
            return divide(formula(*self.against_rest(positive)._four()))
        if average is None and self._is_binary():
            return divide(formula(*self._four()))
        return divide(self._margins().average(formula, average or "macro"))


def _added(cells: Iterable[tuple[Cell, float]]) -> dict[Cell, float]:
    totals: dict[Cell, float] = {}
    for cell, count in cells:
        totals[cell] = totals.get(cell, 0) + count
    return totals


def _label_order(label: Hashable) -> tuple[int, float, str]:
    """Numbers by size, then the rest by their text, so that mixed labels sort too."""
    return (0, float(label), "") if isinstance(label, Real) else (1, 0, str(label))
