"""What happened when a target was given a case."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from genevals.messages import Assistant, Message, User
from genevals.output import Output, Usage

Flaw = Literal["empty", "truncated", "filtered"]
"""Why an output is no answer."""


class Transcript(Struct, frozen=True):
    """The messages in order, at least one of them an `Output`. Any other `Assistant` was given, as an example is."""

    messages: tuple[Message, ...]

    @property
    def outputs(self) -> list[Output]:
        return [message for message in self.messages if isinstance(message, Output)]

    @property
    def opening(self) -> tuple[Message, ...]:
        """What the target was given before its first output."""
        first = next(at for at, message in enumerate(self.messages) if isinstance(message, Output))
        return self.messages[:first]

    @property
    def exchange(self) -> tuple[Message, ...]:
        """All that follows the opening."""
        return self.messages[len(self.opening) :]

    @property
    def answer(self) -> Output:
        """The last output, with the tool calls, tokens, cost and time of them all."""
        outputs = self.outputs
        if len(outputs) == 1:
            return outputs[0]
        usages = [output.usage for output in outputs if output.usage]
        usage = Usage(sum(part.input_tokens for part in usages), sum(part.output_tokens for part in usages))
        read = tuple(dict.fromkeys(name for output in outputs for name in output.fields_read or ()))
        return replace(
            outputs[-1],
            fields_read=read or outputs[-1].fields_read,
            tool_calls=tuple(call for output in outputs for call in output.tool_calls),
            usage=usage if len(usages) == len(outputs) else None,
            cost=total(output.cost for output in outputs),
            latency=total(output.latency for output in outputs),
            cached=all(output.cached for output in outputs),
        )

    @property
    def flaws(self) -> list[Flaw]:
        found: list[Flaw] = []
        for output in self.outputs:
            if output.finish_reason == "content_filter":
                found.append("filtered")
                continue
            if output.finish_reason == "length":
                found.append("truncated")
            if output.is_empty:
                found.append("empty")
        return found

    def turns(self) -> list[Transcript]:
        """The conversation up to the end of each of the target's replies, in which only that reply is its own."""
        turns: list[Transcript] = []
        given: list[Message] = []
        current: list[Message] = []
        for message in self.messages:
            if current and isinstance(message, User):
                turns.append(Transcript((*given, *current)))
                given += map(_as_given, current)
                current = []
            (current if current or isinstance(message, Output) else given).append(message)
        return [*turns, Transcript((*given, *current))] if current else turns


def _as_given(message: Message) -> Message:
    return Assistant(message.text, message.reasoning, message.tool_calls) if isinstance(message, Output) else message


def total(parts: Iterable[float | None]) -> float | None:
    """A sum with an unknown part is unknown."""
    known = 0.0
    for part in parts:
        if part is None:
            return None
        known += part
    return known
