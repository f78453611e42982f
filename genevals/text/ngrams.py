"""Counts the n-grams that texts share, with every loop over them left to C."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import chain
from operator import add, or_
from typing import Any

Units = Sequence[Any]
"""What n-grams are made of, joined by `+`: the characters of a text, or words as tuples of one."""


def ngram_totals(units: Units, highest: int) -> list[int]:
    """How many n-grams there are of each order from 1 to `highest`."""
    return [max(0, len(units) - order) for order in range(highest)]


def shared_ngrams(found: Units, references: Sequence[Units], highest: int) -> list[int]:
    """For each order, the found n-grams that a reference has too, each at most as often as in any one of them."""
    shared = []
    got, wanted = found, references
    for order in range(highest):
        if order:
            got = list(map(add, got, found[order:]))
            wanted = [list(map(add, grams, units[order:])) for grams, units in zip(wanted, references, strict=True)]
        shared.append(_shared(got, wanted))
    return shared


def _shared(got: Units, wanted: Sequence[Units]) -> int:
    counts = Counter(got)
    if len(counts) == len(got):  # Nothing repeats, as is usual from the third order on.
        return len(counts.keys() & chain(*wanted))
    limits = reduce(or_, map(Counter, wanted))
    both = counts.keys() & limits.keys()
    return len(both) + sum([min(counts[gram], limits[gram]) - 1 for gram in both if counts[gram] > 1])
