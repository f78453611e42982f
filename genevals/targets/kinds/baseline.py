"""The simplest ways to answer, which a real target has to beat."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Sequence
from math import fsum
from typing import ClassVar, Literal, Self

from msgspec.structs import replace
from pydantic import Field, PrivateAttr, model_validator

from genevals.config.options import PerCase, Text, Truth
from genevals.cross_validation import Training, column
from genevals.model.conversation import Output
from genevals.model.values import as_number
from genevals.targets.base import Request, Resources, Target
from genevals.text.sentences import sentences


class Baseline(Target):
    """A trivial target, for others to beat. The summary says when they do not.

    `majority`, `frequencies` and `mean` learn from the cases, and never from the case that they answer.
    """

    free: ClassVar[bool] = True
    role: ClassVar = "baseline"

    baseline: Literal["majority", "frequencies", "mean", "constant", "first_sentences"] = Field(
        description="The commonest class, a class drawn by frequency, the mean, `value`, or the start of the input."
    )
    of: PerCase[Text | None] = Field(
        None,
        description="The right answer to learn from, by default what the `label` or `number` check expects; "
        "for `first_sentences` the input, by default the prompt.",
    )
    value: Text | None = Field(None, description="The answer of `constant`.")
    sentences: int = Field(3, ge=1, description="How many sentences `first_sentences` takes.")
    gate: Truth = Field(False, description="True holds this baseline to the gates too.")

    _training: Training = PrivateAttr()
    _answers: list[Output] = PrivateAttr()

    @model_validator(mode="after")
    def _has_its_options(self) -> Self:
        own = {"constant": {"value"}, "first_sentences": {"of", "sentences"}}.get(self.baseline, {"of"})
        for name in sorted(self.model_fields_set & {"of", "value", "sentences"} - own):
            raise ValueError(f"`{name}` is no option of `baseline: {self.baseline}`")
        if self.baseline == "constant" and self.value is None:
            raise ValueError("`baseline: constant` needs a `value`")
        return self

    @property
    def needs_prompt(self) -> bool:  # type: ignore[override]
        return self.baseline == "first_sentences" and self.of is None

    @property
    def learns(self) -> bool:
        return self.baseline not in ("constant", "first_sentences")

    def taught(self, training: Training) -> Self:
        option = self.of or training.right_answers.get("number" if self.baseline == "mean" else "class")
        if option is None:
            raise ValueError('needs the right answers to learn from, as in `of: "{{ expected }}"`')
        truths = column(training.cases, option)
        taught = self.model_copy()
        taught._training = training
        taught._answers = [self._learn([truths[index] for index in lesson]) for lesson in training.lessons]
        return taught

    def _learn(self, truths: Sequence[str | None]) -> Output:
        if not (known := [truth for truth in truths if truth]):
            raise ValueError("has too few cases with a right answer to learn from")
        if self.baseline == "mean":
            return Output(format(fsum(map(as_number, known)) / len(known), ".15g"))
        counts = Counter(known)
        shares = {label: counts[label] / len(known) for label in sorted(counts)}
        return Output(max(shares, key=shares.__getitem__), scores=shares)

    async def generate(self, request: Request, resources: Resources) -> Output:
        return replace(self._answer(request), latency=0.0, cost=0.0)

    def _answer(self, request: Request) -> Output:
        if self.value is not None:
            return Output(self.value)
        if not self.learns:
            text = self.bind(request.case.vars).of
            text = request.prompt if text is None else text
            first = sentences(text)[: self.sentences]
            return Output(text[first[0].start : first[-1].end] if first else "")
        answer = self._answers[self._training.model_for(request.case)]
        if self.baseline == "frequencies" and (shares := answer.scores):
            return Output(random.Random(request.case.id).choices(list(shares), list(shares.values()))[0], scores=shares)
        return answer
