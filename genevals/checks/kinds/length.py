"""How long an output is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from pydantic import Field

from genevals.checks.base import Check, Context, Traits
from genevals.model.verdict import Verdict
from genevals.text.sentences import sentences
from genevals.text.tokens import composed, count_words

_COUNTERS: dict[str, Callable[[str], int]] = {
    "words": count_words,
    "characters": lambda text: len(composed(text.strip())),
    "sentences": lambda text: len(sentences(text)),
    "lines": lambda text: sum(1 for line in text.splitlines() if line.strip()),
}


class Length(Check):
    """The length of the output, without blank lines or the white space around it.

    In a script without spaces, such as Chinese, each character counts as a word.
    """

    unit: Literal["words", "characters", "sentences", "lines"] = Field("words", description="What to count.")

    def traits(self) -> Traits:
        return Traits(scored="always", scale=None, unit=self.unit)

    def check(self, text: str, context: Context) -> Verdict:
        return Verdict.scored(_COUNTERS[self.unit](text))
