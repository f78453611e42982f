"""One answer of a target."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from genevals.messages import Assistant


class Usage(Struct, frozen=True, omit_defaults=True):
    input_tokens: int = 0
    output_tokens: int = 0


class Output(Assistant, frozen=True, omit_defaults=True):
    """A message from the target, and what is known of how it came about. Its reasoning is not part of the answer."""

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
    fields_read: tuple[str, ...] | None = None
    """The case's fields that reached the target other than through the prompt; None if it does not say."""
    answer_key: str | None = None
    """If `text` is an object that wraps the answer in other data, the key that seems to hold the answer."""
