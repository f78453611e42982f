"""Reads what the user's own code or service answered."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, Protocol

import msgspec

from genevals.errors import InstrumentError
from genevals.output import Output, ToolCall, Usage
from genevals.values import as_list, as_number, as_text, excerpt, plain

MAX_ANSWER_MB = 20

_PARTS = frozenset({"text", "reasoning", "tool_calls", "sources", "finish_reason", "usage", "cost", "scores"})


class Stream(Protocol):
    async def read(self, n: int, /) -> bytes: ...


async def read_limited(stream: Stream) -> bytes:
    """All of it, unless it is endless."""
    data = bytearray()
    while chunk := await stream.read(1 << 16):
        data += chunk
        if len(data) > MAX_ANSWER_MB * 1_000_000:
            raise InstrumentError(f"the answer is larger than {MAX_ANSWER_MB} MB", "too_large")
    return bytes(data)


def read_answer(value: Any) -> Output:
    """Text, an Output, a mapping of an Output's parts, or other JSON data, which is then the answer itself."""
    if isinstance(value, str):
        return Output(str(value))
    if value is None:
        raise InstrumentError("the target returned nothing", "bad_answer")
    try:
        if isinstance(value, Output):
            return msgspec.convert(_builtins(value), Output)
        data = _builtins(value)
        if isinstance(data, dict) and data.keys() <= _PARTS and data.keys() & {"text", "tool_calls"}:
            return read_parts(data)
    except (TypeError, ValueError, RecursionError) as error:
        raise InstrumentError(f"the target's answer cannot be read: {error}", "bad_answer") from None
    return Output(as_text(data))


def read_parts(parts: Mapping[str, Any]) -> Output:
    """Raises ValueError or TypeError for a part of the wrong form."""
    calls = read_tool_calls(parts.get("tool_calls"))
    if parts.get("text") is None and not calls:
        raise ValueError("it has neither text nor tool calls")
    cost = parts.get("cost")
    return Output(
        as_text(parts.get("text")),
        reasoning=as_text(parts.get("reasoning")) or None,
        tool_calls=calls,
        sources=parts.get("sources"),
        finish_reason=as_text(parts.get("finish_reason")) or None,
        usage=read_usage(parts.get("usage")),
        cost=None if cost is None else as_number(cost),
        scores=msgspec.convert(parts.get("scores"), dict[str, float] | None),
    )


def read_tool_calls(value: Any) -> tuple[ToolCall, ...]:
    """Calls as `{name, arguments}`, or as OpenAI, Anthropic or LangChain write them."""
    return tuple(map(_tool_call, as_list(value))) if value else ()


def read_usage(value: Any) -> Usage | None:
    """Token counts under Anthropic's names or OpenAI's."""
    if not value:
        return None
    if not isinstance(value, Mapping):
        raise ValueError(f"usage needs `input_tokens` and `output_tokens`, and got {excerpt(value)}")
    read = value.get("input_tokens", value.get("prompt_tokens"))
    written = value.get("output_tokens", value.get("completion_tokens"))
    return None if read is None and written is None else Usage(int(as_number(read or 0)), int(as_number(written or 0)))


def _tool_call(call: Any) -> ToolCall:
    inner = call.get("function", call) if isinstance(call, Mapping) else {"name": call}
    if not isinstance(inner, Mapping) or not isinstance(inner.get("name"), str):
        raise ValueError(f"a tool call needs a `name`, and got {excerpt(call)}")
    arguments: Any = next((inner[key] for key in ("arguments", "input", "args") if key in inner), {})
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except (ValueError, RecursionError):
            arguments = str(arguments)
    return ToolCall(inner["name"], arguments, as_text(call.get("id")) or None if isinstance(call, Mapping) else None)


def _builtins(value: Any) -> Any:
    return plain(msgspec.to_builtins(plain(value), enc_hook=_foreign, str_keys=True))


def _foreign(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return plain(value)
    raise TypeError(f"a {type(value).__name__} is neither text nor JSON data")
