"""BLEU and chrF as sacrebleu defines them, on a scale of 0 to 1, for each case and for the corpus."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar, Self

from pydantic import Field

from genevals.checks.base import Context, Traits
from genevals.checks.families.overlap import ReferenceCheck
from genevals.config.options import Truth
from genevals.model.metric import Measure
from genevals.model.verdict import Verdict
from genevals.text.sacrebleu import sacrebleu_metric

_SAMPLE = 2000
"""How many cases decide the tokeniser."""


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
    def segment(self, text: str) -> tuple[float, list[int], Sequence[str]]:
        """One output's score and statistics, and the references that they come from."""

    def settle(self, bound: Iterator[Self]) -> Self:
        sample = [check.reference for check in islice(bound, _SAMPLE)]
        settled = self.model_copy(update=self.choices([references[0] for references in sample]))
        sizes = set(map(len, sample))
        settled._references = sizes.pop() if len(sizes) == 1 else -1
        return settled

    def choices(self, references: list[str]) -> dict[str, Any]:
        return {}

    def traits(self) -> Traits:
        return Traits(
            scored="always",
            measures={
                "corpus": Measure("corpus", "ngrams", label="corpus score", bounds=(0, 1), counts_unanswered=True)
            },
            signature=sacrebleu_metric(self.metric, **self.settings()).signature(self._references),
            settings=self.settings(),
        )

    def check(self, text: str, context: Context) -> Verdict:
        self.require_short(text)
        score, statistics, used = self.segment(text)
        return self.scored(score, text, used, counts={"ngrams": statistics})

    @classmethod
    def corpus(cls, totals: Sequence[float], settings: Mapping[str, Any]) -> float | None:
        return sacrebleu_metric(cls.metric, **settings).score(totals)
