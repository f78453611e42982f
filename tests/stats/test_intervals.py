import itertools
import math
import random
import subprocess
import sys
from array import array

import numpy as np
import pytest
from scipy import stats as scipy_stats
from statsmodels.stats.proportion import proportion_confint

from genevals import stats
from genevals.stats import Confusion, bootstrap, f1_of_counts, mean, pass_at_k, pass_power_k, rate, share


def ends(estimate):
    return estimate.low, estimate.high


@pytest.mark.parametrize("total", [1, 2, 3, 7, 20, 100, 1000])
def test_rate_is_wilson_at_every_count(total):
    for successes in range(total + 1):
        low, high = proportion_confint(successes, total, method="wilson")
        assert ends(rate(successes, total)) == pytest.approx((low, high), abs=1e-12)


@pytest.mark.parametrize("total", [20, 100, 1000])
@pytest.mark.parametrize("truth", [0.5, 0.8, 0.9, 0.95, 0.98])
def test_exact_coverage_of_a_rate(total, truth):
    held = [x for x in range(total + 1) if rate(x, total).low <= truth <= rate(x, total).high]
    assert scipy_stats.binom.pmf(held, total, truth).sum() >= 0.92


@pytest.mark.parametrize("passed", range(13))
def test_verdicts_give_one_interval_however_they_are_handed_over(passed):
    verdicts, expected = [1] * passed + [0] * (12 - passed), pytest.approx(ends(rate(passed, 12)))
    assert ends(share(verdicts)) == expected
    assert ends(mean(verdicts, bounds=(0, 1))) == expected
    assert ends(share(verdicts * 4, None, list(range(12)) * 4)) == expected
    assert ends(share([4 * verdict for verdict in verdicts], [4] * 12)) == expected


def test_clustered_share_approaches_the_cluster_robust_interval():
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    units = rng.integers(0, 5000, 20_000)
    hits = (rng.random(20_000) < rng.beta(2, 1, 5000)[units]).astype(float)
    fit = sm.OLS(hits, np.ones(len(hits))).fit(cov_type="cluster", cov_kwds={"groups": units})
    found = share(hits.tolist(), None, units.tolist())
    assert ends(found) == pytest.approx(tuple(fit.conf_int()[0]), abs=3e-4)
    assert found.n == len(set(units))


def test_long_inputs_are_grouped_like_short_ones():
    hits, units = array("b", [1, 1, 1, 0, 0, 0] * 40_000), array("q", (-7 * (i // 3) for i in range(240_000)))
    assert ends(share(hits, None, units)) == pytest.approx(ends(rate(40_000, 80_000)))


@pytest.mark.parametrize("bounds", [None, (0, 1)])
def test_mean_approaches_the_t_interval(bounds):
    values = np.random.default_rng(1).beta(2, 3, 20_000)
    expected = scipy_stats.ttest_1samp(values, 0).confidence_interval()
    assert ends(mean(values.tolist(), bounds=bounds)) == pytest.approx(tuple(expected), abs=3e-4)


@pytest.mark.parametrize("shape", [(2, 3), (30, 70), (90, 10)])
def test_a_mean_of_100_scores_is_not_far_wider_than_t(shape):
    values = np.random.default_rng(1).beta(*shape, 100)
    found, theirs = mean(values.tolist(), bounds=(0, 1)), scipy_stats.ttest_1samp(values, 0).confidence_interval()
    assert 1 < (found.high - found.low) / (theirs.high - theirs.low) < 1.35


def test_scores_piled_at_the_top_allow_for_an_unseen_failure():
    assert mean([1] * 70 + [1 - index / 1000 for index in range(30)], bounds=(0, 1)).low < 0.97


def test_one_failed_repeat_leaves_room_near_the_bound():
    assert share([0] + [1] * 59, None, list(range(20)) * 3).high == pytest.approx(1 + math.log(0.95) / 60)


def test_a_uniform_sample_never_claims_certainty():
    bounded = mean([0.1] * 30, bounds=(0, 1))
    assert bounded.low < bounded.value == 0.1 < bounded.high
    for unknown in (mean([0.1] * 30), mean([1, 2]), mean([7] * 30, bounds=(0, 1))):
        assert unknown.value is not None and ends(unknown) == (None, None) and unknown.reason


def test_undefined_is_none_with_a_reason():
    nothing = rate(0, 0), share([]), share([0], [0]), mean([]), f1_of_counts([0, 0, 0]), bootstrap([], 2, sum)
    for found in (*nothing, mean([1, math.nan]), mean([math.inf]), bootstrap([1], 1, lambda totals: None)):
        assert (found.value, found.low, found.high) == (None, None, None) and found.reason


@pytest.mark.parametrize(
    "call",
    [
        lambda: rate(3, 2),
        lambda: share([2]),
        lambda: share([math.nan]),
        lambda: share([1, 0], None, [0]),
        lambda: f1_of_counts([1, 2]),
        lambda: bootstrap([1, 2, 3], 2, sum),
        lambda: bootstrap([1, 2], 1, sum),
        lambda: pass_at_k([1], [2], 0),
        lambda: pass_at_k([3], [2], 1),
    ],
)
def test_impossible_input_is_refused(call):
    with pytest.raises(ValueError):
        call()


def test_f1_of_counts_is_that_of_the_summed_table():
    found = f1_of_counts([3, 1, 0, 0, 0, 0, 2, 2, 5])
    assert found.low < found.value == pytest.approx(Confusion.binary(tp=5, fp=3, fn=5).f1())


@pytest.mark.parametrize("n", [800, 5000])
def test_bootstrap_is_repeatable_and_near_scipys(n):
    rng = np.random.default_rng(n)
    totals = rng.integers(5, 40, n)
    hits = rng.binomial(totals, rng.beta(2, 2, n))
    rows = np.column_stack([hits, totals]).ravel().tolist()
    found = bootstrap(rows, 2, lambda sums: sums[0] / sums[1])
    assert found == bootstrap(array("i", rows), 2, lambda sums: sums[0] / sums[1])
    assert found.value == hits.sum() / totals.sum()
    assert found.low == pytest.approx(bootstrap(np.reshape(rows, (-1, 2))[::-1].ravel(), 2, lambda s: s[0] / s[1]).low)
    theirs = scipy_stats.bootstrap(
        (hits, totals), lambda a, b: a.sum() / b.sum(), paired=True, n_resamples=1500, method="percentile", rng=rng
    ).confidence_interval
    assert found.high - found.low == pytest.approx(theirs.high - theirs.low, rel=0.12)


@pytest.mark.parametrize("seed", range(10))
def test_pass_at_k_is_the_mean_over_every_subset(seed):
    rng = random.Random(seed)
    k = rng.randint(1, 4)
    cases = [[rng.random() < 0.5 for _ in range(rng.randint(4, 7))] for _ in range(6)]
    for function, holds in ((pass_at_k, any), (pass_power_k, all)):
        expected = np.mean([np.mean([holds(some) for some in itertools.combinations(case, k)]) for case in cases])
        assert function([sum(case) for case in cases], [len(case) for case in cases], k).value == pytest.approx(
            expected
        )


def test_pass_at_5_of_two_samples_is_null():
    found = pass_at_k([1, 5], [2, 5], 5)
    assert found.value is None and "1 of 2 cases have fewer than 5" in found.reason


def test_every_public_name_is_there():
    names = {}
    exec("from genevals.stats import *", names)
    assert names.keys() >= set(stats.__all__) >= {"rate", "paired", "Design"}
    assert not hasattr(stats, "np")


def test_rates_and_means_load_neither_numpy_nor_scipy():
    program = (
        "import sys; from genevals.stats import Confusion, f1_of_counts, mean, pass_at_k, share;"
        "share([1, 0], None, [0, 0]); mean([1, 2, 3, 4, 5]); pass_at_k([1], [2], 1); f1_of_counts([1, 1, 1]);"
        "Confusion.overlap('ab', 'b').f1(); print(sorted({'numpy', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
