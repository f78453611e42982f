"""The gate of `--baseline`. It fails on a significant drop, passes on evidence of none, and is otherwise undecided."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from genevals.analysis.comparison.description import describe, listed
from genevals.analysis.comparison.measures import ALL_CHECKS, Change
from genevals.analysis.comparison.pairs import Pair, pair_up
from genevals.analysis.comparison.snapshot import CheckRecord, Snapshot
from genevals.analysis.comparison.verdicts import Comparison, JudgedChange, JudgedCheck, compare
from genevals.analysis.gates import Decision, GateResult
from genevals.analysis.sections import Study
from genevals.stats import Estimate
from genevals.store import BASELINE
from genevals.suite.model import DEFAULT_MARGIN

NEGLIGIBLE = 0.2
"""Losses up to this share of the margin need no interval."""

_RENEW = "if that is meant, save this run as the new baseline"


class Rule(NamedTuple):
    """The suite's `regression` setting."""

    margin: float | None = DEFAULT_MARGIN
    """None if nothing needs ruling out."""
    any_broken_fails: bool = False

    @classmethod
    def of(cls, setting: str | Mapping[str, float]) -> Rule:
        if isinstance(setting, Mapping):
            return cls(setting["margin"])
        return cls(any_broken_fails=True) if setting == "any" else cls(margin=None)

    @property
    def requirement(self) -> str:
        if self.any_broken_fails:
            return "no newly broken case"
        return "no significant regression" if self.margin is None else f"no regression (margin {self.margin:g})"


class Ruling(NamedTuple):
    status: Decision | Literal["skip"]
    reason: str


def section(study: Study) -> dict[str, Any]:
    earlier = Snapshot.load(study.run.path / BASELINE)
    later = Snapshot.of(study.run, study.observed)
    comparison = compare(pair_up(earlier, later))
    return {
        "comparison": describe(comparison, f"the baseline of {earlier.started[:10]}", "this run", (earlier, later)),
        "gates": regression_gates(earlier, later, comparison, Rule.of(study.manifest.settings["regression"])),
    }


def regression_gates(earlier: Snapshot, later: Snapshot, comparison: Comparison, rule: Rule) -> list[GateResult]:
    gates = []
    for target, check, ruling in _rulings(earlier, later, comparison, rule):
        status, reason = ruling if later.finished else Ruling("undecided", "the run does not have all its results")
        gates.append(
            GateResult(
                target=target,
                check=check,
                kind="regression",
                requirement=rule.requirement,
                status=status,
                reason=reason,
            )
        )
    return gates


def _rulings(
    earlier: Snapshot, later: Snapshot, comparison: Comparison, rule: Rule
) -> Iterator[tuple[str, str, Ruling]]:
    gated = [name for name, target in later.targets.items() if target.gated]
    pairs = {pair.names[1]: pair for pair in comparison.pairs if pair.after.gated}
    if not gated:
        yield next(iter(later.targets), ""), ALL_CHECKS, Ruling("undecided", "no target is gated")
    for target in gated:
        if target not in pairs:
            yield target, ALL_CHECKS, _changed("the baseline has no such target")
            continue
        for check, ruling in _of_pair(pairs[target], comparison, rule):
            yield target, check, ruling
    accounted_for = {*(pair.names[0] for pair in pairs.values()), *later.unselected_targets}
    for name, record in earlier.targets.items():
        if record.gated and name not in accounted_for:
            yield name, ALL_CHECKS, _changed(f"the baseline's target `{name}` was removed, renamed or is not gated")


def _changed(what: str) -> Ruling:
    """Whatever the baseline held and the suite no longer does might be just what broke."""
    return Ruling("undecided", f"{what}; {_RENEW}")


def _decides(check: CheckRecord) -> bool:
    return any(metric.deciding for metric in check.metrics)


def _of_pair(pair: Pair, comparison: Comparison, rule: Rule) -> Iterator[tuple[str, Ruling]]:
    compared = [
        judged
        for judged in (*comparison.checks, *comparison.all_checks)
        if judged.check.pair is pair and judged.deciding and (judged.counts.scored_before or judged.counts.unpaired)
    ]
    lost = dict(_lost_checks(pair))
    if not compared and lost.keys().isdisjoint(pair.after.checks):
        yield ALL_CHECKS, _changed("it has no check in common with the baseline")
    yield from lost.items()
    for judged in compared:
        yield judged.check.name, _of_check(judged, rule, pair.later.whole)
    if pair.match.edited:
        yield ALL_CHECKS, _changed(f"cases were edited since the baseline: {listed(pair.match.edited)}")
    if pair.match.removed and pair.later.whole:
        yield ALL_CHECKS, _changed(f"cases were removed since the baseline: {listed(pair.match.removed)}")


def _lost_checks(pair: Pair) -> Iterator[tuple[str, Ruling]]:
    """The checks that the baseline was gated on, and that this run cannot be."""
    old, new = ({name for name, check in side.checks.items() if _decides(check)} for side in (pair.before, pair.after))
    for name in pair.checks["removed"]:
        if name in old:
            yield name, _changed("the check was removed or renamed since the baseline")
    for name in pair.checks["edited"]:
        if name in old | new:
            yield name, _changed("the check or its judge was edited since the baseline")
    for name in pair.checks["same"]:
        if name in old - new:
            yield name, _changed("the check no longer says which way is better")


def _of_check(judged: JudgedCheck, rule: Rule, whole: bool) -> Ruling:
    counts, strict = judged.counts, rule.any_broken_fails and judged.has_verdicts
    if strict and (broken := judged.moves.broken):
        return Ruling("fail", f"{len(broken):,} broken: {listed(broken)}")
    if worse := [found for found in judged.deciding if found.verdict == "worse"]:
        return Ruling("fail", f"{_in_words(worse[0])}, which is significantly worse")
    scored_now, scored_then = counts.paired + counts.unpaired, counts.paired + counts.unscored
    if not whole and not scored_now and not scored_then:
        return Ruling("skip", "none of its cases is in this selection")
    if 2 * counts.paired < scored_now:
        return _changed(f"only {counts.paired:,} of its {scored_now:,} scored cases pair with the baseline's")
    before = counts.scored_before if whole else scored_then
    if 2 * counts.paired < before or (strict and counts.unscored):
        return _changed(f"only {counts.paired:,} of the baseline's {before:,} scored cases are still scored")
    rulings = [_of_metric(found, rule.margin) for found in judged.deciding]
    return next((ruling for ruling in rulings if ruling.status != "pass"), rulings[0])


def _of_metric(judged: JudgedChange, margin: float | None) -> Ruling:
    """The ruling on a metric that is not significantly worse."""
    found, difference = judged.change, judged.difference
    if difference.value is None:
        return Ruling("undecided", f"{found.metric.name} cannot be compared: {difference.reason}")
    words = _in_words(judged)
    if margin is None:
        return Ruling("pass", f"{words}, which is not significantly worse")
    scale, sign = _scale(found), found.metric.sign
    allowed = margin * scale
    # A case that is now an error or a skip may have lost everything.
    unknown = found.unscored_share * scale
    largest_loss = unknown + _largest_loss(difference, sign)
    if largest_loss < allowed:
        return Ruling("pass", f"{words}, which rules out a loss of {allowed:.3g}")
    losses = unknown + found.losses()
    if losses <= NEGLIGIBLE * allowed:
        how_much = f"the cases that got worse cost only {losses:.2g}" if losses else "no case got worse"
        return Ruling("pass", f"{words}: {how_much}")
    # No net loss is not enough alone: a noisy target that is truly 10 points down often shows none.
    if sign * difference.value >= unknown and largest_loss < 2 * allowed:
        return Ruling("pass", f"{words}: no net loss, and a loss of {2 * allowed:.3g} is ruled out")
    if unknown:
        unscored = f"{found.unscored_share:.1%} of the baseline's figure rests on cases that are now errors or skips"
        return _changed(f"{words}, but {unscored}")
    advice = "fix the cases that got worse, add cases or repeats, widen `regression: {margin}`, or save a new baseline"
    return Ruling("undecided", f"{words}, which does not rule out a loss of {allowed:.3g}; {advice}")


def _largest_loss(difference: Estimate, sign: int) -> float:
    """The bad end of the interval, as a loss."""
    if difference.low is None or difference.high is None:
        return math.inf
    return -difference.low if sign > 0 else difference.high


def _scale(found: Change) -> float:
    """What a margin is a share of: the metric's range, or where that is unknown, the baseline's figure."""
    bounds = found.metric.bounds
    return bounds[1] - bounds[0] if bounds else abs(found.before or 0)


def _in_words(judged: JudgedChange) -> str:
    found, difference = judged.change, judged.difference
    interval = "" if difference.low is None else f" (change, 95%: {difference.low:+.3g} to {difference.high:+.3g})"
    return f"{found.metric.name} went from {found.before:.4g} to {found.after:.4g}{interval}"
