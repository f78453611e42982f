import math

import numpy as np
import pytest
from scipy import stats as scipy_stats
from statsmodels.stats.contingency_tables import mcnemar as their_mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep

from genevals.stats import holm, mcnemar, paired, paired_counts, rate, unpaired


def verdicts(fixed, broken, same):
    return [0] * fixed + [1] * broken + [1] * same, [1] * fixed + [0] * broken + [1] * same


@pytest.mark.parametrize("fixed", [0, 1, 5, 6, 30, 2000])
@pytest.mark.parametrize("broken", [0, 1, 2, 17, 1900])
def test_verdicts_get_exact_mcnemar(fixed, broken):
    expected = pytest.approx(their_mcnemar([[0, fixed], [broken, 0]], exact=True).pvalue, rel=1e-9)
    found = paired(*verdicts(fixed, broken, 50))
    assert mcnemar(fixed, broken) == expected and found.p_value == expected
    assert found.estimate.value == pytest.approx((fixed - broken) / (fixed + broken + 50))
    assert found.estimate.low < found.estimate.value < found.estimate.high


def test_the_interval_of_verdicts_is_bonett_and_prices():
    up, down = 13 / 102, 4 / 102
    reach = 1.959964 * math.sqrt((up + down - (up - down) ** 2) / 102)
    found = paired(*verdicts(12, 3, 85)).estimate
    assert (found.low, found.high) == pytest.approx((up - down - reach, up - down + reach))


@pytest.mark.parametrize("seed", range(20))
def test_scores_get_the_paired_t_test_on_units(seed):
    rng = np.random.default_rng(seed)
    n, repeats = rng.integers(6, 60), 1 + seed % 3
    before = rng.normal(size=(n, repeats))
    after = before + rng.normal(0.3, 1, (n, 1)) + rng.normal(size=(n, repeats))
    found = paired(before.ravel().tolist(), after.ravel().tolist(), np.repeat(range(n), repeats).tolist())
    expected = scipy_stats.ttest_rel(after.mean(axis=1), before.mean(axis=1)).pvalue
    if expected < 0.05 and found.estimate.low <= 0 <= found.estimate.high:  # The more cautious of the two holds.
        assert 0.04 < expected < 0.05 <= found.p_value < 0.07
    else:
        assert found.p_value == pytest.approx(expected)
    assert (found.estimate.value, found.estimate.n) == pytest.approx(((after - before).mean(), n))


@pytest.mark.parametrize("seed", range(4))
def test_an_interval_leaves_out_zero_exactly_when_the_change_is_significant(seed):
    rng, significant = np.random.default_rng(seed), 0
    for _ in range(100):
        n, repeats = rng.integers(3, 40), (1, rng.choice([1, 5]))
        units = rng.integers(0, n, n).tolist() if rng.random() < 0.3 else None
        old, new = rng.random(n), np.clip(rng.random(n) + rng.uniform(0, 0.4), 0, 1)
        rows = [np.column_stack([side, np.ones(n)]).ravel().tolist() for side in (old, new)]
        for found in (
            paired(old.round().tolist(), new.round().tolist(), units),
            paired(old.tolist(), new.tolist(), units, (0, 1), repeats),
            paired_counts(*rows, 2, lambda sums: sums[0] / sums[1], units, repeats=repeats),
        ):
            assert (found.estimate.low <= 0 <= found.estimate.high) == (found.p_value >= 0.05)
            significant += found.p_value < 0.05
    assert 50 < significant < 250


def test_repeats_of_two_broken_cases_are_no_regression():
    before, after = verdicts(0, 2, 18)
    assert paired(before * 10, after * 10).p_value < 0.001
    assert paired(before * 10, after * 10, list(range(20)) * 10).p_value == 0.5


def test_five_changes_are_never_significant():
    assert paired([0.5] * 5, [0.6, 0.61, 0.62, 0.6, 0.59]).p_value == 0.0625


def test_a_constant_shift_is_judged_by_its_signs():
    before = [index / 30 for index in range(10)]
    found = paired(before, [score + 0.1 for score in before], bounds=(0, 1))
    assert found.p_value == pytest.approx(2 / 2**10) and 0 < found.estimate.low < 0.1 < found.estimate.high


def test_no_change_is_not_certainty():
    rows = [3, 4, 1, 4, 2, 5] * 5
    reordered = paired([0.1, 0.2, 0.7] * 9, [0.7, 0.1, 0.2] * 9, np.repeat(range(9), 3), (0, 1))
    for found in (paired([1] * 9, [1] * 9), reordered, paired_counts(rows, rows, 2, lambda sums: sums[0] / sums[1])):
        assert found.estimate.low < found.estimate.value == 0 < found.estimate.high
        assert found.p_value == 1 and found.cases_to_tell() is None
    assert paired([], []).p_value is None and paired([math.nan], [1]).estimate.reason


def test_paired_counts_of_a_mean_agree_with_the_t_test():
    rng = np.random.default_rng(0)
    before = rng.random(400)
    after = np.clip(before + rng.normal(0.01, 0.1, 400), 0, 1)
    rows = [np.column_stack([side, np.ones(400)]).ravel().tolist() for side in (before, after)]
    found, expected = paired_counts(*rows, 2, lambda sums: sums[0] / sums[1]), scipy_stats.ttest_rel(after, before)
    assert scipy_stats.t.isf(found.p_value / 2, 399) == pytest.approx(abs(expected.statistic), rel=0.06)
    assert (found.estimate.low, found.estimate.high) == pytest.approx(tuple(expected.confidence_interval()), abs=1e-3)


@pytest.mark.parametrize("counts", [(8, 4, 88), (3, 0, 47), (30, 25, 145)])
def test_cases_to_tell_gives_about_four_chances_in_five(counts):
    needed = paired(*verdicts(*counts)).cases_to_tell()
    runs = np.random.default_rng(0).multinomial(needed, np.divide(counts, sum(counts)), 1000)
    assert np.mean([mcnemar(fixed, broken) < 0.05 for fixed, broken, _ in runs]) == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("counts", [(56, 70, 48, 80), (10, 10, 0, 20), (5, 56, 0, 29)])
def test_unpaired_rates_get_newcombes_interval(counts):
    found = unpaired(rate(*counts[2:]), rate(*counts[:2]))
    assert (found.low, found.high) == pytest.approx(confint_proportions_2indep(*counts, method="newcomb"))
    assert unpaired(rate(0, 0), rate(*counts[:2])).value is None


@pytest.mark.parametrize("seed", range(5))
def test_holm_equals_statsmodels(seed):
    p_values = np.round(np.random.default_rng(seed).random(8) ** 3, 2).tolist()
    assert holm([None, *p_values]) == pytest.approx([None, *multipletests(p_values, method="holm")[1]])
