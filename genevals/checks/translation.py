"""BLEU and chrF as sacrebleu defines them, on a scale of 0 to 1, for each case and for the corpus."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from genevals.checks.base import Context, Measure, Traits
from genevals.checks.overlap import ReferenceCheck
from genevals.options import Truth
from genevals.text.ngrams import Units, ngram_totals, shared_ngrams
from genevals.text.tokens import script
from genevals.verdict import Verdict

_SAMPLE = 2000
"""How many cases decide the tokeniser."""
_TOKENISERS = {"zh": "zh", "yue": "zh"} | dict.fromkeys(("ja", "th", "lo", "km", "my", "bo"), "char")


@cache
def _sacrebleu(metric: str, **settings: Any) -> Any:
    import sacrebleu.metrics

    return getattr(sacrebleu.metrics, metric)(**settings)


def _score(metric: Any, statistics: Sequence[float]) -> float:
    """Rounded, or a perfect BLEU would be 1.0000000000000004."""
    return round(float(metric._compute_score_from_stats(list(statistics)).score) / 100, 14)


class TranslationCheck(ReferenceCheck):
    """A case gives sacrebleu's sufficient statistics, whose sums give the corpus score.

    Tokenisers, formulas and signatures are sacrebleu's. The n-grams are counted here, which is faster.
    """

    metric: ClassVar[str]
    _references: int = 1
    """How many references each case has; -1 if that varies."""

    ignore_case: Truth = Field(False, description="Take upper and lower case for the same.")

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The arguments of sacrebleu's metric."""

    @abstractmethod
    def segment(self, text: str) -> tuple[float, list[int]]:
        """One output's score and statistics."""

    def settle(self, bound: Iterator[Self]) -> Self:
        sample = [check.reference for check in islice(bound, _SAMPLE)]
        settled = self.model_copy(update=self.choices([references[0] for references in sample]))
        sizes = set(map(len, sample))
        settled._references = sizes.pop() if len(sizes) == 1 else -1
        return settled

    def choices(self, references: list[str]) -> dict[str, Any]:
        return {}

    def traits(self) -> Traits:
        metric = _sacrebleu(self.metric, **self.settings())
        metric.num_refs = self._references
        return Traits(
            scored="always",
            measures={"corpus": Measure("corpus", "ngrams")},
            signature=f"{metric._compute_score_from_stats([0] * 30).name}|{metric.get_signature()}",
            settings=self.settings(),
        )

    def check(self, text: str, context: Context) -> Verdict:
        self.require_short(text)
        score, statistics = self.segment(text)
        return Verdict.scored(score, self.shortfall(text), counts={"ngrams": statistics})

    @classmethod
    def corpus(cls, totals: Sequence[float], settings: Mapping[str, Any]) -> float | None:
        return _score(_sacrebleu(cls.metric, **settings), totals)


class Bleu(TranslationCheck):
    """BLEU, for translations. Gate on `corpus`: the score of a single case is noisy."""

    metric: ClassVar = "BLEU"

    tokenize: Literal["13a", "intl", "zh", "char", "none"] | None = Field(
        None,
        description="sacrebleu's tokeniser. By default it is chosen once, from `language` or else the references: "
        "`zh` for Chinese, `char` for other scripts without spaces, and `13a` for the rest.",
    )

    def choices(self, references: list[str]) -> dict[str, Any]:
        if self.tokenize or self.language:
            return {}
        scripts = Counter(map(script, references))
        # `zh` still keeps spaced words whole, so it also serves a mixed suite. `char` would flatter them.
        if scripts["chinese"] > max(scripts["unspaced"], len(references) / 20):
            return {"tokenize": "zh"}
        return {"tokenize": "char" if scripts["spaced"] < len(references) / 2 else "13a"}

    def settings(self) -> dict[str, Any]:
        tokenize = self.tokenize or _TOKENISERS.get(self.language_code or "", "13a")
        return {"tokenize": tokenize, "lowercase": self.ignore_case}

    def segment(self, text: str) -> tuple[float, list[int]]:
        metric = _sacrebleu(self.metric, effective_order=True, **self.settings())
        found, *references = (self._tokens(metric, each) for each in (text, *self.reference))
        length = min(map(len, references), key=lambda length: (abs(length - len(found)), length))
        statistics = [len(found), length, *shared_ngrams(found, references, 4), *ngram_totals(found, 4)]
        return _score(metric, statistics), statistics

    def _tokens(self, metric: Any, text: str) -> list[tuple[str]]:
        text = (text.lower() if self.ignore_case else text).rstrip()
        tokenize = metric.tokenizer
        if metric.tokenizer_signature == "13a" and "-\n" not in text and "<skipped>" not in text:
            # Those two aside, 13a never looks across a space: plain words need no work, and its cache serves the rest.
            text = " ".join([word if word.isalnum() else tokenize(word) for word in text.split()])
        else:
            text = tokenize(text)
        return list(zip(text.split()))


class Chrf(TranslationCheck):
    """chrF, for translations: the F-score of shared runs of up to six characters. It needs no tokeniser."""

    metric: ClassVar = "CHRF"

    word_order: int = Field(0, ge=0, le=4, description="Also count runs of up to this many words; 2 gives chrF++.")

    def settings(self) -> dict[str, Any]:
        return {"word_order": self.word_order, "lowercase": self.ignore_case}

    def segment(self, text: str) -> tuple[float, list[int]]:
        metric = _sacrebleu(self.metric, **self.settings())
        found, *references = (each.lower() if self.ignore_case else each for each in (text, *self.reference))
        candidates = [self._statistics(metric, found, reference) for reference in references]
        best = max(candidates, key=metric._compute_f_score) if candidates[1:] else candidates[0]
        return _score(metric, best), best

    def _statistics(self, metric: Any, text: str, reference: str) -> list[int]:
        statistics = _orders("".join(text.split()), "".join(reference.split()), 6)
        if self.word_order:
            found, expected = (list(zip(metric._remove_punctuation(each))) for each in (text, reference))
            statistics += _orders(found, expected, self.word_order)
        return statistics


def _orders(found: Units, expected: Units, highest: int) -> list[int]:
    """For each order, the n-grams of the output (none if the reference has none), of the reference and of both."""
    rows = ngram_totals(found, highest), ngram_totals(expected, highest), shared_ngrams(found, [expected], highest)
    return [count for got, wanted, both in zip(*rows, strict=True) for count in (wanted and got, wanted, both)]
