"""Checks that look for given text."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from genevals.checks.base import Check, Context
from genevals.options import Filled, Texts, Truth
from genevals.text.patterns import compile_pattern, search
from genevals.text.tokens import composed
from genevals.values import excerpt
from genevals.verdict import PASSED, Verdict

IgnoreCase = Annotated[Truth, Field(description="Take upper and lower case for the same.")]


def _comparable(text: str, ignore_case: bool) -> str:
    return composed(text).casefold() if ignore_case else composed(text)


def _listed(texts: list[str] | tuple[str, ...]) -> str:
    return ", ".join(map(excerpt, texts[:10])) + (", …" if texts[10:] else "")


def _literally(value: object) -> object:
    """`[1]` is a text to find, not a list that holds 1."""
    return [value] if isinstance(value, str) else value


def _valid_pattern(source: str) -> str:
    compile_pattern(source)
    return source


class Equals(Check):
    """The output is exactly this text, apart from white space around it."""

    value: Filled = Field(description="The expected text.")
    ignore_case: IgnoreCase = False

    def check(self, text: str, context: Context) -> Verdict:
        if _comparable(text.strip(), self.ignore_case) == _comparable(self.value.strip(), self.ignore_case):
            return PASSED
        return Verdict.failed(f"expected {excerpt(self.value)}, found {excerpt(text)}", "different")


class Contains(Check):
    """The output holds a text, all of several, or at least one of several."""

    value: Annotated[Texts, BeforeValidator(_literally, json_schema_input_type=str | list[str])] = Field(
        (), description="The text to find. Of a list, every one must be there. For a cell with a JSON list, use `all`."
    )
    any: Texts = Field((), description="Texts of which at least one must be there.")
    all: Texts = Field((), description="Texts that must all be there.")
    ignore_case: IgnoreCase = False

    @model_validator(mode="after")
    def _has_needle(self) -> Self:
        if not (self.value or self.any or self.all):
            raise ValueError("needs the text to find: `value`, `any` or `all`")
        return self

    def check(self, text: str, context: Context) -> Verdict:
        ignore_case = self.ignore_case
        haystack = _comparable(text, ignore_case)
        if missing := [needle for needle in self.value + self.all if _comparable(needle, ignore_case) not in haystack]:
            return Verdict.failed(f"expected {_listed(missing)} in {excerpt(text)}", "missing")
        if self.any and not any(_comparable(needle, ignore_case) in haystack for needle in self.any):
            return Verdict.failed(f"expected one of {_listed(self.any)} in {excerpt(text)}", "missing")
        return PASSED


class Regex(Check):
    """A regular expression matches somewhere in the output. A search that takes over two seconds is an error."""

    value: Annotated[Filled, AfterValidator(_valid_pattern)] = Field(
        description=r"The pattern, in Python's syntax with Unicode classes such as `\p{Letter}`."
    )
    ignore_case: IgnoreCase = False

    def check(self, text: str, context: Context) -> Verdict:
        if search(compile_pattern(self.value, self.ignore_case), text):
            return PASSED
        return Verdict.failed(f"expected a match for /{self.value[:80]}/ in {excerpt(text)}", "no_match")
