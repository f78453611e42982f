"""Unbiased estimates of what k fresh samples of a case would do."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from functools import cache
from math import comb

from genevals.stats.estimate import Estimate
from genevals.stats.intervals import share
from genevals.stats.units import Units, same_length


def pass_at_k(passed: Sequence[int], samples: Sequence[int], k: int, units: Units = None) -> Estimate:
    """The chance that at least one of k samples passes. One entry for each case."""
    return _over_cases(lambda good, total: 1 - comb(total - good, k) / comb(total, k), passed, samples, k, units)


def pass_power_k(passed: Sequence[int], samples: Sequence[int], k: int, units: Units = None) -> Estimate:
    """The chance that all of k samples pass. One entry for each case."""
    return _over_cases(lambda good, total: comb(good, k) / comb(total, k), passed, samples, k, units)


def _over_cases(
    chance: Callable[[int, int], float], passed: Sequence[int], samples: Sequence[int], k: int, units: Units
) -> Estimate:
    same_length(passed, samples, units)
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}")
    if not all(0 <= good <= total for good, total in zip(passed, samples, strict=True)):
        raise ValueError("each count of passes must lie between 0 and its number of samples")
    if short := sum(total < k for total in samples):
        return Estimate.undefined(f"{short} of {len(samples)} cases have fewer than {k} scored samples", len(samples))
    return share(array("d", map(cache(chance), map(int, passed), map(int, samples))), None, units)
