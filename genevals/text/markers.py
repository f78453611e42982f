"""Finds the marks by which a text cites: brackets, footnotes, links and addresses. Every scan is linear."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from genevals.model.errors import InstrumentError
from genevals.model.values import excerpt
from genevals.text.patterns import TIME_LIMIT, compile_pattern
from genevals.text.sources import AFTER_URL, URL, Sources

MAX_RANGE = 50
"""A wider range, such as `[1-9999]`, is one citation of a source by that name."""

INLINE_CODE = r"(?<!`)(?P<ticks>`++)[^`\n]++(?P=ticks)"
_TOKEN = re.compile(
    rf"{INLINE_CODE}"
    r"|[\[【［](?P<label>[^\[\]【】［］\n]{1,300}+|\[[^\[\]\n]{1,100}+\](?=\]\())[\]】］]"
    r"""(?:\(<?(?P<target>(?:[^\s()<>]++|\([^\s()]*+\))++)>?(?: "[^"\n]*+")?\))?"""
    rf"|(?P<url>{URL.pattern})",
    re.IGNORECASE,
)
_INTRODUCED = re.compile(
    r"(?:source|doc(?:ument)?|ref(?:erence)?|article|passage|cite|citation|see|id)s?\b[ :.#]*+", re.I
)
_SEPARATOR = re.compile(r"[,;，、]| and | & ")
_RANGE = re.compile(r"(\d{1,6}) ?[-–—] ?(\d{1,6})")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d(?:[-–/]\d\d(?:\d\d)?){0,2}")
_ID = re.compile(r"\d+|(?=.*\d)[^\W\d][\w./:#-]*|(?=.*[^\W\d])\d[\w-]{7,}")
_VARIABLE = re.compile(r"(?:(?<![\w'’.])[a-z]|\b(?:arg[sv]|arr)|[^\W_]_[^\W_]+|\(\))\Z", re.ASCII)
_ASSIGNED = re.compile(r" ?[-+*/]?=")


class Marker(NamedTuple):
    names: tuple[str, ...]
    """What it cites, as written; a range is spelled out."""
    start: int
    end: int
    kept: tuple[int, int] | None = None
    """The span of a link's text, which is part of the sentence."""


class Reader:
    """`labels` are those that the text defines for itself, as footnotes do."""

    def __init__(self, sources: Sources, labels: Iterable[str] = ()) -> None:
        self._sources = sources
        self._labels = set(labels)
        self.names = lru_cache(maxsize=4096)(self._names)

    def markers(self, text: str) -> Iterator[Marker]:
        index_end = -1
        for token in _TOKEN.finditer(text):
            start, end = token.span()
            if token["url"]:
                url = token["url"].rstrip(AFTER_URL)
                if self._is_cited(url):
                    yield Marker((url,), start, start + len(url))
            elif not (label := token["label"]):
                continue
            elif start == index_end or self._is_index(text, start, token.end("label") + 1):
                index_end = end
            elif (target := token["target"]) and (self._sources.find(target) or re.search("[./#:]", target)):
                if marker := self._link(token):
                    yield marker
            elif names := self.names(label):
                yield Marker(names, start, token.end("label") + 1)

    def _link(self, token: re.Match[str]) -> Marker | None:
        start, target = token.start(), token["target"]
        names = self.names(token["label"].strip("[]"))
        if token.string[start - 1 : start] == "!" and not names:  # An image.
            return None
        if not target.startswith(("#", "mailto:", "tel:")) and self._is_cited(target):
            return Marker((target,), *token.span(), None if names else token.span("label"))
        return Marker(names, *token.span()) if names else None

    def _is_cited(self, url: str) -> bool:
        """An address that a source itself gives is passed on, not cited."""
        return bool(self._sources.find(url)) or not self._sources.mention(url)

    def _is_index(self, text: str, start: int, end: int) -> bool:
        """`a[1]` and `row_ids[2]` are code even without backticks, but `as shown[1]` cites."""
        before = text[start - 1 : start]
        if not (before.isalnum() or before == ")") or not text[start + 1].isdecimal():
            return False
        if text.startswith("[0]", start) and not self._sources.find("0"):
            return True
        return bool(_VARIABLE.search(text, max(0, start - 30), start) or _ASSIGNED.match(text, end))

    def _names(self, label: str) -> tuple[str, ...]:
        """What a pair of brackets cites: nothing for `[sic]`, `[2019]` or the interval `[0, 1]`."""
        label = label.partition("†")[0].strip()
        if self._is_known(label):
            return (label,)
        items = [item.strip(" \"'") for item in _SEPARATOR.split(label)]
        if len(items) > 1 and "0" in items and not self._is_known("0"):
            return ()
        names = [self._item(item) for item in items]
        # In `[KB-104, page 3]` the rest is a locator; in `[about 3, 4]` nothing is cited.
        return tuple(dict.fromkeys(name for some in names for name in some)) if names[0] else ()

    def _item(self, item: str) -> tuple[str, ...]:
        if self._is_known(item) or (item.startswith("^") and item[1:].strip()):
            return (item,)
        if introduced := _INTRODUCED.match(item):
            item = item[introduced.end() :]
            if self._is_known(item) or (item and ":" in introduced[0]):
                return (item,)
        if _YEAR.fullmatch(item) and not any(len(s.id) == 4 and s.id.isdecimal() for s in self._sources.all):
            return ()
        if span := _RANGE.fullmatch(item):
            first, last = int(span[1]), int(span[2])
            return tuple(map(str, range(first, last + 1))) if 0 <= last - first < MAX_RANGE else (item,)
        if URL.fullmatch(item):
            return (item,) if self._is_cited(item) else ()
        return (item,) if _ID.fullmatch(item) or (" " not in item and self._sources.resembles(item)) else ()

    def _is_known(self, name: str) -> bool:
        return name in self._labels or self._sources.find(name) is not None


def matches(pattern: str, text: str) -> Iterator[Marker]:
    """Markers in the user's own form. The first group, or the whole match, names the source."""
    visible = re.sub(INLINE_CODE, lambda code: " " * len(code[0]), text)
    try:
        for match in compile_pattern(pattern).finditer(visible, timeout=TIME_LIMIT):
            cited = next(filter(None, match.groups() or (match[0],)), "")
            if names := tuple(filter(None, map(str.strip, _SEPARATOR.split(cited)))):
                yield Marker(names, *match.span())
    except TimeoutError:
        reason = f"the pattern {excerpt(pattern)} gave no answer within {TIME_LIMIT:g} s; simplify it"
        raise InstrumentError(reason, "timeout") from None
