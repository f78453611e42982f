"""Independent units: the repeats and variants of a case, or the cases of a cluster, count as one in any interval."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Sequence, Sized
from operator import mul
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Units: TypeAlias = "Sequence[int] | NDArray[np.intp] | None"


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
