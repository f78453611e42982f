import random
import warnings
from collections import Counter

import numpy as np
import pytest
from sklearn import metrics

from genevals.stats import Confusion, classification

TRUTH = [1, 0, 0, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0]
SCORES = [s / 100 for s in (95, 10, 80, 61, 5, 40, 30, 15, 55, 20, 88, 35, 8, 12, 72, 52, 25, 45, 18, 2)]


@pytest.fixture(autouse=True)
def quiet_scikit_learn():
    warnings.filterwarnings("ignore", module="sklearn")


def labelled(seed):
    rng = random.Random(seed)
    k, n = rng.randint(2, 6), rng.randint(2, 60)
    truth = [rng.randrange(k) for _ in range(n)]
    predicted = [label if rng.random() < 0.6 else rng.randrange(k) for label in truth]
    return truth, predicted, k, [rng.uniform(0.1, 3) for _ in truth] if seed % 2 else None


def same(ours, theirs):
    """Where we say None, scikit-learn says 0 or NaN."""
    return (theirs == 0 or np.isnan(theirs)) if ours is None else ours == pytest.approx(theirs, abs=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_equals_scikit_learn(seed):
    truth, predicted, _, weights = labelled(seed)
    table, given = Confusion.of(truth, predicted, weights=weights), {"sample_weight": weights}
    assert np.allclose(table.counts, metrics.confusion_matrix(truth, predicted, **given))
    assert same(table.accuracy(), metrics.accuracy_score(truth, predicted, **given))
    assert same(table.mcc(), metrics.matthews_corrcoef(truth, predicted, **given))
    for scheme in (None, "linear", "quadratic"):
        assert same(table.kappa(scheme), metrics.cohen_kappa_score(truth, predicted, weights=scheme, **given))
    for how in ("macro", "micro", "weighted"):
        ours = table.precision(average=how), table.recall(average=how), table.f_beta(2, average=how)
        theirs = metrics.precision_recall_fscore_support(truth, predicted, beta=2, average=how, **given)
        assert all(map(same, ours, theirs))
    each = metrics.precision_recall_fscore_support(truth, predicted, **given)
    tables = metrics.multilabel_confusion_matrix(truth, predicted, **given)
    for label, precision, recall, f1, ((tn, fp), _) in zip(table.labels, *each[:3], tables, strict=True):
        assert all(map(same, (table.precision(label), table.recall(label), table.f1(label)), (precision, recall, f1)))
        if tn + fp > 1e-9:
            assert same(table.false_positive_rate(label), fp / (fp + tn))
            assert same(table.specificity(label), tn / (fp + tn))


@pytest.mark.parametrize("seed", range(40))
def test_classification_has_the_tables_values_inside_its_intervals(seed):
    truth, predicted, k, weights = labelled(seed)
    positive = (None, 0, 1)[seed % 3]
    units = [index // 2 for index in range(len(truth))] if seed % 5 == 0 else None
    table = Confusion.of(truth, predicted, weights=weights)
    which = {"average": "macro"} if positive is None else {"positive": positive}
    for name, found in classification(truth, predicted, k, positive, units, weights).items():
        if name.endswith("_f1"):
            expected = table.f1(average=name.removesuffix("_f1"))
        elif name in ("accuracy", "baseline_accuracy", "kappa", "mcc"):
            expected = getattr(table, name)()
        else:
            expected = getattr(table, name)(**which)
        assert found.value == pytest.approx(expected, abs=1e-12), name
        if found.low is None:
            assert found.reason
        else:
            assert -1 <= found.low <= found.value <= found.high <= 1 and found.low < found.high
            assert {type(found.value), type(found.low), type(found.high), type(found.n)} == {float, int}


@pytest.mark.parametrize("seed", range(10))
def test_an_answer_that_is_no_class_is_wrong_and_joins_no_average(seed):
    truth, predicted, k, _ = labelled(seed)
    predicted[::4] = [k] * len(predicted[::4])
    known = sorted({*truth, *predicted} - {k})
    found = classification(truth, predicted, k + 1, ignore=k)
    assert same(found["accuracy"].value, metrics.accuracy_score(truth, predicted))
    for how in ("macro", "micro", "weighted"):
        assert same(found[f"{how}_f1"].value, metrics.f1_score(truth, predicted, labels=known, average=how))


@pytest.mark.parametrize(("threshold", "counts"), [(0.5, (4, 2, 3, 11)), (0.3, (6, 0, 5, 9))])
def test_twenty_emails(threshold, counts):
    table = Confusion.of(TRUTH, [score >= threshold for score in SCORES])
    assert (table.tp, table.fn, table.fp, table.tn) == counts
    assert table.baseline_accuracy() == 0.7


def test_a_detector_that_flags_nothing():
    found = classification([1] * 50 + [0] * 950, [0] * 1000, 2, 1)
    assert found["accuracy"].value == found["baseline_accuracy"].value == 0.95
    assert found["recall"].value == found["f1"].value == found["kappa"].value == 0
    assert found["precision"].value is None and found["mcc"].value is None


def test_a_perfect_small_sample_still_leaves_doubt():
    for name, found in classification([0, 1] * 10, [0, 1] * 10, 2, 1).items():
        assert found.high - found.low > 0.1, name


def test_copies_of_a_case_add_no_certainty():
    truth, predicted = TRUTH, [score >= 0.5 for score in SCORES]
    copied = classification(truth * 5, predicted * 5, 2, 1, list(range(20)) * 5)
    for name, once in classification(truth, predicted, 2, 1).items():
        assert (copied[name].low, copied[name].high, copied[name].n) == pytest.approx((once.low, once.high, once.n))


def test_no_cases_gives_the_same_names_all_undefined():
    empty = classification([], [], 2, 1)
    assert empty.keys() == classification([0, 1], [0, 1], 2, 1).keys()
    assert all(found.value is None and found.reason for found in empty.values())


def test_tables_add_whatever_their_labels():
    total = Confusion.of("ab", "ac") + Confusion.of("dba", "abb")
    assert total == Confusion.of("abdba", "acabb")


def test_labels_keep_their_order_and_none_is_dropped():
    assert Confusion.of(["b", None, 10], ["a", 2, "a"], labels=["z", "b"]).labels == ("z", "b", 2, 10, None, "a")


def test_overlap_counts_multisets():
    assert Confusion.overlap(["oslo"], ["oslo"] * 5).f1() == pytest.approx(1 / 3)
    table = Confusion.overlap(Counter("ab"), iter("aa"))
    assert (table.precision(), table.recall()) == (0.5, 0.5)
    assert Confusion.overlap([], []).f1() is None


def test_misuse_is_named():
    with pytest.raises(ValueError, match="against_rest"):
        _ = Confusion.of("ab", "ab").tp
    with pytest.raises(ValueError, match="same length"):
        classification([0], [0, 1], 2)
    with pytest.raises(ValueError, match="from 0 to 1"):
        classification([0], [2], 2)


@pytest.mark.parametrize("n", [300, 3000])
def test_the_order_of_cases_changes_no_interval(n):
    pairs = np.random.default_rng(0).integers(0, 4, (n, 2))
    backwards = classification(*pairs[::-1].T, 4)
    for name, found in classification(*pairs.T, 4).items():
        assert (found.low, found.high) == pytest.approx((backwards[name].low, backwards[name].high), abs=1e-12)
