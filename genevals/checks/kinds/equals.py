"""The output is a given text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from pydantic import Field

from genevals.checks.base import Check, Context, Traits
from genevals.checks.families.matching import Exact, IgnoreCase, spelled_alike, with_items
from genevals.config.options import Filled, PerCase, Truth
from genevals.model.values import excerpt
from genevals.model.verdict import PASSED, Verdict


class Equals(Check):
    """The output is exactly this text, apart from white space around it."""

    value: PerCase[Filled] = Field(description="The expected text.")
    ignore_case: PerCase[IgnoreCase] = False
    trim: PerCase[Truth] = Field(True, description="False makes the white space around it count.")
    exact: PerCase[Exact] = False

    def traits(self) -> Traits:
        return Traits(expects="text")

    def forbidden(self) -> Sequence[Self]:
        return [self.model_copy(update={"value": item}) for item in with_items(self.value)]

    def check(self, text: str, context: Context) -> Verdict:
        found, expected = spelled_alike(text, self.value, self.ignore_case, self.exact)
        if found.strip() == expected.strip() if self.trim else found == expected:
            return PASSED
        return Verdict.failed(f"expected {excerpt(self.value)}, found {excerpt(text)}", "different")
