from collections import Counter

import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit

from genevals.stats import Fold, folds, pick_best


@pytest.mark.parametrize("seed", range(20))
def test_folds_test_each_case_once_and_split_no_unit(seed):
    rng = np.random.default_rng(seed)
    n, k = rng.integers(40, 90), rng.integers(2, 7)
    units, strata = rng.integers(-20, 20, n), rng.choice(list("abc"), n).tolist() if seed % 2 else None
    found = folds(n, k, strata=strata, units=units)
    assert found == folds(n, k, strata=strata, units=units) != folds(n, k, strata=strata, units=units, seed=1)
    assert sorted(index for fold in found for index in fold.test) == list(range(n))
    for train, test in found:
        assert test and sorted([*train, *test]) == list(range(n))
        assert not set(units[train]) & set(units[test])


def test_strata_are_spread_evenly():
    strata = ["rare"] * 7 + ["some"] * 23 + ["most"] * 71
    counts = [Counter(strata[index] for index in fold.test) for fold in folds(len(strata), strata=strata)]
    for label in set(strata):
        assert np.ptp([count[label] for count in counts]) <= 1
    assert np.ptp([count.total() for count in counts]) <= 1


@pytest.mark.parametrize(("n", "k"), [(6, 5), (23, 4), (100, 3)])
def test_time_order_equals_scikit_learn(n, k):
    times = np.random.default_rng(n).permutation(n)
    for ours, theirs in zip(folds(n, k, times=times), TimeSeriesSplit(k).split(times), strict=True):
        assert [sorted(times[part]) for part in ours] == [part.tolist() for part in theirs]


def test_time_order_splits_neither_a_moment_nor_a_unit():
    times, units = np.array([f"2026-01-{1 + index // 3:02}" for index in range(30)]), np.arange(30) // 4
    for train, test in folds(30, 3, times=times, units=units):
        assert max(times[train]) < min(times[test]) and not set(units[train]) & set(units[test])


def test_too_few_cases_are_named():
    with pytest.raises(ValueError, match="5 folds need at least 5 independent cases, and there are 2"):
        folds(6, units=[0, 0, 0, 1, 1, 1])
    with pytest.raises(ValueError, match="different times"):
        folds(6, times=[1] * 6)


def test_the_best_of_equal_prompts_is_not_flattered():
    rng = np.random.default_rng(0)
    picked = [pick_best(rng.random((8, 50)) < 0.7, folds(50), bounds=(0, 1)) for _ in range(150)]
    assert np.mean([one.in_sample for one in picked]) > 0.77
    assert np.mean([one.out_of_fold.value for one in picked]) == pytest.approx(0.7, abs=0.02)


def test_a_clear_winner_is_picked_in_every_fold():
    found = pick_best([[0.2] * 20, [0.9] * 20], folds(20), bounds=(0, 1))
    assert (found.best, found.picks, found.out_of_fold.value) == (1, [1] * 5, 0.9)


def test_ties_are_ties():
    scores = [1, 0, 1, 1] * 5
    found = pick_best([scores, [0] * 20, scores], folds(20), bounds=(0, 1))
    assert (found.tied, found.picks, found.out_of_fold.value) == ([0, 2], [None] * 5, 0.75)


@pytest.mark.parametrize("lowest", [False, True])
def test_the_expectation_lies_between_a_blind_pick_and_the_winner(lowest):
    rng = np.random.default_rng(0)
    for _ in range(100):
        scores = rng.random((rng.integers(2, 5), 40)) < 0.6
        found = pick_best(scores, folds(40), bounds=(0, 1), lowest=lowest)
        least, most = sorted([scores.mean(), found.in_sample])
        assert found.in_sample == pytest.approx((min if lowest else max)(scores.mean(axis=1)))
        assert least - 1e-12 <= found.out_of_fold.value <= most + 1e-12
        assert found.out_of_fold.low < found.out_of_fold.value < found.out_of_fold.high


def test_a_held_out_part_is_reported_as_it_is():
    overfitted, sound = [1] * 10 + [0] * 10, [0.9] * 20
    found = pick_best([overfitted, sound], [Fold(range(10), range(10, 20))], bounds=(0, 1), seen=range(10))
    assert (found.best, found.in_sample, found.out_of_fold.value) == (0, 1, 0)
