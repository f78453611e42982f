"""A figure with its interval, and the independent units behind it.

The repeats and variants of a case, or the cases of a cluster, count as one unit in any interval.
"""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Sequence, Sized
from operator import mul
from typing import TYPE_CHECKING, TypeAlias

import msgspec

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

ALPHA = 0.05
Z = 1.959963984540054  # The normal quantile of a two-sided 95% interval.
SEED = 0

Bounds = tuple[float, float]
Units: TypeAlias = "Sequence[int] | NDArray[np.intp] | None"
Weights = Sequence[float] | None
Statistic = Callable[[Sequence[float]], float | None]
"""A figure from the totals of some columns, or None where it is undefined."""


class Estimate(msgspec.Struct, frozen=True):
    """A value, its 95% interval and the number of independent units behind it. Whatever is None has a reason."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    reason: str | None = None

    @classmethod
    def undefined(cls, reason: str, n: int = 0) -> Estimate:
        return cls(None, None, None, n, reason)

    @classmethod
    def without_interval(cls, value: float, n: int, reason: str) -> Estimate:
        return cls(float(value), None, None, n, reason)

    @classmethod
    def between(cls, value: float, low: float, high: float, n: int) -> Estimate:
        """Plain floats, with the interval stretched to hold the value. An interval of no width is dropped."""
        low, high = min(low, value), max(high, value)
        if not low < high:
            return cls.without_interval(value, n, "the sample shows no variation to estimate an interval from")
        return cls(float(value), float(low), float(high), n)

    def widened(self, factor: float, bounds: Bounds) -> Estimate:
        """Each end `factor` times as far from the value, but within bounds."""
        if self.value is None or self.low is None or self.high is None:
            return self
        low, high = (self.value + factor * (end - self.value) for end in (self.low, self.high))
        return self.between(self.value, max(low, bounds[0]), min(high, bounds[1]), self.n)


def same_length(*columns: Sized | None) -> None:
    lengths = [len(column) for column in columns if column is not None]
    if len(set(lengths)) > 1:
        raise ValueError(f"every sequence must have the same length, not {lengths}")


def ones(n: int) -> Sequence[float]:
    return array("b", [1]) * n


def unit_totals(column: Sequence[float], units: Units) -> Sequence[float]:
    """The column's sum within each unit. The order depends on `units` alone."""
    if units is None:
        return column
    same_length(column, units)
    if len(column) > 100_000:  # A dict of so many units takes more memory than importing numpy does.
        import numpy as np

        return array("d", np.bincount(np.unique(units, return_inverse=True)[1], column).tobytes())
    totals: dict[int, float] = dict.fromkeys(units, 0.0)
    for unit, value in zip(units, column, strict=True):
        totals[unit] += value
    return array("d", totals.values())


def are_uneven(units: Units) -> bool:
    """Whether some unit is larger than the usual one. Clusters are, and repeats are not, even with a few missing."""
    sizes = [] if units is None else sorted(Counter(units).values())
    return bool(sizes) and sizes[-1] > sizes[len(sizes) // 2]


def effective_count(sizes: Sequence[float]) -> float:
    """How many equal units carry as much information as these unequal ones (Kish)."""
    return float(sum(sizes) ** 2 / sum(map(mul, sizes, sizes)))
