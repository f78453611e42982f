import math

import numpy as np
import pytest
from sklearn import metrics

from genevals.stats import (
    Cost,
    FBeta,
    PrecisionFloor,
    RecallFloor,
    best_threshold,
    choose_threshold,
    curves,
    folds,
    project,
    projection,
    ranking,
    rate,
)


def scored(seed, n=40):
    """Both classes occur, and there are many ties."""
    rng = np.random.default_rng(seed)
    truth = np.append([True, False], rng.random(n - 2) < 0.4)
    return truth, np.round(rng.normal(truth), seed % 3), rng.uniform(0.1, 3, n) if seed % 2 else None


@pytest.mark.parametrize("seed", range(30))
def test_curves_equal_scikit_learn(seed):
    truth, scores, weights = scored(seed)
    found, curve, given = (
        ranking(truth, scores, None, weights),
        curves(truth, scores, weights),
        {"sample_weight": weights},
    )
    assert found["roc_auc"].value == pytest.approx(metrics.roc_auc_score(truth, scores, **given))
    assert found["average_precision"].value == pytest.approx(metrics.average_precision_score(truth, scores, **given))
    assert all(0 <= one.low < one.value <= one.high <= 1 for one in found.values())
    fpr, tpr, thresholds = metrics.roc_curve(truth, scores, drop_intermediate=False, **given)
    assert np.allclose(curve.roc(), np.column_stack([fpr, tpr]))
    assert curve.thresholds.tolist() == thresholds[1:].tolist()
    precision, recall, _ = metrics.precision_recall_curve(truth, scores, **given)
    assert np.allclose(curve.precision_recall(), np.column_stack([recall, precision])[-2::-1])
    assert np.allclose(curve.at(1).counts, metrics.confusion_matrix(truth, scores >= 1, **given))


def test_interval_widths_approach_a_bootstraps():
    truth, scores, _ = scored(2, 3000)
    rng = np.random.default_rng(0)
    draws = [ranking(truth[rows], scores[rows]) for rows in rng.integers(0, 3000, (600, 3000))]
    for name, found in ranking(truth, scores).items():
        assert found.high - found.low == pytest.approx(3.92 * np.std([draw[name].value for draw in draws]), rel=0.1)


def test_copies_of_a_case_add_no_certainty():
    truth, scores, _ = scored(2)
    copied = ranking(np.tile(truth, 3), np.tile(scores, 3), list(range(40)) * 3)
    for name, once in ranking(truth, scores).items():
        assert (copied[name].low, copied[name].high, copied[name].n) == pytest.approx((once.low, once.high, 40))


def test_equal_scores_give_the_prevalence():
    found = ranking([True, False, False, False], [0.5] * 4)
    assert (found["average_precision"].value, found["roc_auc"].value) == (0.25, 0.5)


def test_one_class_has_no_ranking_and_no_threshold():
    assert all(one.value is None and one.reason for one in ranking([True, True], [0.1, 0.2]).values())
    assert best_threshold(curves([True, True], [0.1, 0.2]), FBeta()) is None
    with pytest.raises(ValueError, match="NaN"):
        curves([True, False], [math.nan, 1])


GOALS = {
    Cost(5, 1): lambda t: -5 * t.fn - t.fp,
    Cost(1, 50): lambda t: -t.fn - 50 * t.fp,
    FBeta(2): lambda t: t.f_beta(2),
    RecallFloor(0.8): lambda t: t.precision() if t.recall() >= 0.8 - 1e-9 else None,
    PrecisionFloor(0.7): lambda t: t.recall() if (t.precision() or 0) >= 0.7 - 1e-9 else None,
}


@pytest.mark.parametrize("goal", GOALS, ids=repr)
@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_best_threshold_equals_trying_every_one(goal, prevalence):
    for seed in range(12):
        truth, scores, _ = scored(seed)

        def merit(threshold, truth=truth, scores=scores):
            flagged = scores >= threshold
            return GOALS[goal](project(flagged[truth].mean(), flagged[~truth].mean(), prevalence or truth.mean()))

        merits = [found for found in map(merit, [*scores, math.inf]) if found is not None]
        threshold = best_threshold(curves(truth, scores), goal, prevalence)
        assert threshold is None if not merits else merit(threshold) == pytest.approx(max(merits))


def test_out_of_fold_removes_the_flattery_of_fitting_noise():
    rng = np.random.default_rng(0)
    samples = [(rng.permutation([True, False] * 20), rng.random(40)) for _ in range(60)]
    choices = [choose_threshold(truth, scores, Cost(1, 1), folds(40, strata=truth)) for truth, scores in samples]
    assert np.mean([choice.in_sample.accuracy() for choice in choices]) > 0.57
    assert np.mean([choice.out_of_fold.accuracy() for choice in choices]) == pytest.approx(0.5, abs=0.03)
    assert all(choice.metrics["recall"].value == choice.out_of_fold.recall() for choice in choices)


def test_projection_to_a_rare_event():
    assert project(0.95, 0.02, 0.01).precision() == pytest.approx(0.324, abs=5e-4)
    found = projection(rate(95, 100), rate(2, 100), 0.01, 10_000)
    values = {name: one.value for name, one in found.items()}
    assert values == pytest.approx({"precision": 95 / 293, "caught": 95, "missed": 5, "false_alarms": 198})
    assert all(one.low < one.value < one.high for one in found.values())
    assert projection(rate(0, 0), rate(2, 100), 0.01)["precision"].value is None


@pytest.mark.parametrize(
    "call",
    [lambda: Cost(0, 0), lambda: Cost(-1, 1), lambda: RecallFloor(95), lambda: FBeta(0), lambda: project(1, 0, 0)],
)
def test_impossible_goals_are_refused(call):
    with pytest.raises(ValueError):
        call()
