"""A score that the case already holds."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator, Field

from genevals.checks.base import Check, Context, Traits
from genevals.config.options import Number, PerCase
from genevals.model.verdict import Verdict


def _rising(scale: tuple[float, float]) -> tuple[float, float]:
    if scale[0] >= scale[1]:
        raise ValueError("needs the lowest score and then the highest, such as [1, 5]")
    return scale


class Score(Check):
    """A number that the case already holds, such as a recorded rating, as a score with bounds, gates and `gold`."""

    value: PerCase[Number] = Field(description="The number, usually a field: `{{ rating }}`.")
    scale: Annotated[tuple[Number, Number], AfterValidator(_rising)] | None = Field(
        None, description="The lowest and highest possible score, such as `[1, 5]`. A value outside it is an error."
    )

    def traits(self) -> Traits:
        reads_output = any("response" in template.names for template in self.templates.values())
        return Traits(scored="always", scale=self.scale, recorded_option="value", reads_output=reads_output)

    def check(self, text: str, context: Context) -> Verdict:
        if self.scale and not self.scale[0] <= self.value <= self.scale[1]:
            reason = f"{self.value:g} is outside the scale, {self.scale[0]:g} to {self.scale[1]:g}"
            return Verdict.error(reason, "out_of_scale")
        return Verdict.scored(self.value)
