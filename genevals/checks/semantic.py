"""Checks of meaning rather than wording, by local models."""

from __future__ import annotations

from operator import mul
from typing import Annotated, Self

from pydantic import Field, PlainValidator, model_validator

from genevals.checks.base import Check, Context, Traits
from genevals.checks.judge import together
from genevals.checks.support import (
    ENTAILMENT_MODEL,
    Claim,
    Device,
    Method,
    ModelName,
    Support,
    Threshold,
    WrittenSources,
    located,
    retrieved,
)
from genevals.options import Document, PerCase, Texts
from genevals.targets.embedding import Embedding
from genevals.targets.local import require_local
from genevals.text.citations import read_citations
from genevals.text.sources import Sources
from genevals.values import excerpt
from genevals.verdict import Verdict
from genevals.version import __version__

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MAX_CHARACTERS = 1_000_000


class Grounded(Check):
    """Every sentence of the output follows from the context, however long that is.

    The score is the support of the weakest sentence, and must reach `threshold`.
    """

    context: PerCase[
        Annotated[Sources | None, PlainValidator(Sources.readable, json_schema_input_type=WrittenSources), Document]
    ] = Field(
        None,
        description="A text, JSON data, or sources in any form that `citations` takes. "
        "By default what the target retrieved, else the case's `context` field.",
    )
    support: Method = Field(
        "entailment", validate_default=True, description="`entailment`, `overlap`, `judge` or a judge's name."
    )
    threshold: Threshold = None
    model: ModelName = Field(ENTAILMENT_MODEL, description="The entailment model: a Hugging Face name or a folder.")
    device: Device = "cpu"

    @property
    def _support(self) -> Support:
        return Support(self.support, self.model, self.device, self.threshold)

    def traits(self) -> Traits:
        return self._support.traits({})

    async def check(self, text: str, context: Context) -> Verdict:
        sources, support = self.context or retrieved(context, "context", Sources.readable), self._support
        if not (readable := [source for source in sources.all if source.passages]):
            return Verdict.error("the context has no text", "no_source_text")
        if not (statements := read_citations(text, sources).statements):
            return Verdict.failed(f"found no sentence in {excerpt(text)}", "no_sentence", score=0.0)
        backings = await support.assess([Claim(statement.claim, readable) for statement in statements], context)
        judged = list(zip(statements, backings, strict=True))
        statement, weakest = min(judged, key=lambda pair: pair[1].score)
        return Verdict.scored(
            weakest.score,
            support.shortfall(statement.claim, weakest),
            details={"sentences": [located(each, text) | support.shown(backing) for each, backing in judged]},
            counts={"supported": (sum(backing.score >= support.threshold for backing in backings), len(backings))},
        )


class Similar(Check):
    """The cosine between the embeddings of the output and of the closest reference, from 0 to 1.

    It measures topic more than truth: a sentence and its negation are close.
    """

    reference: PerCase[Texts] = Field(description="The right answer, or a list of right answers.")
    model: ModelName = Field(EMBEDDING_MODEL, description="A sentence-transformers model: its name or a folder.")
    device: Device = "cpu"

    @model_validator(mode="after")
    def _installed(self) -> Self:
        require_local("`similar`")
        return self

    def traits(self) -> Traits:
        return Traits(scored="always", signature=f"cosine|model:{self.model}|genevals:{__version__}")

    async def check(self, text: str, context: Context) -> Verdict:
        shortfall = f"expected something like {excerpt(self.reference[0])}, found {excerpt(text)}"
        if not text.strip():
            return Verdict.scored(0.0, shortfall)
        if (longest := max(map(len, (text, *self.reference)))) > MAX_CHARACTERS:
            return Verdict.error(f"{longest:,} characters are over the limit of {MAX_CHARACTERS:,}", "too_long")
        model = Embedding.of(context, self.model, self.device)
        found, *references = await together(map(model.score, (text, *self.reference)))
        cosine = max(sum(map(mul, found, reference)) for reference in references)
        return Verdict.scored(max(round(cosine, 6), 0.0), shortfall)
