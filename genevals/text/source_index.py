"""How much of a claim's wording stands in some sources, and where."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

from genevals.text.sentences import sentences
from genevals.text.sources import Source
from genevals.text.stemming import stem
from genevals.text.tokens import words


class Wording:
    """A text's distinct stems and pairs of stems."""

    def __init__(self, text: str) -> None:
        stems = list(map(stem, words(text)))
        self.stems, self.pairs = set(stems), set(pairwise(stems))

    def share_in(self, others: Sequence[Wording]) -> float:
        """The mean of the shares of its stems and of its pairs that any of the others has."""
        if not self.stems:
            return 0.0
        stems = len(set().union(*(self.stems & other.stems for other in others))) / len(self.stems)
        if not self.pairs:
            return stems
        return (stems + len(set().union(*(self.pairs & other.pairs for other in others))) / len(self.pairs)) / 2


class SourceIndex:
    """The sentences of some sources, each read once however many claims ask."""

    def __init__(self) -> None:
        self._read: dict[int, list[tuple[str, Wording]]] = {}

    def overlap(self, claim: Wording, sources: Iterable[Source]) -> float:
        return claim.share_in([wording for source in sources for _, wording in self._sentences(source)])

    def closest(self, claim: Wording, sources: Iterable[Source]) -> tuple[Source, str]:
        """The sentence that shares most with the claim. Some source must have text."""
        ranked = (
            (len(claim.stems & wording.stems) + len(claim.pairs & wording.pairs), source, text)
            for source in sources
            for text, wording in self._sentences(source)
        )
        return max(ranked, key=lambda entry: entry[0])[1:]

    def _sentences(self, source: Source) -> list[tuple[str, Wording]]:
        if id(source) not in self._read:
            texts = [found.text for passage in source.passages for found in sentences(passage)] or source.passages
            self._read[id(source)] = [(text, Wording(text)) for text in texts]
        return self._read[id(source)]
