"""Better, worse or cannot tell: the verdict on each metric and check, allowing for how many are tested."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genevals import stats
from genevals.analysis.comparison.measures import Change, Table, is_scored
from genevals.analysis.comparison.pairs import Pair, PairedCheck

Verdict = Literal["better", "worse", "higher", "lower", "cannot tell"]


class JudgedChange(NamedTuple):
    """A change after Holm's correction. Its interval holds zero exactly when the verdict is `cannot tell`."""

    change: Change
    difference: stats.Estimate
    adjusted_p_value: float | None
    verdict: Verdict
    cases_to_tell: int | None


class CaseCounts(NamedTuple):
    """How many cases a check scored."""

    paired: int
    """On both sides."""
    unpaired: int
    """Only on the later side."""
    scored_before: int
    unscored: int
    """Paired cases that only the earlier side scored."""


class Moves(NamedTuple):
    """The cases that both sides scored, each with its pass rate or score."""

    ids: NDArray[np.object_]
    before: Table
    after: Table

    @property
    def broken(self) -> list[str]:
        """With repeats, a case passes if all of them do."""
        return list(self.ids[(self.before == 1) & (self.after < 1)])

    @property
    def fixed(self) -> list[str]:
        return list(self.ids[(self.before < 1) & (self.after == 1)])


class JudgedCheck(NamedTuple):
    check: PairedCheck
    changes: list[JudgedChange]
    """The main metric's comes first."""
    counts: CaseCounts
    moves: Moves

    @property
    def has_verdicts(self) -> bool:
        return self.changes[0].change.metric.name == "pass_rate"

    @property
    def deciding(self) -> list[JudgedChange]:
        return [judged for judged in self.changes if judged.change.metric.deciding]

    @property
    def leading(self) -> JudgedChange:
        """The change that speaks for the check: one that is worse, else one that is better, else the main one."""
        candidates = [self.changes[0], *self.deciding]
        clear = (judged for verdict in ("worse", "better") for judged in candidates if judged.verdict == verdict)
        return next(clear, candidates[0])


class Comparison(NamedTuple):
    pairs: Sequence[Pair]
    checks: list[JudgedCheck]
    all_checks: list[JudgedCheck]
    """Passing all checks, for each pair that shares several."""


def compare(pairs: Sequence[Pair]) -> Comparison:
    """The single checks are one family of tests, and passing them all is another.

    Chance makes a family look worse at most 2.5% of the time, since its tests are two-sided: 5% for both.
    """
    checks = [pair.check(name) for pair in pairs for name in pair.checks["same"]]
    overall = [check for pair in pairs if (check := pair.all_checks())]
    return Comparison(pairs, _judge_checks(checks), _judge_checks(overall))


def _judge_checks(checks: Sequence[PairedCheck]) -> list[JudgedCheck]:
    changes = [check.changes() for check in checks]
    judged = _judge_changes([change for of_check in changes for change in of_check])
    return [
        JudgedCheck(check, [next(judged) for _ in of_check], *_cases(check))
        for check, of_check in zip(checks, changes, strict=True)
    ]


def _judge_changes(changes: Sequence[Change]) -> Iterator[JudgedChange]:
    """The deciding metrics are corrected among themselves, so that showing more metrics costs them no power."""
    everything = [found.difference.p_value for found in changes]
    deciding = [p if found.metric.deciding else None for p, found in zip(everything, changes, strict=True)]
    adjusted = {False: stats.holm(everything), True: stats.holm(deciding)}
    sizes = {tier: max(1, len(family) - family.count(None)) for tier, family in adjusted.items()}
    for at, found in enumerate(changes):
        tier, difference = found.metric.deciding, found.difference
        p_value = adjusted[tier][at]
        verdict = _verdict(found, p_value)
        needed = difference.cases_to_tell(stats.ALPHA / sizes[tier]) if verdict == "cannot tell" else None
        yield JudgedChange(found, stats.agreeing_with(p_value, difference.estimate), p_value, verdict, needed)


def _verdict(found: Change, p_value: float | None) -> Verdict:
    value = found.difference.estimate.value
    if value is None or p_value is None or p_value >= stats.ALPHA:
        return "cannot tell"
    if found.metric.sign:
        return "better" if value * found.metric.sign > 0 else "worse"
    return "higher" if value > 0 else "lower"


def _cases(check: PairedCheck) -> tuple[CaseCounts, Moves]:
    metric = next((m for m in check.metrics if m.formula == "mean"), check.metrics[0])
    before, after = check.tables(metric)
    both = is_scored(before) & is_scored(after)
    paired = int(both.sum())
    counts = CaseCounts(
        paired,
        unpaired=int(is_scored(check.after.tables[metric.table]).sum()) - paired,
        scored_before=int(is_scored(check.before.tables[metric.table]).sum()),
        unscored=int(is_scored(before).sum()) - paired,
    )
    ids = np.array(check.pair.after.cases, object)[check.pair.match.after[both]]
    return counts, Moves(ids, before[both, 0], after[both, 0])
