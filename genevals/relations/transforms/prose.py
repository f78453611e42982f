"""Tells prose from what a harmless edit must leave alone: numbers, addresses, ids and code."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from genevals.relations.variant import Splice
from genevals.text.patterns import compile_pattern

if TYPE_CHECKING:
    from regex import Match

Spans = list[tuple[int, int]]

WORD = r"\p{L}[\p{L}\p{M}]*+(?:['’]\p{L}[\p{L}\p{M}]*+)*+"

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー。、，！？：；"
_CODE_OR_TOKEN = rf"""(?V1mx)
    (?P<code>
        (?P<fence>`{{3,}}+|~{{3,}}+)[\s\S]*?(?:(?P=fence)|\Z)
      | ^(?:\ {{4}}|\t)[^\n`~]*+
      | `[^`\n]++`
      | \{{\{{[^{{}}\n]*+\}}\}}
      | </?[A-Za-z][^<>\n]*+>
      | "[^"\s]++"(?=:)
    )
  | (?P<url>\p{{P}}?[A-Za-z]++://[^\s`]++)
  | (?:[^\s`<{_UNSPACED}]|(?<=\d)\s(?=\d))++
"""
_TECHNICAL = r"[\p{N}_@#=>{}\\|$%^~]|:/|\w[./:(\[]\w|\(\)|\p{Ll}\p{Lu}|\A\p{P}?(?:--?|/|\.)[A-Za-z]"
_SENTENCE_MARKS = ".,;:!?"
_AROUND_ADDRESSES = _SENTENCE_MARKS + "()[]\"'“”"


class Found(NamedTuple):
    """A match in one of the field's texts."""

    match: Match[str]
    item: int

    @property
    def text(self) -> str:
        return self.match[0]

    def becomes(self, text: str) -> Splice:
        return Splice(*self.match.span(), text, self.item)

    def followed_by(self, pattern: str) -> bool:
        return bool(compile_pattern(pattern, ignore_case=True).match(self.match.string, self.match.end()))


class Prose:
    """The texts of a field."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts

    def find_anywhere(self, pattern: str, ignore_case: bool = False) -> Iterator[Found]:
        compiled = compile_pattern(pattern, ignore_case)
        return (Found(match, item) for item, text in enumerate(self.texts) for match in compiled.finditer(text))

    def find(self, pattern: str, ignore_case: bool = False) -> Iterator[Found]:
        """The matches that lie wholly in prose."""
        return self._clear_of(self._technical, pattern, ignore_case)

    def find_outside_code(self, pattern: str) -> Iterator[Found]:
        """As `find`, but also in numbers and ids."""
        return self._clear_of([list(_protected(text, tokens=False)) for text in self.texts], pattern, False)

    def verbatim_parts(self) -> Iterator[str]:
        """What even a translation must hold: code, addresses, ids and digits."""
        for text in self.texts:
            yield from (text[start:end].strip().strip(_AROUND_ADDRESSES) for start, end in _protected(text, False))
        yield from (found.text for found in self.find_anywhere(r"(?a)\b\w*?[_@][\w@]++|\d++"))

    def _clear_of(self, protected: Sequence[Spans], pattern: str, ignore_case: bool) -> Iterator[Found]:
        for found in self.find_anywhere(pattern, ignore_case):
            spans, (start, end) = protected[found.item], found.match.span()
            following = bisect_right(spans, start, key=itemgetter(1))
            if following == len(spans) or spans[following][0] >= end:
                yield found

    @cached_property
    def _technical(self) -> list[Spans]:
        return [list(_protected(text, tokens=True)) for text in self.texts]


def _protected(text: str, tokens: bool) -> Iterator[tuple[int, int]]:
    technical = compile_pattern(_TECHNICAL)
    for match in compile_pattern(_CODE_OR_TOKEN).finditer(text):
        if (token := match[0]).isalpha() and (token.islower() or token.istitle()):
            continue  # Most are plain words.
        if match["code"] or match["url"]:
            # One past the end of the text, so that nothing is added to an open block or an address either.
            yield match.start(), match.end() + (match.end() == len(text))
        elif tokens and technical.search(token := token.rstrip(_SENTENCE_MARKS)):
            yield match.start(), match.start() + len(token)


def cased_like(model: str, text: str) -> str:
    """Text in the case of the words that it replaces."""
    if model.isupper() and len(model) > 1:
        return text.upper()
    return text[:1].upper() + text[1:] if model[:1].isupper() else text
