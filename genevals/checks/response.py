"""A transcript as templates and `python` checks see it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec.structs import asdict

from genevals.formats.chat import as_record
from genevals.model.conversation import Transcript

_PARTS: dict[str, Callable[[Transcript], Any]] = {
    "text": lambda transcript: transcript.answer.text,
    "sources": lambda transcript: transcript.answer.sources,
    "tool_calls": lambda transcript: [
        {"name": call.name, "arguments": call.arguments} for call in transcript.answer.tool_calls
    ],
    "scores": lambda transcript: transcript.answer.scores,
    "messages": lambda transcript: list(map(as_record, transcript.messages)),
    "reasoning": lambda transcript: transcript.answer.reasoning,
    "finish_reason": lambda transcript: transcript.answer.finish_reason,
    "usage": lambda transcript: (usage := transcript.answer.usage) and asdict(usage),
    "cost": lambda transcript: transcript.answer.cost,
    "latency": lambda transcript: transcript.answer.latency,
}


class Response(Mapping[str, Any]):
    """Each part is JSON data, and reads as `response.text` or `response["text"]`."""

    __slots__ = ("_transcript",)

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript

    def __getitem__(self, part: str) -> Any:
        return _PARTS[part](self._transcript)

    def __getattr__(self, part: str) -> Any:
        if part not in _PARTS:
            raise AttributeError(f"`response` has no `{part}`; it has {', '.join(_PARTS)}")
        return self[part]

    def __reduce__(self) -> tuple[type[Response], tuple[Transcript]]:
        return Response, (self._transcript,)

    def __iter__(self) -> Iterator[str]:
        return iter(_PARTS)

    def __len__(self) -> int:
        return len(_PARTS)

    def __repr__(self) -> str:
        return repr(dict(self))
