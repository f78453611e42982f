"""What a target is: a small class whose fields are its YAML options, with one method."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Protocol, TypeVar

from msgspec import Struct
from pydantic import Field

from genevals.case import Case
from genevals.options import Number, Options, Truth
from genevals.output import Output

T = TypeVar("T")


class Request(Struct, frozen=True):
    """A rendered prompt. Tools and the response format are in OpenAI's form, which each target translates."""

    case: Case
    messages: tuple[dict[str, Any], ...] = ()
    """Each has a `role` and a `content`. Empty when the suite has no prompt."""
    turns: tuple[str, ...] = ()
    """The user's later messages in a scripted conversation; the model replies before each."""
    tools: tuple[dict[str, Any], ...] = ()
    response_format: dict[str, Any] | None = None
    logprobs: bool = False
    """Asks for `Output.logprobs`, where the target has them."""

    @property
    def prompt(self) -> str:
        """The messages as one text, for targets that take no chat."""
        if len(self.messages) == 1:
            return str(self.messages[0]["content"])
        return "\n\n".join(f"{message['role']}: {message.get('content') or ''}" for message in self.messages)


class Resources(Protocol):
    def shared(self, key: object, create: Callable[[], T]) -> T:
        """One resource for the whole run. Its `close()`, plain or async, is called at the end if it has one."""


class Target(Options):
    """The field that is named after the kind is the main option, as in `{openai: gpt-5-mini}`."""

    live: ClassVar[bool] = True
    """Whether it can answer an input that it has not seen."""
    needs_prompt: ClassVar[bool] = True
    fixed: ClassVar[frozenset[str]] = frozenset({"gate", "concurrency", "timeout", "retries", "rpm"})

    gate: Truth = Field(True, description="False keeps this target's results out of the gates.")
    concurrency: int = Field(16, ge=1, description="The most requests in flight at once.")
    timeout: Number = Field(300, gt=0, description="Seconds to wait for one answer.")
    retries: int = Field(4, ge=0, description="Further attempts after a time-out, a lost connection, a 429 or a 5xx.")
    rpm: Number | None = Field(None, gt=0, description="The most requests a minute.")

    @abstractmethod
    async def generate(self, request: Request, resources: Resources) -> Output:
        """Answers once. Raises InstrumentError, or any exception, to make this case an `error`."""

    def field_names(self) -> set[str]:
        """The case fields that its options read."""
        return {name for template in self.templates.values() for name in template.required_names} - {"prompt", "env"}


class OwnSystem(Target):
    """The user's own code or service, which may change between runs while the suite stays the same."""

    fixed: ClassVar[frozenset[str]] = Target.fixed | {"cache"}

    cache: Truth = Field(False, description="True reuses its answers in later runs, even if its code has changed.")
