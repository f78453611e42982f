"""Scores from the words that an output shares with a reference."""

from __future__ import annotations

import string
from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from types import SimpleNamespace
from typing import ClassVar, Literal

from pydantic import Field

from genevals.checks.base import Check, Context, Traits
from genevals.errors import InstrumentError
from genevals.options import Filled, PerCase, Texts, Truth
from genevals.stats import Confusion
from genevals.text.stemming import stem
from genevals.text.tokens import words
from genevals.values import excerpt
from genevals.verdict import Verdict
from genevals.version import __version__

MAX_CHARACTERS = 1_000_000
"""Of an output or a reference. Counting their n-grams takes about 120 bytes for each."""
# The longest common subsequence takes time in proportion to the product of the two lengths.
_MAX_WORD_PAIRS = {"rougeL": 10**10, "rougeLsum": 10**7}
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation + "’")
_ARTICLES = frozenset({"a", "an", "the"})


@lru_cache(maxsize=8)  # A suite often asks for several variants of one pair of texts.
def _tokens(text: str, tokenize: str, stemmed: bool) -> Sequence[str]:
    if tokenize == "words":
        return list(map(stem, words(text))) if stemmed else words(text)
    return list("".join(words(text))) if tokenize == "char" else text.split()


class ReferenceCheck(Check):
    """A score from 0 to 1 for likeness to a reference."""

    pace: ClassVar = "heavy"

    reference: PerCase[Texts] = Field(description="The right answer, or a list of right answers.")
    language: Filled | None = Field(
        None,
        description="The references' language, such as `de` or `zh`. It chooses BLEU's tokeniser; any but `en` turns "
        "off English stems and articles. chrF is the same in every language.",
    )

    @property
    def language_code(self) -> str | None:
        return self.language and self.language.lower().replace("_", "-").partition("-")[0]

    def require_short(self, text: str) -> None:
        if (longest := max(map(len, (text, *self.reference)))) > MAX_CHARACTERS:
            raise InstrumentError(f"{longest:,} characters are over the limit of {MAX_CHARACTERS:,}", "too_long")

    def shortfall(self, text: str) -> str:
        return f"expected something like {excerpt(self.reference[0])}, found {excerpt(text)}"


class WordOverlap(ReferenceCheck):
    """The F1 of shared words, against the reference that suits the output best."""

    tokenize: Literal["words", "char", "none"] = Field(
        "words",
        description="`words` suits every script: in one without spaces, a character is a word. "
        "`char` compares characters, and `none` splits at white space only.",
    )

    @abstractmethod
    def tokens(self, text: str) -> Sequence[str]: ...

    @abstractmethod
    def overlap(self, reference: str, text: str) -> Confusion: ...

    @property
    def english(self) -> bool:
        return self.tokenize == "words" and self.language_code in (None, "en")

    def signed(self, name: str, setting: str) -> Traits:
        return Traits(scored="always", signature=f"{name}|tok:{self.tokenize}|{setting}|genevals:{__version__}")

    def check(self, text: str, context: Context) -> Verdict:
        self.require_short(text)
        tables = [self.overlap(reference, text) for reference in self.reference]
        for table, reference in zip(tables, self.reference, strict=True):
            if not table.tp and not self.tokens(reference):
                return Verdict.error(f"the reference {excerpt(reference)} has no words", "empty_reference")
        best = max(tables, key=lambda table: table.f1() or 0.0) if tables[1:] else tables[0]
        details = {"precision": best.precision() or 0.0, "recall": best.recall() or 0.0}
        return Verdict.scored(best.f1() or 0.0, self.shortfall(text), details=details)


class Rouge(WordOverlap):
    """ROUGE's F-measure, for summaries. It equals rouge-score on ASCII text, and works in every script."""

    variant: Literal["rouge1", "rouge2", "rougeL", "rougeLsum"] = Field(
        "rougeL",
        description="Shared words, shared pairs of words, the longest common subsequence, or that line by line.",
    )
    stem: Truth = Field(True, description="Compare English words by their stems, so that `runs` matches `running`.")

    def traits(self) -> Traits:
        return self.signed(self.variant, f"stem:{'yes' if self.stem and self.english else 'no'}")

    def tokens(self, text: str) -> Sequence[str]:
        return _tokens(text, self.tokenize, self.stem and self.english)

    def overlap(self, reference: str, text: str) -> Confusion:
        expected, found = self.tokens(reference), self.tokens(text)
        if self.variant == "rouge1":
            return Confusion.overlap(expected, found)
        if self.variant == "rouge2":
            return Confusion.overlap(pairwise(expected), pairwise(found))
        if len(expected) * len(found) > (limit := _MAX_WORD_PAIRS[self.variant]):
            sizes = f"{len(expected):,} words by {len(found):,}"
            raise InstrumentError(f"{sizes} is over {self.variant}'s limit of {limit:,}; use rouge2", "too_long")
        if self.variant == "rougeL":
            from rapidfuzz.distance import LCSseq

            shared = LCSseq.similarity(expected, found)
        else:
            from rouge_score.rouge_scorer import RougeScorer

            scorer = RougeScorer(["rougeLsum"], tokenizer=SimpleNamespace(tokenize=self.tokens))
            shared = round(scorer.score(reference, text)["rougeLsum"].recall * len(expected))
        return Confusion.binary(tp=shared, fn=len(expected) - shared, fp=len(found) - shared)


class TokenF1(WordOverlap):
    """The F1 of shared words, for short answers. As in SQuAD, case, punctuation and English articles do not count."""

    def traits(self) -> Traits:
        return self.signed("token_f1", f"articles:{'no' if self.english else 'yes'}")

    def tokens(self, text: str) -> Sequence[str]:
        tokens = _tokens(text if self.tokenize == "none" else text.translate(_NO_PUNCTUATION), self.tokenize, False)
        # An answer that is only an article, such as the option `A`, stays.
        return ([token for token in tokens if token not in _ARTICLES] or tokens) if self.english else tokens

    def overlap(self, reference: str, text: str) -> Confusion:
        return Confusion.overlap(self.tokens(reference), self.tokens(text))
