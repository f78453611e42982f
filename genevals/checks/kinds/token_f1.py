"""SQuAD's F1, for short answers."""

from __future__ import annotations

import string
from collections.abc import Sequence

from genevals.checks.base import Traits
from genevals.checks.families.overlap import WordOverlap, tokenized
from genevals.stats import Confusion

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation + "’")
_ARTICLES = frozenset({"a", "an", "the"})


class TokenF1(WordOverlap):
    """The F1 of shared words, for short answers. As in SQuAD, case, punctuation and English articles do not count."""

    def traits(self) -> Traits:
        return self.signed("token_f1", f"articles:{'no' if self.english else 'yes'}")

    def tokens(self, text: str) -> Sequence[str]:
        tokens = tokenized(text if self.tokenize == "none" else text.translate(_NO_PUNCTUATION), self.tokenize, False)
        # An answer that is only an article, such as the option `A`, stays.
        return ([token for token in tokens if token not in _ARTICLES] or tokens) if self.english else tokens

    def overlap(self, reference: str, text: str) -> Confusion:
        return Confusion.overlap(self.tokens(reference), self.tokens(text))
