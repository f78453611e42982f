"""Two targets side by side. A case or check that was added, removed or edited is named, and never paired."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from genevals.analysis.columns import ALL_CHECKS
from genevals.analysis.comparison.measures import CaseTable, Change, change
from genevals.analysis.comparison.snapshot import CHECKSUM, OWN_CHECKS, CheckRecord, Digit, Snapshot, TargetRecord
from genevals.analysis.metrics import statistic_of
from genevals.model.errors import InvalidInput, suggest
from genevals.model.metric import PASS_RATE, Metric
from genevals.store.summary import Edits


class Pair:
    """A target of one run, and a target of the same or a later run."""

    def __init__(self, earlier: Snapshot, later: Snapshot, names: tuple[str, str]) -> None:
        for run, name in zip((earlier, later), names, strict=True):
            if name not in run.targets:
                raise InvalidInput(f"the run of `{run.suite}` has no target `{name}`{suggest(name, run.targets)}")
        self.earlier, self.later, self.names = earlier, later, names
        self.before, self.after = earlier.targets[names[0]], later.targets[names[1]]
        self.edited_fields: list[str] = []
        self.ignored_fields: list[str] = []
        """They differ, and were not taken as edits."""
        self._match_cases()

    def _match_cases(self) -> None:
        before, after = self.before, self.after
        inputs = {*self.earlier.inputs, *self.later.inputs}
        ratings = {*self.earlier.ratings, *self.later.ratings} - inputs
        places = {case: place for place, case in enumerate(before.cases)}
        found = np.array([places.get(case, -1) for case in after.cases], np.intp)
        new = np.flatnonzero(found >= 0)
        old, edited = found[new], np.zeros(len(new), bool)
        # A field that only one side has is mostly the other side's recorded output.
        for name in sorted(before.fields.keys() & after.fields.keys() - ratings | {OWN_CHECKS}):
            was, now = _checksums(before, name), _checksums(after, name)
            differs = was[old] != now[new]
            if differs.any() and (name in inputs or _identifies(was, now)):
                edited |= differs
                self.edited_fields.append(name)
            elif differs.any():
                self.ignored_fields.append(name)
        self.old, self.new = old[~edited], new[~edited]
        """The positions of the paired cases on each side."""
        kept, is_whole = set(after.cases), self.later.whole and self.later.finished
        self.cases = Edits(
            added=[case for case in after.cases if case not in places],
            removed=[case for case in before.cases if case not in kept and is_whole],
            edited=[after.cases[place] for place in new[edited]],
        )

    @cached_property
    def shared(self) -> dict[str, PairedCheck]:
        """The checks that are the same on both sides."""
        old, new = self.before.checks, self.after.checks
        alike = (PairedCheck(self, name, old[name], new[name]) for name in new if name in old)
        return {one.name: one for one in alike if one.before.signature == one.after.signature and one.metrics}

    @property
    def checks(self) -> Edits:
        old, new = self.before.checks, self.after.checks
        return Edits(
            added=[name for name in new if name not in old],
            removed=[name for name in old if name not in new and name not in self.later.unselected_checks],
            edited=[name for name in new if name in old and name not in self.shared],
        )

    def all_checks(self) -> PairedCheck | None:
        """Passing every shared check, as if that were one. Losses that are spread thinly over many show only here."""
        checks = [check for check in self.shared.values() if PASS_RATE in check.metrics]
        if len(checks) < 2:
            return None
        old, new = [check.before for check in checks], [check.after for check in checks]
        # Where one side allows only the estimate, both get it, so that they stay comparable.
        estimated = any(_lacks_samples(side) and _is_flaky(side) for side in (old, new))
        before, after = _passing_all(self.before, old, estimated), _passing_all(self.after, new, estimated)
        return PairedCheck(self, ALL_CHECKS.name, before, after)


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

    def tables(self, metric: Metric) -> tuple[CaseTable, CaseTable]:
        """The rows of the paired cases."""
        return self.before.table(metric)[self.pair.old], self.after.table(metric)[self.pair.new]

    def change(self, metric: Metric) -> Change:
        pair, statistic = self.pair, statistic_of(metric, self.after.kind, self.after.settings)
        units = pair.new
        for side, places in ((pair.before, pair.old), (pair.after, pair.new)):
            units = np.asarray(side.clusters)[places] if side.clusters else units
        before, after = (float(np.mean(side.repeats or 1)) for side in (pair.before, pair.after))
        return change(metric, statistic, *self.tables(metric), units, (before, after))


def pair_up(earlier: Snapshot, later: Snapshot) -> list[Pair]:
    """By name. Where each run has one target under test, those two pair whatever they are called."""
    old, new = ([name for name, side in run.targets.items() if side.is_under_test] for run in (earlier, later))
    names = {name: name for name in new if name in old}
    old, new = ([name for name, side in run.targets.items() if side.gated] for run in (earlier, later))
    if len(old) == len(new) == 1 and new[0] not in names:
        names = {new[0]: old[0]} | names
    return [Pair(earlier, later, (before, after)) for after, before in names.items()]


def _checksums(target: TargetRecord, field: str) -> Any:
    return np.frombuffer(target.fields.get(field, bytes(CHECKSUM.itemsize * len(target.cases))), CHECKSUM)


def _identifies(was: Any, now: Any) -> bool:
    """Whether a field that the suite never names is an input all the same, like a recorded answer's question.

    Such a field tells the cases apart, unlike a flag or a model's name, and mostly stays, unlike a timestamp.
    Leaving out the cases whose flag changed would hide the very changes that are asked about.
    """
    distinct = len(np.unique(now)) >= 0.8 * len(now) and len(np.unique(was)) >= 0.8 * len(was)
    return distinct and 2 * len(np.intersect1d(was, now)) >= min(len(np.unique(was)), len(np.unique(now)))


def _lacks_samples(checks: Sequence[CheckRecord]) -> bool:
    return not all(check.samples for check in checks)


def _is_flaky(checks: Sequence[CheckRecord]) -> bool:
    return any((check.table(PASS_RATE) % 1 > 0).any() for check in checks)


def _passing_all(side: TargetRecord, checks: Sequence[CheckRecord], estimated: bool) -> CheckRecord:
    """For each case, the share of its scored results that pass every one of these checks."""
    if estimated or _lacks_samples(checks):  # The product is exact unless two checks are flaky on one case.
        rates = np.hstack([check.table(PASS_RATE) for check in checks])
        shares = np.where(np.isnan(rates).all(axis=1), np.nan, np.nanprod(rates, axis=1))
    else:
        digits = np.max([np.frombuffer(check.samples.encode(), np.uint8) for check in checks], axis=0) - ord("0")
        case = np.repeat(np.arange(len(side.cases)), side.repeats or 1)
        passed, failed = (np.bincount(case, digits == digit, len(side.cases)) for digit in (Digit.PASS, Digit.FAIL))
        shares = passed / np.where(passed + failed, passed + failed, np.nan)
    return CheckRecord("", "", [PASS_RATE], [PASS_RATE.name], {"status": shares[:, None]})
