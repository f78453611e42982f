"""Scripted conversations: the model replies before each of the user's later messages."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec import to_builtins
from msgspec.structs import replace

from genevals.output import Output, Usage
from genevals.targets.base import Request
from genevals.text.reasoning import split_reasoning
from genevals.values import as_text


def without_reasoning(output: Output) -> Output:
    reasoning, text = split_reasoning(output.text)
    if len(text) == len(output.text):
        return output
    return replace(output, text=text, reasoning="\n\n".join(filter(None, (output.reasoning, reasoning))) or None)


def next_step(request: Request, replies: Sequence[Output]) -> Request:
    """The request that follows these replies. Nothing runs a tool, so a reply of only tool calls is passed as text."""
    messages = list(request.messages)
    for reply, turn in zip(replies, request.turns, strict=False):
        said = reply.text or (as_text(to_builtins(reply.tool_calls)) if reply.tool_calls else "")
        messages += [{"role": "assistant", "content": said}, {"role": "user", "content": turn}]
    return replace(request, messages=tuple(messages), turns=())


def joined(replies: Sequence[Output]) -> Output:
    """The last reply, with the tool calls, tokens, cost and time of them all."""
    usages = [reply.usage for reply in replies if reply.usage]
    usage = Usage(sum(part.input_tokens for part in usages), sum(part.output_tokens for part in usages))
    read = tuple(dict.fromkeys(name for reply in replies for name in reply.fields_read or ()))
    return replace(
        replies[-1],
        fields_read=read or replies[-1].fields_read,
        earlier=tuple(reply.text for reply in replies[:-1]),
        tool_calls=tuple(call for reply in replies for call in reply.tool_calls),
        usage=usage if len(usages) == len(replies) else None,
        cost=_total(reply.cost for reply in replies),
        latency=_total(reply.latency for reply in replies),
        cached=all(reply.cached for reply in replies),
    )


def _total(parts: Iterable[float | None]) -> float | None:
    total = 0.0
    for part in parts:
        if part is None:
            return None
        total += part
    return total
