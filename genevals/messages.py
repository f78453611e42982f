"""The messages of a conversation."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from msgspec import Struct

from genevals.values import as_text

Content = str | list[dict[str, Any]]
"""Text, or parts in OpenAI's form, such as images."""


class ToolCall(Struct, frozen=True, omit_defaults=True):
    name: str
    arguments: Any = None
    """Parsed JSON, or the raw text when the model's arguments do not parse."""
    id: str | None = None


class _Given(Struct, frozen=True):
    """A message that the model is given, and did not write."""

    content: Content

    @property
    def text(self) -> str:
        return text_of(self.content)


class System(_Given, frozen=True):
    role: str = "system"
    """Or `developer`."""


class User(_Given, frozen=True):
    role: ClassVar = "user"


class ToolResult(_Given, frozen=True):
    role: ClassVar = "tool"

    call: str | None = None
    """The id of the call that it answers."""
    is_error: bool = False


class Assistant(Struct, frozen=True, omit_defaults=True):
    role: ClassVar = "assistant"

    text: str = ""
    reasoning: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()

    @property
    def is_empty(self) -> bool:
        """It calls no tool, and has no character that can be seen."""
        return not self.tool_calls and not any(char.isprintable() and not char.isspace() for char in self.text)


Message = System | User | Assistant | ToolResult


def text_of(content: Content) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)


def readable(messages: Iterable[Message]) -> str:
    """Messages as a judge or a person reads them: with their tool calls and, if there are several, their roles."""
    texts = [(message.role, _with_calls(message)) for message in messages]
    return texts[0][1] if len(texts) == 1 else "\n\n".join(f"{role}: {text}" for role, text in texts)


def _with_calls(message: Message) -> str:
    if not isinstance(message, Assistant):
        return message.text
    calls = [f"[calls the tool {call.name} with {as_text(call.arguments)}]" for call in message.tool_calls]
    return "\n".join(filter(None, [message.text, *calls]))
