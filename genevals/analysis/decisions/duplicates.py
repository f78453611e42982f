"""Finds the texts that nearly repeat a known one, without comparing every two."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from rapidfuzz.distance import Indel

from genevals.stats.estimate import SEED
from genevals.stats.observations import Indices

SIMILAR = 0.85
"""The share of their words that two texts have in common, in order."""
BANDS, FROM_EACH_BAND, VERIFIED = 32, 4, 32


def near_duplicates(texts: Sequence[str], known: Sequence[str]) -> Iterator[tuple[int, int, float]]:
    """The position of each text that is like a known one, that one's position, and their similarity."""
    if not (texts and known):
        return
    exact = {text: place for place, text in reversed(list(enumerate(known)))}
    for at, (text, row) in enumerate(zip(texts, _candidates(texts, known), strict=True)):
        if text in exact:
            yield at, exact[text], 1.0
            continue
        likeliest = Counter(row[row >= 0].tolist()).most_common(VERIFIED)
        scored = [(Indel.normalized_similarity(text, known[place]), -place) for place, _ in likeliest]
        if scored and (best := max(scored))[0] >= SIMILAR:
            yield at, -best[1], best[0]


def _candidates(texts: Sequence[str], known: Sequence[str]) -> Any:
    """MinHash over pairs of words: similar texts agree in some band. A row for each text, -1 standing for none."""
    both = [*texts, *known]
    coded = np.frombuffer("".join(both).encode("utf-32-le", "surrogatepass"), "<u4")
    sizes = np.fromiter(map(len, both), np.intp, len(both))
    ends = np.cumsum(sizes)
    following = np.roll(coded, -1)
    following[ends - 1] = sys.maxunicode
    pairs = coded * np.uint32(0x9E3779B1) ^ following * np.uint32(0x85EBCA77)
    pairs ^= pairs >> 15
    found = np.full((len(texts), BANDS, FROM_EACH_BAND), -1, np.int32)
    rng = np.random.default_rng(SEED)
    for band in range(BANDS):
        factors = rng.integers(2**32, size=2, dtype=np.uint32) | np.uint32(1)
        first, second = (np.minimum.reduceat(pairs * factor, ends - sizes).astype(np.uint64) for factor in factors)
        keys = first << 32 | second
        ours, theirs = keys[: len(texts)], keys[len(texts) :]
        order: Indices = np.argsort(theirs, kind="stable")
        places = (np.searchsorted(theirs[order], ours)[:, None] + np.arange(FROM_EACH_BAND)).clip(max=len(known) - 1)
        found[:, band] = np.where(theirs[order[places]] == ours[:, None], order[places], -1)
    return found.reshape(len(texts), -1)
