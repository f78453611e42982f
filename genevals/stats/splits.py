"""Cross-validation: folds, and an honest score for the best of several candidates."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from genevals.stats.estimate import SEED, Bounds, Estimate, Statistic, Units, same_length
from genevals.stats.intervals import UNIT_RANGE, mean
from genevals.stats.observations import Flags, Floats, Indices, unit_index
from genevals.stats.resampling import bootstrap, resampled_change, table_of

# Each case helps choose for the other folds, so out-of-fold results vary more than independent ones would.
OUT_OF_FOLD_WIDTH = 1.2


class Fold(NamedTuple):
    """Positions to learn from and positions to score, each in rising order."""

    train: Sequence[int]
    test: Sequence[int]


def folds(
    n: int,
    k: int = 5,
    *,
    strata: Sequence[Hashable] | None = None,
    units: Units = None,
    times: Sequence[Any] | None = None,
    seed: int = SEED,
) -> list[Fold]:
    """Split n observations into k folds. No unit is ever on both sides of a fold.

    `strata` are classes to spread evenly. With `times`, each fold trains only on what came before its test part,
    so the earliest of k + 1 parts is never tested, and `strata` play no part.
    """
    same_length(range(n), strata, units, times)
    if k < 2:
        raise ValueError(f"cross-validation needs at least 2 folds, not {k}")
    unit = unit_index(units, n)
    sizes = np.bincount(unit)
    if len(sizes) < k:
        raise ValueError(f"{k} folds need at least {k} independent cases, and there are {len(sizes)}")
    if times is not None:
        return _in_time_order(times, unit, k)
    stratum = np.zeros(len(sizes), np.intp) if strata is None else _rarest_stratum(strata, unit)
    order = np.lexsort((np.random.default_rng(seed).permutation(len(sizes)), -sizes, stratum))
    dealt = np.empty(len(sizes), np.int32)
    dealt[order] = np.arange(len(sizes)) % k
    fold = dealt[unit]
    return [Fold(_positions(fold != index), _positions(fold == index)) for index in range(k)]


def _rarest_stratum(strata: Sequence[Hashable], unit: Indices) -> Indices:
    """Each unit's class. One that holds several is dealt as its rarest, which most needs spreading."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(strata))}
    stratum = np.fromiter(map(numbers.__getitem__, strata), np.intp, len(strata))
    rarity = np.bincount(stratum).argsort(kind="stable").argsort()
    rarest = np.full(unit.max() + 1, len(numbers), np.intp)
    np.minimum.at(rarest, unit, rarity[stratum])
    return rarest


def _in_time_order(times: Sequence[Any], unit: Indices, k: int) -> list[Fold]:
    distinct, moment = np.unique(np.asarray(times), return_inverse=True)
    size = len(distinct) // (k + 1)
    if size == 0:
        raise ValueError(f"{k} time-ordered folds need {k + 1} different times, and there are {len(distinct)}")
    found = []
    for start in range(len(distinct) - k * size, len(distinct), size):
        test = (start <= moment) & (moment < start + size)
        train = (moment < start) & ~np.isin(unit, unit[test])
        if not train.any():
            raise ValueError("a time-ordered fold has nothing to learn from: every earlier case recurs in its test")
        found.append(Fold(_positions(train), _positions(test)))
    return found


def _positions(chosen: Flags) -> Sequence[int]:
    return array("i", np.flatnonzero(chosen).astype(np.intc).tobytes())


class CandidateChoice(NamedTuple):
    """The best of several candidates, and what picking that way earns on cases that had no say in the pick."""

    best: int
    """The first of `tied`."""
    in_sample: float
    out_of_fold: Estimate
    picks: list[int | None]
    """Each fold's pick. None where several tie; the fold then scores their average."""
    by_fold: list[float]
    tied: list[int]
    """All the candidates that reach `in_sample`."""
    values: list[float]
    """Each candidate's figure in sample."""


def pick_best(
    candidates: Sequence[Sequence[float]],
    splits: Sequence[Fold],
    units: Units = None,
    bounds: Bounds | None = None,
    *,
    weights: Sequence[Sequence[float]] | None = None,
    lowest: bool = False,
    seen: Sequence[int] | None = None,
) -> CandidateChoice:
    """The candidate with the highest mean, or the `lowest`. Each is its scores on the same cases.

    `weights` has, for each candidate, how many samples each score is the mean of. `seen` are the cases that the
    final pick may rest on, by default all.
    """
    same_length(*candidates, units)
    scores = np.asarray(candidates, float)
    weight = np.ones_like(scores) if weights is None else np.asarray(weights, float)

    def interval(rows: Floats, tested: Units) -> Estimate:
        return mean(array("d", rows[:, 0] / rows[:, 1]), tested, bounds)

    tables = np.stack([scores * weight, weight], axis=2)
    contest = _Contest(tables, lambda totals: totals[0] / totals[1], interval, bounds or (-math.inf, math.inf), lowest)
    return contest.choice(splits, units, seen)


def pick_best_counts(
    candidates: Sequence[Sequence[float]],
    width: int,
    statistic: Statistic,
    splits: Sequence[Fold],
    units: Units = None,
    bounds: Bounds = UNIT_RANGE,
    *,
    lowest: bool = False,
    seen: Sequence[int] | None = None,
) -> CandidateChoice:
    """The same by a statistic of column totals, such as corpus BLEU. Each candidate is rows as for `bootstrap`."""
    same_length(*candidates)

    def interval(rows: Floats, tested: Units) -> Estimate:
        return bootstrap(rows.ravel().data, width, statistic, tested, bounds)

    tables = np.array([table_of(rows, width) for rows in candidates], float)
    return _Contest(tables, statistic, interval, bounds, lowest).choice(splits, units, seen)


class _Contest(NamedTuple):
    """Candidates, each a table with a row for each case, and the statistic of a table's totals that ranks them."""

    tables: Floats
    statistic: Statistic
    interval: Callable[[Floats, Units], Estimate]
    bounds: Bounds
    lowest: bool

    def value(self, rows: Floats) -> float:
        """The statistic of these rows, or the worst value if it is undefined."""
        found = self.statistic(rows.sum(axis=0).tolist())
        return self.bounds[self.lowest] if found is None else found

    def values(self, cases: Sequence[int]) -> list[float]:
        return [self.value(table[np.asarray(cases)]) for table in self.tables]

    def better(self, values: Sequence[float]) -> float:
        return min(values) if self.lowest else max(values)

    def winners(self, values: Sequence[float]) -> list[int]:
        best = self.better(values)
        return [at for at, value in enumerate(values) if math.isclose(value, best, rel_tol=1e-12)]

    def choice(self, splits: Sequence[Fold], units: Units, seen: Sequence[int] | None) -> CandidateChoice:
        cases = self.tables.shape[1]
        values = self.values(range(cases) if seen is None else seen)
        tied = self.winners(values)
        picked = [self.winners(self.values(fold.train)) for fold in splits]
        held_out = [
            self.tables[np.ix_(picks, fold.test)].mean(axis=0) for picks, fold in zip(picked, splits, strict=True)
        ]
        tested = [case for fold in splits for case in fold.test]
        rows = np.concatenate(held_out)
        tested_units = None if units is None else [units[case] for case in tested]
        expected = self.value(rows)
        if len(tested) == cases:
            blind = math.fsum(values) / len(values)
            expected -= (expected - blind) * self.doubt(rows, self.tables.mean(axis=0)[tested], tested_units)
            expected = self.better([expected, blind])
        estimate = self.interval(rows, tested_units)
        return CandidateChoice(
            best=tied[0],
            in_sample=values[tied[0]],
            out_of_fold=self.moved(estimate.widened(OUT_OF_FOLD_WIDTH, self.bounds), expected),
            picks=[picks[0] if len(picks) == 1 else None for picks in picked],
            by_fold=[self.value(part) for part in held_out],
            tied=tied,
            values=values,
        )

    def doubt(self, picked: Floats, blind: Floats, units: Units) -> float:
        """How much of the picks' gain over a blind pick to put down to chance: all at 1 standard error, none at 3.

        Where folds share their cases, a candidate that leads outside a fold tends to trail within it. So the folds
        can score less than a blind pick, which is never to be expected. Cutting off only that side would flatter.
        """
        spread = resampled_change(picked, blind, self.statistic, units)
        if isinstance(spread, Estimate) or not spread.variance:
            return 0
        errors = abs(spread.value) / math.sqrt(spread.variance)
        return min(max((3 - errors) / 2, 0), 1)

    def moved(self, estimate: Estimate, value: float) -> Estimate:
        """The estimate at another value. Its interval grows that way, and still holds all that it held."""
        if estimate.value is None or estimate.low is None or estimate.high is None:
            return Estimate.without_interval(value, estimate.n, str(estimate.reason))
        shift = value - estimate.value
        low, high = estimate.low + min(shift, 0), estimate.high + max(shift, 0)
        return Estimate.between(value, max(low, self.bounds[0]), min(high, self.bounds[1]), estimate.n)
