"""How long, how slow and how dear an output is. Each is a score in its own unit, for `min` and `max`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from pydantic import Field

from genevals.checks.base import Check, Context, Traits
from genevals.text.sentences import sentences
from genevals.text.tokens import composed, count_words
from genevals.verdict import Verdict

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


class Latency(Check):
    """The seconds that the target took to answer. A cached answer keeps the time that it first took."""

    def traits(self) -> Traits:
        return Traits(scored="always", scale=None, unit="seconds", reads_data=True)

    def check(self, text: str, context: Context) -> Verdict:
        if context.output.latency is None:
            return Verdict.error("this output was not timed; check a recorded time with `score`", "unknown_latency")
        return Verdict.scored(context.output.latency)


class Cost(Check):
    """The US dollars that the answer cost. A cached answer keeps what it first cost."""

    def traits(self) -> Traits:
        return Traits(scored="always", scale=None, unit="USD", reads_data=True)

    def check(self, text: str, context: Context) -> Verdict:
        if context.output.cost is None:
            return Verdict.error("this output's cost is unknown: it has no token counts or no price", "unknown_cost")
        return Verdict.scored(context.output.cost)
