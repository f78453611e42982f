"""What a target answered."""

from __future__ import annotations

from typing import Any

from msgspec import Struct


class ToolCall(Struct, frozen=True, omit_defaults=True):
    name: str
    arguments: Any = None
    """Parsed JSON, or the raw text when the model's arguments do not parse."""
    id: str | None = None


class Usage(Struct, frozen=True, omit_defaults=True):
    input_tokens: int = 0
    output_tokens: int = 0


class Output(Struct, frozen=True, omit_defaults=True):
    """Only `text` is checked as the answer; a model's reasoning is kept apart from it."""

    text: str = ""
    reasoning: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    sources: Any = None
    """What the target retrieved, for `citations` and as `response.sources`."""
    finish_reason: str | None = None
    """`stop`, `tool_calls`, `length` (truncated), `refusal` or `content_filter`."""
    usage: Usage | None = None
    cost: float | None = None
    """US dollars when it was bought; None when the price is unknown."""
    latency: float | None = None
    """Seconds when it was bought."""
    cached: bool = False
    logprobs: tuple[tuple[str, dict[str, float]], ...] | None = None
    """When asked for: each token, with the log-probabilities of the likeliest tokens in its place."""
    scores: dict[str, float] | None = None
    """A classifier's probability for each label."""
    earlier: tuple[str, ...] = ()
    """In a scripted conversation, the replies before the last."""
    fields_read: tuple[str, ...] | None = None
    """The case's fields that reached the target other than through the prompt; None if it does not say."""
