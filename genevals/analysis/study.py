"""A run under analysis: what was observed, which fields its suite reads, and how its cases divide into folds."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

from genevals.analysis.columns import Observed, Rows, observe
from genevals.cross_validation import CrossValidation, Parts, Validation, moment, split_parts
from genevals.model.values import texts_in
from genevals.runner.pipeline import NO_VALUE
from genevals.store import RunFolder
from genevals.store.summary import MeanAndSd

_TAG = re.compile(r"\{[{%](.*?)(?:[}%]\}|\Z)", re.DOTALL)
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")


class Study:
    """Making one reads all of the run's results."""

    def __init__(self, run: RunFolder) -> None:
        self.run, self.manifest, self.settings = run, run.manifest, run.manifest.settings
        self.targets = observe(run)
        self.contenders = [name for name, info in self.manifest.targets.items() if info.role == "contender"]
        """The targets that one might use."""
        self.baselines = [name for name, info in self.manifest.targets.items() if info.role == "baseline"]

    def contested(self) -> Iterator[tuple[str, str, Observed]]:
        """Each contender's name, each of its checks' names, and what that check said."""
        for target in self.contenders:
            for check, observed in self.targets[target].checks.items():
                yield target, check, observed

    def prompt_fields(self) -> set[str]:
        return names_in([target.prompt for target in self.manifest.targets.values()])

    def check_fields(self) -> tuple[set[str], set[str]]:
        """The fields that say what is expected, and those that only rate or hold one recorded output."""
        expecting: set[str] = set()
        rating: set[str] = set()
        for info in self.manifest.checks.values():
            for option, value in info.options.items():
                (rating if option in ("gold", info.traits.recorded_option) else expecting).update(names_in(value))
        return expecting, rating - expecting

    def slice_values(self, field: str | None) -> set[str]:
        memberships = (keys for target in self.targets.values() for keys in target.rows.memberships)
        return {value for keys in memberships for name, value in keys if name == field}

    @cached_property
    def parts(self) -> Parts | None:
        """The two parts of the `split`, if it has them."""
        try:
            return split_parts(self.slice_values(self.settings.split) - {NO_VALUE})
        except ValueError:
            return None

    @cached_property
    def _times(self) -> dict[int, float]:
        """By each case's index."""
        field = self.settings.time
        return {result.index: moment(result.vars.get(field)) for result in self.run.results()} if field else {}

    def validation(
        self, of: Rows, rows: Sequence[int], strata: Sequence[Hashable] | None = None, k: int | None = None
    ) -> Validation:
        """The folds for observations from these rows of a target's results. Raises ValueError if they are too few."""
        names = [dict(keys).get(self.settings.split or "") for keys in of.memberships]
        return CrossValidation(
            k or self.settings.folds,
            [of.unit[row] for row in rows],
            strata,
            [self._times[of.index[row]] for row in rows] if self._times else None,
            [names[of.membership[row]] for row in rows],
        ).validation(self.parts)


def names_in(templates: Any) -> set[str]:
    """The fields that templates name, and some names that are none, such as filters. That spares importing Jinja."""
    return {name for text in texts_in(templates) for tag in _TAG.findall(text) for name in _NAME.findall(tag)}


def over_folds(values: Sequence[float | None]) -> MeanAndSd:
    from statistics import fmean, stdev

    known = [value for value in values if value is not None]
    return MeanAndSd(fmean(known) if known else None, stdev(known) if known[1:] else None)
