"""With repeats, a relation is held against how often the target disagrees with itself."""

import pytest
from scipy.stats import binomtest

from genevals.analysis.relations import Chance

TEXTS = [f"please look at parcel number {number}" for number in range(40)]
UPPERCASE = {"transform": "uppercase", "shrink": 0}


def noisy(seed, flips, answer="True"):
    """Each answer has its own draw, whatever the order in which the requests arrive."""
    return f"""
asked = {{}}

async def noisy(prompt):
    asked[prompt] = asked.get(prompt, 0) + 1
    draw = random.Random(f"{seed} {{prompt}} {{asked[prompt]}}")
    return str(({answer}) != (draw.random() < {flips}))
"""


def test_a_merely_random_target_is_not_blamed(relate):
    relations = UPPERCASE, {"transform": "typos", "variants": 2, "shrink": 0}
    exit_codes = []
    for seed in range(100):
        done = relate("noisy", TEXTS[:20], *relations, source=noisy(seed, (0.5, 0.3, 0.1, 0.03)[seed % 4]), repeats=2)
        exit_codes.append(done.exit_code)
    print({code: exit_codes.count(code) for code in (0, 1, 3)})
    assert exit_codes.count(1) <= 10
    assert exit_codes.count(0) >= 75


def test_a_fault_shows_through_noise(relate):
    done = relate("noisy", TEXTS, UPPERCASE, source=noisy(0, 0.1, "prompt.isupper()"), repeats=3)
    metrics = done.check("uppercase")["metrics"]
    assert done.exit_code == 1
    assert "more than noise" in done.summary["reason"]
    assert metrics["noise_rate"]["low"] < 2 * 0.1 * 0.9 < metrics["noise_rate"]["high"]
    assert metrics["excess_violation_rate"]["low"] < 0.82 - 0.18 < metrics["excess_violation_rate"]["high"]
    assert done.summary["spending"]["app"]["calls"] == 40 * 3 * 2


@pytest.mark.parametrize(("answer", "exit_code"), [("prompt.isupper()", 0), ("True", 1)])
def test_an_answer_that_must_change_is_held_to_the_same_floor(relate, answer, exit_code):
    for expect in ("different", {"mapping": {"True": "False", "False": "True"}}):
        done = relate("noisy", TEXTS, {**UPPERCASE, "expect": expect}, source=noisy(1, 0.1, answer), repeats=3)
        assert done.check("uppercase")["failed"]
        assert done.exit_code == exit_code


@pytest.mark.parametrize(("shift", "exit_code"), [(1, 0), (-1, 1)])
def test_a_noisy_score_is_blamed_only_for_moving_the_wrong_way(relate, shift, exit_code):
    source = f"draw = random.Random(0)\nasync def score(prompt): return draw.gauss({shift} * prompt.isupper(), 0.5)"
    done = relate("score", TEXTS, {**UPPERCASE, "expect": "increases"}, source=source, repeats=3)
    assert done.exit_code == exit_code


def test_repeats_do_not_excuse_a_steady_target(relate):
    done = relate("shouting", ["help", "see file_name"], UPPERCASE, repeats=2)
    assert done.exit_code == 1
    assert done.check("uppercase")["metrics"]["noise_rate"]["value"] == 0


def test_one_steadily_broken_case_is_not_lost_in_the_noise_of_others(relate):
    source = noisy(2, "0.3 * ('1' not in prompt)", "prompt == 'PLEASE LOOK AT PARCEL NUMBER 1'")
    done = relate("noisy", TEXTS, UPPERCASE, source=source, repeats=8)
    assert done.check("uppercase")["noise_test"]["p_value"] > 0.05
    assert done.exit_code == 1
    assert "case 2 failed in all 8 repeats" in done.summary["reason"]


def test_noise_that_would_hide_any_fault_is_undecided(relate):
    done = relate("chatty", TEXTS, UPPERCASE, source="async def chatty(prompt): return random.random()", repeats=2)
    assert done.exit_code == 3
    assert "no fault could show" in done.summary["reason"]


def test_a_gate_may_bound_the_excess_and_is_undecided_without_repeats(relate):
    relation = {**UPPERCASE, "gate": {"excess_violation_rate": {"max": 0.2}}}
    done = relate("noisy", TEXTS, relation, source=noisy(0, 0.5), repeats=3)
    assert done.exit_code == 0
    assert "the target disagrees with itself" in done.output
    assert relate("noisy", TEXTS, relation, source=noisy(0, 0.5)).exit_code == 3


@pytest.mark.parametrize(("only_changed", "only_unchanged"), [(5, 0), (12, 4), (3, 9)])
def test_with_one_variant_the_test_is_the_exact_sign_test(only_changed, only_unchanged):
    chance = Chance()
    for violations, is_noisy in [(1, False)] * only_changed + [(0, True)] * only_unchanged + [(1, True), (0, False)]:
        chance.add(violations, 1, is_noisy)
    expected = binomtest(only_changed, only_changed + only_unchanged, alternative="greater").pvalue
    assert chance.p_value == pytest.approx(expected)
