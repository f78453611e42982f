"""How a run's cases divide into those to decide on and those to test the decision on."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from genevals import stats
from genevals.analysis.columns import ObservedTarget, Rows
from genevals.runner.pipeline import NO_VALUE
from genevals.store import RunFolder
from genevals.suite.folding import IN_SAMPLE_KIND, Parts, cross_validation, moment, split_parts


class Validation(NamedTuple):
    """Positions among the observations: those that the final decision rests on, and the folds that test it."""

    seen: Sequence[int]
    folds: list[stats.Fold]
    method: str


@dataclass(frozen=True)
class Layout:
    """The suite's `split`, `folds`, `cluster` and `time`, applied to a run."""

    run: RunFolder
    observed: Mapping[str, ObservedTarget]

    @property
    def contenders(self) -> list[str]:
        """The targets that one might use."""
        targets = self.run.manifest.targets
        return [name for name, info in targets.items() if info.kind not in ("baseline", IN_SAMPLE_KIND)]

    @property
    def split(self) -> str | None:
        return self.run.manifest.settings.get("split")

    @cached_property
    def parts(self) -> Parts | None:
        slices = {key for target in self.observed.values() for keys in target.rows.memberships for key in keys}
        try:
            return split_parts({value for field, value in slices if field == self.split} - {NO_VALUE})
        except ValueError:
            return None

    @cached_property
    def times(self) -> dict[int, float]:
        """By each case's index."""
        field = self.run.manifest.settings.get("time")
        return {result.index: moment(result.vars.get(field)) for result in self.run.results()} if field else {}

    def validation(
        self, of: Rows, rows: Sequence[int], strata: Sequence[Hashable] | None = None, k: int | None = None
    ) -> Validation:
        """For observations from these rows of a target's results. Raises ValueError if they are too few."""
        if self.parts:
            names = [dict(keys).get(self.split or "") for keys in of.memberships]
            train, test = ([at for at, row in enumerate(rows) if names[of.membership[row]] == p] for p in self.parts)
            if train and test:
                method = "chosen on `{}` and tested on `{}`".format(*self.parts)
                return Validation(train, [stats.Fold(train, test)], method)
        settings = self.run.manifest.settings
        times = [self.times[of.index[row]] for row in rows] if self.times else None
        units = [of.unit[row] for row in rows]
        folds = cross_validation(len(rows), k or settings.get("folds", 5), strata, units, times)
        kinds = ["time-ordered"] if times else ["stratified"] * (strata is not None)
        kinds += ["grouped"] * (len(set(units)) < len(units))
        return Validation(range(len(rows)), folds, f"{len(folds)} {', '.join(kinds)} folds".replace("  ", " "))


def on_check(target: str, check: str, addition: Mapping[str, Any]) -> dict[str, Any]:
    """A patch of the summary."""
    return {"targets": {target: {"checks": {check: addition}}}}


def spread(values: Sequence[float | None]) -> dict[str, float | None]:
    """Over the folds in which a figure is defined."""
    from statistics import fmean, stdev

    known = [value for value in values if value is not None]
    return {"mean": fmean(known) if known else None, "sd": stdev(known) if known[1:] else None}


def figure(estimate: Mapping[str, Any]) -> str:
    """An estimate within a note."""
    interval = "" if estimate["low"] is None else f" ({estimate['low']:.3f} to {estimate['high']:.3f})"
    return f"{estimate['value']:.3f}{interval}"
