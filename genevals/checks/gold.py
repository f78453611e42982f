"""The right verdict on a recorded output, from people or another oracle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from genevals.config.options import Data, Number, Options, PerCase
from genevals.config.templates import Scope
from genevals.model.errors import InstrumentError
from genevals.model.values import as_data, as_number, as_truth, is_missing

Combine = Literal["mean", "median", "all"]


class Gold(Options):
    """Verdicts or ratings from one rater or several."""

    ratings: PerCase[Data] = Field(description="A value, a list with a place for each rater, or `{rater: value}`.")
    combine: Combine = Field("mean", description="What must reach `min`: the mean, the median or every rating.")
    min: Number | None = Field(None, description="The lowest rating that passes. Without it, ratings are verdicts.")

    def read(self, scope: Scope) -> dict[str, float]:
        """Each rater's value, a verdict as 1 or 0. Empty for a case that nobody rated."""
        if not self.field_names() <= scope.keys():
            return {}
        value = as_data(self.bind(scope).ratings)
        if not isinstance(value, Mapping):
            value = dict(enumerate(value if isinstance(value, list) else [value], 1))
        convert = as_truth if self.min is None else as_number
        try:
            return {str(rater): float(convert(rating)) for rater, rating in value.items() if not is_missing(rating)}
        except ValueError as error:
            hint = "; for ratings, write `gold: {ratings: ..., min: ...}`" if self.min is None else ""
            raise InstrumentError(f"`gold` {error}{hint}", "bad_option") from None


def passes(ratings: Sequence[float], combine: Combine, lowest: float | None) -> bool:
    """Whether the raters together pass an output. Verdicts need a majority: a tie is not a pass."""
    from statistics import fmean, median

    combined = min(ratings) if combine == "all" else median(ratings) if combine == "median" else fmean(ratings)
    return combined > 0.5 if lowest is None else combined >= lowest - 1e-12
