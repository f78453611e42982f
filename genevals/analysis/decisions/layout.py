"""How a run's cases divide into those to decide on and those to test the decision on."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from genevals.analysis.columns import ObservedTarget, Rows
from genevals.cross_validation import CrossValidation, Parts, Validation, moment, split_parts
from genevals.runner.pipeline import NO_VALUE
from genevals.store import RunFolder


@dataclass(frozen=True)
class Layout:
    """The suite's `split`, `folds`, `cluster` and `time`, applied to a run."""

    run: RunFolder
    observed: Mapping[str, ObservedTarget]

    @property
    def contenders(self) -> list[str]:
        """The targets that one might use."""
        targets = self.run.manifest.targets
        return [name for name, info in targets.items() if info.role == "contender"]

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
        names = [dict(keys).get(self.split or "") for keys in of.memberships]
        return CrossValidation(
            k or self.run.manifest.settings.get("folds", 5),
            [of.unit[row] for row in rows],
            strata,
            [self.times[of.index[row]] for row in rows] if self.times else None,
            [names[of.membership[row]] for row in rows],
        ).validation(self.parts)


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
