"""Cross-validation: folds, and an honest score for the best of several candidates."""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from genevals.stats.arrays import Flags, Indices, np
from genevals.stats.estimate import SEED, Bounds, Estimate
from genevals.stats.intervals import mean
from genevals.stats.units import Units, same_length, unit_index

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
    """A unit that holds several classes is dealt as its rarest, which most needs spreading."""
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


class Selection(NamedTuple):
    """`best` has the highest mean, `in_sample`. `out_of_fold` is what picking that way earns on unseen cases."""

    best: int
    in_sample: float
    out_of_fold: Estimate
    picks: list[int]
    by_fold: list[float]


def pick_best(
    candidates: Sequence[Sequence[float]], splits: Sequence[Fold], units: Units = None, bounds: Bounds | None = None
) -> Selection:
    """Each candidate is its scores on the same cases, higher being better. A tie goes to the first."""
    same_length(*candidates, units)
    scores = np.asarray(candidates, float)
    picks = [int(scores[:, fold.train].mean(axis=1).argmax()) for fold in splits]
    held_out = [scores[pick, fold.test] for pick, fold in zip(picks, splits, strict=True)]
    tested = None if units is None else [units[index] for fold in splits for index in fold.test]
    estimate = mean(array("d", np.concatenate(held_out).tobytes()), tested, bounds)
    estimate = estimate.widened(OUT_OF_FOLD_WIDTH, bounds or (-np.inf, np.inf))
    means = scores.mean(axis=1)
    return Selection(int(means.argmax()), float(means.max()), estimate, picks, [float(x.mean()) for x in held_out])
