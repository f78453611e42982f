"""Short versions of the hard cases in benchmarks/coverage.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from genevals import stats

benchmark = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "benchmarks/coverage.py"))


@pytest.mark.parametrize("closeness", [0.3, 0.9])
def test_agreement_on_top_heavy_ratings(closeness):
    found = benchmark.agreement_coverage(30, closeness, 60)
    assert min(covered for covered, _ in found.values()) >= 0.92
    assert found["Spearman"][1] < 0.7, "an interval is still given where there is something to go on"


def test_agreement_that_rests_on_two_items_has_no_interval():
    ratings = [5] * 28 + [1, 2]
    pairs = list(zip(ratings, ratings, strict=True))
    for found in (
        stats.rank_correlation(ratings, ratings),
        stats.weighted_kappa(ratings, ratings),
        stats.krippendorff_alpha(pairs, "ordinal"),
    ):
        assert (found.value, found.low) == (pytest.approx(1), None) and "too few items" in found.reason


def test_twenty_clusters_allow_for_a_rare_large_one():
    assert min(covered for covered, _ in benchmark.rare_cluster_coverage(20, 20, 200).values()) >= 0.92


def test_uneven_units_are_taken_for_clusters_and_missing_repeats_are_not():
    clusters, repeats = np.repeat(range(20), [2, 3, 4, 5] * 5), np.repeat(range(20), 3)[1:]
    for figure in (
        lambda ones, units: stats.share(ones, None, units),
        lambda ones, units: stats.mean(ones, units, (0, 1)),
    ):
        assert figure([1] * len(clusters), clusters.tolist()).low < 0.55
        assert figure([1] * len(repeats), repeats.tolist()).low == pytest.approx(stats.rate(20, 20).low, abs=0.01)


def test_a_suite_with_few_clusters_allows_for_a_large_one(project):
    def lows(clusters):
        project.write("cases.jsonl", [{"output": "a", "thread": n // 3} for n in range(3 * clusters)])
        checks = [{"equals": "a"}, {"chrf": {"reference": "a", "gate": False}}]
        done = project.run({"cases": "cases.jsonl", "cluster": "thread", "checks": checks})
        figures = [done.check("equals"), done.check("chrf"), *done.summary["targets"].values()]
        return [found["low"] for each in figures for name, found in each["metrics"].items() if name != "error_rate"]

    assert max(lows(20)) < 0.55
    assert lows(100) == pytest.approx([stats.rate(100, 100).low] * 4)


@pytest.mark.parametrize(
    ("checks", "noise", "where", "trials"),
    [(1, 0, "one", 200), (1, 1, "one", 400), (5, 0.3, "all", 100), (20, 0, "spread", 60), (20, 0, "one", 60)],
)
def test_a_ten_point_drop_is_seldom_green(checks, noise, where, trials):
    assert benchmark.gate_outcomes(checks, noise, 0.9, where, trials)["pass"] <= 0.05


@pytest.mark.parametrize("checks", [1, 5, 20])
def test_an_unchanged_deterministic_run_is_always_green(checks):
    for cases in (1, 8, 50):
        assert benchmark.gate_outcomes(checks, 0, 0.55, None, 5, cases)["pass"] == 1


def test_enough_cases_make_a_noisy_target_green():
    assert benchmark.gate_outcomes(1, 0.3, 0.9, None, 50, cases=500)["pass"] >= 0.9


@pytest.mark.parametrize("ratings", [False, True])
def test_one_repeat_against_five_seldom_regresses(ratings):
    assert benchmark.false_regressions_by_repeats(1, 5, 1, 0.95, 300, ratings) <= 0.05
