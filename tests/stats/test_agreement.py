from collections import Counter

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

from genevals.stats.agreement import alternative_annotator_test, krippendorff_alpha, rank_correlation, weighted_kappa
from genevals.stats.correction import Design, Stratum, allocate, carried_rate, corrected_rate, stratify

rng = np.random.default_rng(0)
X = rng.integers(1, 6, 80)
Y = np.clip(X + rng.integers(-1, 3, 80), 1, 5)
WEIGHTS = rng.integers(1, 5, 80)

# The worked example of Krippendorff's "Computing Krippendorff's Alpha-Reliability": four raters, with gaps.
EXAMPLE = [
    *([1, 1, 1], [2, 2, 3, 2], [3] * 4, [3] * 4, [2] * 4, [1, 2, 3, 4]),
    *([4] * 4, [1, 1, 2, 1], [2] * 4, [5] * 3, [1, 1], [3]),
]


def test_weights_count_as_copies():
    repeated = np.repeat(X, WEIGHTS), np.repeat(Y, WEIGHTS)
    assert rank_correlation(X, Y).value == pytest.approx(spearmanr(X, Y)[0])
    assert rank_correlation(X, Y, None, WEIGHTS).value == pytest.approx(spearmanr(*repeated)[0])
    expected = cohen_kappa_score(X, Y, weights="quadratic", sample_weight=WEIGHTS)
    assert weighted_kappa(X, Y, None, WEIGHTS).value == pytest.approx(expected)


@pytest.mark.parametrize(("level", "alpha"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849)])
def test_alpha(level, alpha):
    assert krippendorff_alpha(EXAMPLE, level).value == pytest.approx(alpha, abs=5e-4)


def test_what_is_undefined_has_a_reason():
    for estimate in (
        rank_correlation([1, 2, 3], [2, 2, 2]),
        rank_correlation([], []),
        weighted_kappa([2, 2], [2, 2]),
        krippendorff_alpha([[1], [2]], "nominal"),
        krippendorff_alpha([[1, 1], [1, 1]], "interval"),
    ):
        assert estimate.value is None and estimate.reason


def test_a_judge_may_replace_raters_only_if_it_is_as_good():
    truth = rng.integers(1, 6, 300)
    ratings = [{rater: value + rng.integers(-1, 2) for rater in "abc"} for value in truth]
    assert alternative_annotator_test(ratings, truth, "interval", 0.1).winning_rate == 1
    assert alternative_annotator_test(ratings, truth[::-1], "interval", 0.1).winning_rate == 0
    assert alternative_annotator_test(ratings[:29], truth[:29], "interval", 0.1) is None


def test_the_corrected_rate_weighs_each_stratum_by_its_size():
    estimate = corrected_rate(Design((Stratum(200, tp=30, fp=20), Stratum(800, fn=1, tn=49)), 100))
    assert estimate.value == pytest.approx(0.2 * 0.4 + 0.8 * 0.98)
    assert 0.78 < estimate.low < 0.82 and 0.89 < estimate.high < 0.92


def test_a_stratum_without_labels_may_hold_anything():
    estimate = corrected_rate(Design((Stratum(500), Stratum(500, tn=200)), 200))
    assert estimate.low < 0.52 and estimate.high > 0.98


def test_labels_on_copies_of_one_case_count_once():
    def width(copies, units):
        fails = np.repeat([True] * 10 + [False] * 30, copies)
        found = corrected_rate(Design.of([1000], [0] * len(fails), fails, [False] * len(fails), units))
        return found.high - found.low

    assert width(3, np.repeat(np.arange(40), 3)) == pytest.approx(width(1, None), rel=0.01)
    assert width(3, None) < 0.65 * width(1, None)


def test_rogan_gladen():
    design = Design((Stratum(300, tp=240, fp=60), Stratum(700, fn=60, tn=640)), 1000)
    of_good, of_bad = 640 / 700, 60 / 300
    estimate = carried_rate(design, 0.5, 400)
    assert estimate.value == pytest.approx((0.5 - of_bad) / (of_good - of_bad))
    assert 0.3 < estimate.low < 0.35 and 0.49 < estimate.high < 0.53
    assert "beyond what" in carried_rate(design, 0.02, 400).reason
    assert all(carried_rate(design, rate, 400).value is None for rate in (of_bad - 0.005, of_good + 0.005))
    coin = Design((Stratum(500, tp=26, fp=24), Stratum(500, fn=24, tn=26)), 100)
    assert "better than chance" in carried_rate(coin, 0.5, 400).reason


def test_strata_and_allocation():
    scores = [1] * 30 + [3] * 40 + [4] * 125 + [5] * 5
    sizes = Counter(stratify([score >= 4 for score in scores], scores))
    assert sizes == {0: 30, 1: 40, 3: 130}
    assert allocate(sizes, Counter(), [], 500) == sizes
    rare = allocate(Counter({1: 930, 3: 70}), Counter(), [], 100)
    assert rare == {1: 90, 3: 10}
    mixed, uniform = ([(3, at % 2 == 0 or sure) for at in range(20)] for sure in (False, True))
    halves, begun = Counter({1: 500, 3: 500}), Counter({3: 20})
    assert allocate(halves, begun, mixed, 100)[3] > allocate(halves, begun, uniform, 100)[3]
