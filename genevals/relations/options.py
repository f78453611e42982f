"""The keys of a relation in a suite."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from genevals.checks.common import Common
from genevals.config.options import AsWritten, Filled
from genevals.config.templates import Template


def _of_response(value: Any) -> Template:
    if "response" not in (template := Template(value)).names:
        raise ValueError('needs a template that reads `response`, such as "{{ response.scores.POSITIVE }}"')
    return template


class RelationOptions(Common):
    """A change to one field of each case, and what must hold between the outputs before and after it.

    The options of the transform and of the expectation may stand here too.
    """

    transform: AsWritten[Any] = Field(description="How the field changes, such as `typos` or `{append: Thanks!}`.")
    field: Filled = Field(description="The field of the case to change.")
    expect: AsWritten[Any] = Field(
        "same", description="What must hold, such as `same`, or a check that may use `original`."
    )
    compare: AsWritten[Annotated[Any, BeforeValidator(_of_response)]] = Field(
        None, description="What to compare in place of the text, such as `{{ response.scores.POSITIVE }}`."
    )
    variants: int | None = Field(
        None, ge=1, le=100, description="How many changed copies of each case, by default one. Equal ones count once."
    )
    seed: int = Field(0, description="Another seed gives other variants.")
    shrink: int = Field(20, ge=0, description="The most calls spent on reducing one violation to its fewest edits.")
    recheck: int = Field(
        50, ge=0, le=500, description="With `repeats`, the most rounds of two calls that tell one violation from noise."
    )
