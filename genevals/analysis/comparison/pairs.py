"""Two targets side by side: which of their cases and checks pair, and the numbers of those that do."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genevals.analysis.comparison.matching import Match, match_cases
from genevals.analysis.comparison.measures import ALL_CHECKS, PASS_RATE, Change, Metric, Table, change
from genevals.analysis.comparison.samples import chance_of_passing_all, share_passing_all
from genevals.analysis.comparison.snapshot import CheckRecord, Snapshot, TargetRecord
from genevals.model.errors import InvalidInput, suggest


@dataclass(frozen=True)
class Pair:
    """A target of one run, and a target of the same or a later run."""

    earlier: Snapshot
    later: Snapshot
    names: tuple[str, str]

    def __post_init__(self) -> None:
        for run, name in zip((self.earlier, self.later), self.names, strict=True):
            if name not in run.targets:
                raise InvalidInput(f"the run of `{run.suite}` has no target `{name}`{suggest(name, run.targets)}")

    @property
    def before(self) -> TargetRecord:
        return self.earlier.targets[self.names[0]]

    @property
    def after(self) -> TargetRecord:
        return self.later.targets[self.names[1]]

    @cached_property
    def match(self) -> Match:
        inputs = {*self.earlier.inputs, *self.later.inputs}
        return match_cases(self.before, self.after, inputs, {*self.earlier.ratings, *self.later.ratings} - inputs)

    @cached_property
    def checks(self) -> dict[str, list[str]]:
        """By what became of them: `same`, `added`, `removed` or `edited`."""
        old, new = self.before.checks, self.after.checks
        same = [name for name in new if name in old and old[name].signature == new[name].signature]
        same = [name for name in same if self.check(name).metrics]
        return {
            "same": same,
            "added": [name for name in new if name not in old],
            "removed": [name for name in old if name not in new and name not in self.later.unselected_checks],
            "edited": [name for name in new if name in old and name not in same],
        }

    def check(self, name: str) -> PairedCheck:
        return PairedCheck(self, name, self.before.checks[name], self.after.checks[name])

    def all_checks(self) -> PairedCheck | None:
        """Passing every shared check, as if that were one. Losses that are spread thinly over many show only here."""
        names = [name for name in self.checks["same"] if PASS_RATE in self.check(name).metrics]
        if len(names) < 2:
            return None
        sides = self.before, self.after
        # Where one side allows only the estimate, both get it, so that they stay comparable.
        estimated = any(_lacks_samples(side, names) and _is_flaky(side, names) for side in sides)
        before, after = (_passing_all(side, names, estimated) for side in sides)
        return PairedCheck(self, ALL_CHECKS, before, after)


class PairedCheck(NamedTuple):
    """One check on both targets of a pair."""

    pair: Pair
    name: str
    before: CheckRecord
    after: CheckRecord

    @property
    def metrics(self) -> list[Metric]:
        """Those that both sides have; none unless the main one is among them."""
        known, ours = {metric.name for metric in self.before.metrics}, self.after.metrics
        return [metric for metric in ours if metric.name in known and ours[0].name in known]

    def tables(self, metric: Metric) -> tuple[Table, Table]:
        """The rows of the paired cases."""
        match = self.pair.match
        return self.before.tables[metric.table][match.before], self.after.tables[metric.table][match.after]

    def changes(self) -> list[Change]:
        pair, record = self.pair, self.after
        units = pair.match.after
        for side, places in ((pair.before, pair.match.before), (pair.after, pair.match.after)):
            units = np.asarray(side.clusters)[places] if side.clusters else units
        repeats = _usual_repeats(pair.before), _usual_repeats(pair.after)
        return [change(m, *self.tables(m), units, record.kind, record.settings, repeats) for m in self.metrics]


def _usual_repeats(side: TargetRecord) -> float:
    return float(np.mean(side.repeats)) if side.repeats else 1


def _lacks_samples(side: TargetRecord, checks: list[str]) -> bool:
    return not all(side.checks[name].samples for name in checks)


def _is_flaky(side: TargetRecord, checks: list[str]) -> bool:
    return any((side.checks[name].tables[PASS_RATE.table] % 1 > 0).any() for name in checks)


def _passing_all(side: TargetRecord, checks: list[str], estimated: bool) -> CheckRecord:
    records = [side.checks[name] for name in checks]
    if estimated or _lacks_samples(side, checks):
        table = chance_of_passing_all([record.tables[PASS_RATE.table] for record in records])
    else:
        table = share_passing_all([record.samples for record in records], side.repeats or [1] * len(side.cases))
    return CheckRecord(ALL_CHECKS, "", [PASS_RATE], {PASS_RATE.table: table})


def pair_up(earlier: Snapshot, later: Snapshot) -> list[Pair]:
    """By name. Where each run has one target under test, those two pair whatever they are called."""
    old, new = ([name for name, side in run.targets.items() if side.is_under_test] for run in (earlier, later))
    names = {name: name for name in new if name in old}
    old, new = ([name for name, side in run.targets.items() if side.gated] for run in (earlier, later))
    if len(old) == len(new) == 1 and new[0] not in names:
        names = {new[0]: old[0]} | names
    return [Pair(earlier, later, (before, after)) for after, before in names.items()]
