"""Better, worse or cannot tell: the verdict on each metric and check, allowing for how many are tested."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict, astuple

from genevals import stats
from genevals.analysis.comparison.measures import Change, is_scored
from genevals.analysis.comparison.pairs import Pair, PairedCheck, pair_up
from genevals.analysis.comparison.snapshot import Snapshot
from genevals.analysis.metrics import VERDICTS
from genevals.model.errors import InvalidInput
from genevals.model.metric import PASS_RATE
from genevals.store.summary import CheckChange, ConfusionTable, Edits, MetricChange, MovedCase, RunComparison, Trend

FORMAT = 1
MOVED_LISTED = 10
NAMED = 8


class JudgedCheck(NamedTuple):
    """A check's entry in a comparison, and the changes behind it."""

    pair: Pair
    changes: list[Change]
    entry: CheckChange


class JudgedPairs:
    """The single checks are one family of tests, and passing them all is another.

    Chance makes a family look worse at most 2.5% of the time, since its tests are two-sided: 5% for both.
    """

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.pairs = pairs
        self.checks = _judge_family([check for pair in pairs for check in pair.shared.values()])
        self.all_checks = _judge_family([check for pair in pairs if (check := pair.all_checks())])

    def described(
        self, before: str | None, after: str | None, runs: tuple[Snapshot, Snapshot] | None = None
    ) -> RunComparison:
        """With `runs`, their targets that are in no pair are named."""
        pairs = self.pairs
        checks, all_checks = (
            {self._key(one.entry): one.entry for one in some} for some in (self.checks, self.all_checks)
        )
        comparison = RunComparison(FORMAT, before, after, checks, all_checks, {}, [])
        comparison.changes["cases"] = _all_edits([pair.cases for pair in pairs])
        comparison.changes["checks"] = _all_edits([pair.checks for pair in pairs])
        comparison.changes["targets"] = _unpaired_targets(pairs, *runs) if runs else Edits([], [], [])
        comparison.notes += _notes(pairs, comparison)
        return comparison

    def _key(self, entry: CheckChange) -> str:
        old, new = entry.targets
        if len(self.pairs) == 1:
            return entry.check
        return f"{entry.check} on {new}" if old == new else f"{entry.check}: {old} → {new}"


def compare_targets(run: Snapshot, names: Sequence[str] = ()) -> RunComparison:
    """Every two of these targets, by default of all."""
    names = list(dict.fromkeys(names or run.targets))
    if len(names) < 2:
        raise InvalidInput("a comparison needs a second run, or two targets of this one")
    judged = JudgedPairs([Pair(run, run, two) for two in combinations(names, 2)])
    return judged.described(names[0], names[1]) if len(names) == 2 else judged.described(None, None)


def compare_runs(earlier: Snapshot, later: Snapshot, labels: tuple[str, str], names: Sequence[str]) -> RunComparison:
    """Targets pair by name. Two `names` are a target of the earlier run and one of the later."""
    if len(names) > 2:
        raise InvalidInput("with two runs, name one target that both have, or a target of each")
    if names:
        return JudgedPairs([Pair(earlier, later, (names[0], names[-1]))]).described(*labels)
    return JudgedPairs(pair_up(earlier, later)).described(*labels, (earlier, later))


def _judge_family(checks: Sequence[PairedCheck]) -> list[JudgedCheck]:
    changes = [[check.change(metric) for metric in check.metrics] for check in checks]
    deciding = [metric.name in check.after.deciding for check in checks for metric in check.metrics]
    judged = _corrected([change for of_check in changes for change in of_check], deciding)
    return [
        JudgedCheck(check.pair, of_check, _entry(check, {metric.name: next(judged) for metric in check.metrics}))
        for check, of_check in zip(checks, changes, strict=True)
    ]


def _corrected(changes: Sequence[Change], deciding: Sequence[bool]) -> Iterator[MetricChange]:
    """The deciding metrics are corrected among themselves, so that showing more metrics costs them no power."""
    everything = [found.difference.p_value for found in changes]
    of_deciding = [p_value if decides else None for p_value, decides in zip(everything, deciding, strict=True)]
    adjusted = {False: stats.holm(everything), True: stats.holm(of_deciding)}
    sizes = {tier: max(1, len(family) - family.count(None)) for tier, family in adjusted.items()}
    for at, (found, tier) in enumerate(zip(changes, deciding, strict=True)):
        difference, p_value = found.difference, adjusted[tier][at]
        verdict, estimate = _trend(found, p_value), stats.agreeing_with(p_value, difference.estimate)
        needed = difference.cases_to_tell(stats.ALPHA / sizes[tier]) if verdict == "cannot tell" else None
        yield MetricChange(found.before, found.after, estimate, difference.p_value, p_value, verdict, needed, tier)


def _trend(found: Change, p_value: float | None) -> Trend:
    value = found.difference.estimate.value
    if value is None or p_value is None or p_value >= stats.ALPHA:
        return "cannot tell"
    if found.metric.sign:
        return "better" if value * found.metric.sign > 0 else "worse"
    return "higher" if value > 0 else "lower"


def _entry(check: PairedCheck, metrics: dict[str, MetricChange]) -> CheckChange:
    main = check.metrics[0]
    candidates = [name for name, found in metrics.items() if name == main.name or found.deciding]
    clear = (name for verdict in ("worse", "better") for name in candidates if metrics[name].verdict == verdict)
    leading = next(clear, main.name)
    listed_by = next((metric for metric in check.metrics if metric.formula == "mean"), main)
    before, after = check.tables(listed_by)
    both, has_verdicts = is_scored(before) & is_scored(after), main.name == PASS_RATE.name
    ids, old, new = np.array(check.pair.after.cases, object)[check.pair.new[both]], before[both, 0], after[both, 0]
    flipped = ((old == 1) != (new == 1)) & has_verdicts
    distance = np.where(flipped, 0, abs(new - old))
    farthest = [at for at in np.argsort(-distance, kind="stable")[:MOVED_LISTED] if distance[at] > 1e-12]
    table = stats.Confusion.of((old == 1).tolist(), (new == 1).tolist(), (False, True)) if has_verdicts else None
    return CheckChange(
        **asdict(metrics[leading]),
        check=check.name,
        targets=check.pair.names,
        metric=leading,
        paired=len(ids),
        unpaired=int(is_scored(check.after.table(listed_by)).sum()) - len(ids),
        scored_before=int(is_scored(check.before.table(listed_by)).sum()),
        unscored=int(is_scored(before).sum()) - len(ids),
        fixed=int(table.fp) if table else None,
        broken=int(table.fn) if table else None,
        still_passing=int(table.tp) if table else None,
        still_failing=int(table.tn) if table else None,
        confusion=ConfusionTable.of(table, labels=VERDICTS) if table else None,
        fixed_cases=list(ids[flipped & (new == 1)]),
        broken_cases=list(ids[flipped & (old == 1)]),
        moved=[MovedCase(ids[at], float(old[at]), float(new[at])) for at in farthest],
        metrics=metrics,
        declared={metric.name: metric for metric in check.metrics},
    )


def _all_edits(each: Sequence[Edits]) -> Edits:
    return Edits(*(_merged(astuple(edits)[kind] for edits in each) for kind in range(3)))


def _unpaired_targets(pairs: Sequence[Pair], earlier: Snapshot, later: Snapshot) -> Edits:
    old, new = {*(pair.names[0] for pair in pairs), *later.unselected_targets}, {pair.names[1] for pair in pairs}
    return Edits(
        added=[name for name, target in later.targets.items() if name not in new and target.is_under_test],
        removed=[name for name, target in earlier.targets.items() if name not in old and target.is_under_test],
        edited=[],
    )


def _merged(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED:,} more" if names[NAMED:] else "")


def _notes(pairs: Sequence[Pair], comparison: RunComparison) -> Iterator[str]:
    if not all(pair.earlier.finished and pair.later.finished for pair in pairs):
        yield "A run does not have all its results, so this covers only some of the cases."
    fields = _merged(pair.edited_fields for pair in pairs)
    one_run = any(pair.earlier is pair.later for pair in pairs)
    words = {"added": "only in the second", "removed": "only in the first", "edited": "different"} if one_run else {}
    for nouns, edits in comparison.changes.items():
        for kind, names in asdict(edits).items():
            where = f" in {listed(fields)}" if (nouns, kind) == ("cases", "edited") else ""
            if names:
                what = f"{len(names):,} {nouns if names[1:] else nouns[:-1]} {words.get(kind, kind)}{where}"
                yield f"Not compared: {what}: {listed(names)}."
    if not one_run and (ignored := _merged(pair.ignored_fields for pair in pairs)):
        yield f"Cases were paired though they differ in {listed(ignored)}, which no prompt or check names."
