"""Users' regular expressions, which may backtrack for ever, under a time limit."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from genevals.errors import InstrumentError
from genevals.values import excerpt

if TYPE_CHECKING:
    from regex import Match, Pattern

TIME_LIMIT = 2.0
"""Seconds for one search."""


@lru_cache(maxsize=256)
def compile_pattern(source: str, ignore_case: bool = False) -> Pattern[str]:
    """Raises ValueError for an empty or invalid pattern."""
    import regex

    if not source:
        raise ValueError("is an empty pattern")
    try:
        return regex.compile(source, regex.IGNORECASE | regex.FULLCASE if ignore_case else 0)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a valid regular expression: {error}") from None


def search(pattern: Pattern[str], text: str) -> Match[str] | None:
    try:
        return pattern.search(text, timeout=TIME_LIMIT)
    except TimeoutError:
        reason = f"the pattern {excerpt(pattern.pattern)} gave no answer within {TIME_LIMIT:g} s; simplify it"
        raise InstrumentError(reason, "timeout") from None
