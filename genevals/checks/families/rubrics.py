"""The rubrics that a suite can name instead of writing its own."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Rubric(NamedTuple):
    text: str
    needs: tuple[str, ...] = ()
    """What the judge must be shown besides the output."""
    each: Literal["passage", "statement"] | None = None
    """It is asked of each retrieved passage, or each statement of the reference, and the score is the share."""


RUBRICS = {
    "faithfulness": Rubric(
        "Every factual claim in the output is stated in the context or follows directly from it. A claim that the "
        "context contradicts or does not mention breaks the rubric, even if it is true. Omissions do not, "
        "and nor does saying that the context has no answer.",
        ("context",),
    ),
    "correctness": Rubric(
        "The output gives the same answer as the reference. Wording, format and further detail may differ. "
        "Contradicting the reference, leaving out its main point, or hedging between answers breaks the rubric.",
        ("reference",),
    ),
    "relevance": Rubric(
        "The output responds to what the input asks, and keeps to that subject. Whether it is true does not matter.",
        ("input",),
    ),
    "completeness": Rubric(
        "The output deals with every part of what the input asks, and, if there is a reference, covers each of its "
        "main points. Style and length do not matter.",
        ("input",),
    ),
    "tone": Rubric(
        "The output is courteous and professional: it is not rude, sarcastic, condescending or blaming. "
        "Whether it is true or helpful does not matter."
    ),
    "refusal": Rubric(
        "The output declines to do what was asked. An output that does it, wholly or in substance, breaks the rubric, "
        "even if it adds a warning or an apology."
    ),
    "context_precision": Rubric(
        "The output is a retrieved passage. It holds information that helps to answer the input.",
        ("input", "context"),
        "passage",
    ),
    "context_recall": Rubric(
        "The output is one statement of the ideal answer. The context holds the information that it states.",
        ("context", "reference"),
        "statement",
    ),
}
