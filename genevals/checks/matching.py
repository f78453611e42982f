"""Checks that look for given text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from genevals.checks.base import Check, Context
from genevals.options import Filled, Items, PerCase, Single, Texts, Truth
from genevals.references import File
from genevals.text.patterns import compile_pattern, search
from genevals.text.tokens import comparable, composed, searchable
from genevals.values import as_data, as_text, as_whole_list, excerpt, is_blank
from genevals.verdict import PASSED, Verdict

IgnoreCase = Annotated[Truth, Field(description="Take upper and lower case for the same.")]
Exact = Annotated[Truth, Field(description="Tell look-alikes apart, such as a no-break space and a plain one.")]

_FINDERS: dict[str, Callable[[str, str], bool]] = {
    "anywhere": str.__contains__,
    "start": str.startswith,
    "end": str.endswith,
}


@lru_cache(maxsize=4)  # One output is searched for many texts.
def _spelled(text: str, ignore_case: bool, exact: bool) -> str:
    if exact:
        return composed(text).casefold() if ignore_case else composed(text)
    return comparable(text, ignore_case)


def _alike(text: str, wanted: str, ignore_case: bool, exact: bool) -> tuple[str, str]:
    """Both in one spelling. A sign alone, such as `’`, is wanted as that very sign."""
    exact = exact or not any(map(str.isalnum, wanted))
    return _spelled(text, ignore_case, exact), _spelled(wanted, ignore_case, exact)


def _listed(texts: list[str] | tuple[str, ...]) -> str:
    return ", ".join(map(excerpt, texts[:10])) + (", …" if texts[10:] else "")


def _literally(value: object, info: ValidationInfo) -> object:
    """`[1]` is a text to find, not a list that holds 1. Only a case's cell with a list of texts is a list."""
    data = as_whole_list(value) if info.context is None else value
    is_texts = isinstance(data, list) and all(isinstance(item, str) for item in data)
    return [value] if isinstance(value, str) and not (is_texts and data) else data


def _with_items(text: str) -> list[str]:
    """A forbidden text and, if it is a list, each of its items. `[1]` is more often a citation than a list."""
    items = as_data(text)
    if not isinstance(items, list) or (len(items) == 1 and not isinstance(items[0], str)):
        return [text]
    return [text, *(as_text(item) for item in items if not is_blank(item))]


def _valid_pattern(source: str) -> str:
    compile_pattern(source)
    return source


class Equals(Check):
    """The output is exactly this text, apart from white space around it."""

    value: PerCase[Filled] = Field(description="The expected text.")
    ignore_case: PerCase[IgnoreCase] = False
    trim: PerCase[Truth] = Field(True, description="False makes the white space around it count.")
    exact: PerCase[Exact] = False

    def forbidden(self) -> Sequence[Self]:
        return [self.model_copy(update={"value": item}) for item in _with_items(self.value)]

    def check(self, text: str, context: Context) -> Verdict:
        found, expected = _alike(text, self.value, self.ignore_case, self.exact)
        if found.strip() == expected.strip() if self.trim else found == expected:
            return PASSED
        return Verdict.failed(f"expected {excerpt(self.value)}, found {excerpt(text)}", "different")


class Contains(Check):
    """The output holds a text, all of several, or at least one of several."""

    value: PerCase[
        Annotated[Texts, BeforeValidator(_literally, json_schema_input_type=str | list[str]), File.ITEMS]
    ] = Field((), description="The text to find. Of a list, each must be there, or with `not` none.")
    any: PerCase[Items] = Field((), description="Texts of which at least one must be there.")
    all: PerCase[Items] = Field((), description="Texts that must all be there.")
    at: PerCase[Literal["anywhere", "start", "end"]] = Field("anywhere", description="Where in the output.")
    ignore_case: PerCase[IgnoreCase] = False
    exact: PerCase[Exact] = False

    @model_validator(mode="after")
    def _has_needle(self) -> Self:
        if not (self.value or self.any or self.all):
            raise ValueError("needs the text to find: `value`, `any` or `all`")
        return self

    def forbidden(self) -> Sequence[Self]:
        needles = [item for needle in self.value for item in _with_items(needle)]
        if len(needles) + bool(self.any) + bool(self.all) == 1:
            return [self]
        each = self.model_copy(update={"value": (), "all": (), "any": (*needles, *self.any)})
        together = self.model_copy(update={"value": (), "any": ()})
        return [check for check in (each, together) if check.any or check.all]

    def check(self, text: str, context: Context) -> Verdict:
        def holds(needle: str) -> bool:
            return _FINDERS[self.at](*_alike(text, needle, self.ignore_case, self.exact))

        if missing := [needle for needle in self.value + self.all if not holds(needle)]:
            wanted = _listed(missing)
        elif self.any and not any(map(holds, self.any)):
            wanted = f"one of {_listed(self.any)}"
        else:
            return PASSED
        where = "in" if self.at == "anywhere" else f"at the {self.at} of"
        return Verdict.failed(f"expected {wanted} {where} {excerpt(text)}", "missing")


class Regex(Check):
    """A regular expression matches somewhere in the output. A search that takes over two seconds is an error."""

    value: PerCase[Annotated[Single, AfterValidator(_valid_pattern)]] = Field(
        description=r"The pattern, in Python's syntax with Unicode classes such as `\p{Letter}`."
    )
    ignore_case: PerCase[IgnoreCase] = False
    exact: PerCase[Exact] = False

    def check(self, text: str, context: Context) -> Verdict:
        if search(compile_pattern(self.value, self.ignore_case), text if self.exact else searchable(text, self.value)):
            return PASSED
        return Verdict.failed(f"expected a match for /{self.value[:80]}/ in {excerpt(text)}", "no_match")
