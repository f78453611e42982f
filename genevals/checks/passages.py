"""Which texts of a conversation a check reads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from genevals.checks.base import Context
from genevals.model.conversation import Output, Transcript
from genevals.model.values import as_text, texts_in
from genevals.text.extract import unescaped

Extent = Literal["last", "each", "all"]
"""The values of a check's `scope`."""


class Passage(NamedTuple):
    """One text to check, with the part of the conversation that it belongs to."""

    text: str
    context: Context
    where: str | None = None
    """For a reason, unless it is the answer itself: `reply 1`."""
    required: bool = True
    """False if it is only searched, so that it need not hold anything to extract."""


def in_scope(extent: Extent, text: str, context: Context) -> list[Passage]:
    """The passages of a check's `scope`. `text` stands for the last reply."""
    if len(context.transcript.outputs) == 1:
        return [Passage(text, context)]
    if extent == "all":
        earlier = [output.text for output in context.transcript.outputs[:-1]]
        return [Passage("\n\n".join(filter(None, [*earlier, text])), replace(context, whole=True))]
    *turns, last = map(context.about, context.transcript.turns())
    if extent == "last":
        return [Passage(text, last)]
    passages = [Passage(turn.output.text, turn, f"reply {number}") for number, turn in enumerate(turns, 1)]
    return [*passages, Passage(text, last, f"reply {len(turns) + 1}" if turns else None)]


def every_reply(text: str, context: Context) -> list[Passage]:
    """What a check that forbids something reads by default."""
    *earlier, last = in_scope("each", text, context)
    return [*(passage._replace(required=False) for passage in earlier), last]


def asides(reply: Passage) -> Iterator[Passage]:
    """What else a search must cover: the reply without JSON's escapes, its tool calls, and remarks on the way to it."""
    context = reply.context

    def aside(text: str, where: str | None) -> Passage:
        alone = Output(text)
        return Passage(text, replace(context, transcript=Transcript((alone,)), output=alone), where, required=False)

    if "\\" in reply.text:
        yield aside(unescaped(reply.text), reply.where)
    if context.output.cut_out:
        yield aside(context.output.cut_out, "its reasoning")
    for call in context.output.tool_calls:
        # Each value by itself too, as JSON would escape its quotes and line breaks.
        for text in dict.fromkeys([as_text(call.arguments), *texts_in(call.arguments)]):
            yield aside(text, f"the arguments of `{call.name}`")
    if len(context.transcript.outputs) > 1:
        for turn in context.transcript.turns():
            yield from (aside(output.text, "a remark between tool calls") for output in turn.outputs[:-1])
