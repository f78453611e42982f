"""Reads the verdict in a judge's reply. A reply that states none, or two that differ, has no verdict."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from genevals.errors import InstrumentError
from genevals.text.extract import NotJson, json_spans, parse_json
from genevals.text.patterns import TIME_LIMIT, compile_pattern
from genevals.text.reasoning import split_reasoning
from genevals.values import as_text, excerpt

_WRAPPING = " \t\r\n\"'`*_.!()[]"
_REASONS = ("reason", "reasons", "reasoning", "explanation", "rationale")
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")

_MARKS = r"""[\s"'`*_]{0,8}+"""
_NUMBER = rf"(?:-?\d{{1,6}}+(?:\.\d{{1,20}}+)?+|(?:{'|'.join(_NUMBER_WORDS)})\b)"
_OUT_OF = r" ?(?:/|\(?out of|of) ?"
_RATING = re.compile(rf"({_NUMBER})(?:{_OUT_OF}({_NUMBER}))?+", re.IGNORECASE)
_VALUE = rf"(?!one of\b)(?P<value>{_NUMBER}(?:{_OUT_OF}{_NUMBER})?+)"
# Under a heading, "1. It is wrong" and "A: too long" open a list.
_NO_LIST = rf"(?![ \t\r*_]{{0,8}}+\n{_MARKS}(?:output )?[1ab][*_]{{0,2}}+[.):][*_]{{0,2}}+ ++\S)"
# "3 or 4", "pass/fail" and the 2-1 of a football match are no verdicts.
_ALONE = rf"(?!\w|[.,:]\d|%|{_MARKS}(?:[/|?]|or\b|to \d|[-–] ?\d))"
_ENDS = r"""(?=[ \t"'`*_]{0,8}+(?:[.,;:!()}\]\r\n]|[-–—]\s|\Z|(?:for|in|on|because|due|as|since)\b))"""

_DENIAL = re.compile(r"(?:\b(?:not|cannot|never|no|than|if|for)|n['’]t) (?:\w++ ){0,4}\Z", re.IGNORECASE)
"""What comes before a score that is not given: "does not deserve a", "lower than a", "for a"."""


def _patterns(*sources: str) -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(source, re.IGNORECASE) for source in sources)


def _bare(word: str) -> str:
    return word.strip(_WRAPPING).casefold()


@dataclass(frozen=True)
class Choices:
    """A closed set of verdicts, each with its value, and other spellings of them."""

    values: Mapping[str, float]
    synonyms: Mapping[str, str]

    keys: ClassVar = ("verdict", "pass", "passed", "winner")
    statements: ClassVar = _patterns(
        rf"\b(?:verdict|winner){_MARKS}(?::|=|is:?){_NO_LIST}{_MARKS}"
        rf"(?:output[ _])?\(?(?P<value>[a-z]++|\d){_ALONE}{_ENDS}",
        r"\[\[(?P<value>\w{1,8}+)\]\]",
        rf"\bpass(?:ed)?{_MARKS}:{_MARKS}(?P<value>true|false|yes|no|[01]){_ALONE}{_ENDS}",
        # A line that opens with the verdict, unless it goes on as "Pass: no" or "Failed: none" do.
        r"(?m)^[ \t*#]{0,8}+(?P<value>pass|fail|tie)(?:ed)?\*{0,2}+ ?"
        rf"(?:[.!]|\r?$|(?::|[-–—] )(?!{_MARKS}(?:no|not|none|n/a|yes|true|false|\d)\b))",
    )
    prose: ClassVar = ()
    conclusions: ClassVar = _patterns(
        rf"\b(?:overall|final)(?: \w++)?{_MARKS}:{_MARKS}(?P<value>pass|fail)(?:ed)?{_ALONE}{_ENDS}",
        rf"(?:\b(?:it|output|answer|response)|[.,]){_MARKS}(?P<value>pass|fail)(?:e?s)?{_MARKS}\.?\Z",
    )
    """Too loose to give a verdict, but enough to contradict one that was only quoted, or was of one criterion."""

    def value(self, word: str) -> float | None:
        word = _bare(word).removeprefix("output").strip(_WRAPPING)
        return self.values.get(self.synonyms.get(word, word))


@dataclass(frozen=True)
class Range:
    """A score from `low` to `high`."""

    low: float
    high: float

    keys: ClassVar = ("score", "rating")
    statements: ClassVar = _patterns(
        rf"\b(?:score|rating){_MARKS}[:=]{_NO_LIST}{_MARKS}{_VALUE}{_ALONE}", rf"\[\[{_VALUE}\]\]"
    )
    conclusions: ClassVar = _patterns(
        rf"\b(?:overall|final)(?: \w++)?{_MARKS}:{_NO_LIST}{_MARKS}{_VALUE}{_ALONE}{_ENDS}"
    )
    prose: ClassVar = _patterns(
        r"\b(?:(?:score|rating)(?: of| is)?"
        r"|(?:scor(?:es?|ing)|rat(?:e|ing)|giv(?:e|ing)|gets)(?: it)?(?: as)? an?|scores)"
        rf" {_VALUE}{_ALONE}{_ENDS}",
        rf"(?:(?<!\bno)[.!]\"?\s{{1,4}}+|\n)\(?{_VALUE}\)?\.?\Z",
        rf"(?:; |\()(?P<value>{_NUMBER} ?(?:/|out of) ?{_NUMBER})\)?\.?\Z",
    )

    def value(self, word: str) -> float | None:
        if not (found := _RATING.fullmatch(word.strip().rstrip(".").strip(_WRAPPING.replace(".", "")))):
            return None
        score, top = (None if part is None else _number(part) for part in found.groups())
        return score if score is not None and top in (None, self.high) and self.low <= score <= self.high else None


def _number(word: str) -> float | None:
    with suppress(ValueError):
        return float(_NUMBER_WORDS.index(word.casefold()) if word.isalpha() else word)
    return None


Answers = Choices | Range

PASS_OR_FAIL = Choices(
    {"pass": 1.0, "fail": 0.0},
    dict.fromkeys(("passed", "yes", "true", "1"), "pass") | dict.fromkeys(("failed", "no", "false", "0"), "fail"),
)
PREFERENCE = Choices({"a": 1.0, "b": 0.0, "tie": 0.5}, {"1": "a", "2": "b", "first": "a", "second": "b"})


class Reading(NamedTuple):
    value: float
    reason: str


def read_reply(reply: str, answers: Answers, pattern: str | None = None) -> Reading | None:
    """The one verdict that a reply states outside its reasoning. A `pattern`'s first group replaces the usual forms."""
    text = split_reasoning(reply)[1].strip()
    stated, reason = (_matches(pattern, text), text) if pattern else _statements(text, answers)
    values = {answers.value(word) for word in stated}
    return Reading(value, reason) if len(values) == 1 and (value := values.pop()) is not None else None


def _matches(pattern: str, text: str) -> list[str]:
    try:
        found = compile_pattern(pattern).finditer(text, timeout=TIME_LIMIT)
        return [next(filter(None, match.groups()), match[0]) for match in found]
    except TimeoutError:
        reason = f"the pattern {excerpt(pattern)} gave no answer within {TIME_LIMIT:g} s; simplify it"
        raise InstrumentError(reason, "timeout") from None


def _statements(text: str, answers: Answers) -> tuple[list[str], str]:
    """Every verdict that the text states, in JSON or beside it, and its reason."""
    if answers.value(text) is not None:
        return [text], ""
    stated: list[str] = []
    reason, rest, position = text, [], 0
    for start, end, fields in _objects(text):
        rest.append(text[position:start])
        position = end
        if verdicts := [as_text(fields[key]) for key in answers.keys if key in fields]:
            stated += verdicts
            reason = next((as_text(fields[key]) for key in _REASONS if key in fields), "")
    prose = "\n".join([*rest, text[position:]])
    stated += [match["value"] for pattern in answers.statements for match in pattern.finditer(prose)]
    if not stated:
        matches = (match for pattern in answers.prose for match in pattern.finditer(prose))
        stated = ["" if _DENIAL.search(prose, max(m.start() - 40, 0), m.start()) else m["value"] for m in matches]
    if stated:
        stated += [match["value"] for pattern in answers.conclusions for match in pattern.finditer(prose)]
    return stated, reason


def _objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    for start, end in json_spans(text):
        with suppress(NotJson):
            value = parse_json(text[start:end])
            if isinstance(value, dict):
                yield start, end, {key.casefold(): item for key, item in value.items()}
