"""sacrebleu's BLEU and chrF, from statistics that are counted here.

sacrebleu has no public way to score statistics, so this module alone uses its private methods, and pyproject.toml
holds sacrebleu below its next major version.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any


class Sacrebleu:
    """One of its metrics, with its settings."""

    def __init__(self, metric: str, **settings: Any) -> None:
        import sacrebleu.metrics

        self._metric = getattr(sacrebleu.metrics, metric)(**settings)

    def score(self, statistics: Sequence[float]) -> float:
        """From 0 to 1. It is rounded, or a perfect BLEU would be 1.0000000000000004."""
        return round(float(self._metric._compute_score_from_stats(list(statistics)).score) / 100, 14)

    def signature(self, references: int) -> str:
        """`references` is how many each case has, or -1 if that varies."""
        self._metric.num_refs = references
        return f"{self._metric._compute_score_from_stats([0] * 30).name}|{self._metric.get_signature()}"

    def bleu_words(self, text: str) -> list[str]:
        tokenize = self._metric.tokenizer
        if self._metric.tokenizer_signature != "13a" or "-\n" in text or "<skipped>" in text:
            return list(tokenize(text).split())
        # Those two aside, 13a never looks across a space: plain words need no work, and its cache serves the rest.
        return " ".join([word if word.isalnum() else tokenize(word) for word in text.split()]).split()

    def chrf_words(self, text: str) -> list[str]:
        return list(self._metric._remove_punctuation(text))


sacrebleu_metric = cache(Sacrebleu)
