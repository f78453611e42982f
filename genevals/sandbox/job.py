"""What goes into the sandbox, and what comes out."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from genevals.sandbox.confined.limits import Overrun


class SandboxJob(NamedTuple):
    """One sample and its tests."""

    harness: Literal["asserts", "pytests", "commands"]
    """The module of `confined` that runs it."""
    arguments: Mapping[str, Any]
    files: Mapping[str, str]
    """Written to the scratch folder first."""


class Outcome(NamedTuple):
    """What a job reported and printed, and how it ended."""

    events: list[dict[str, Any]]
    """What the harness reported, in order."""
    output: str
    """What was printed, on stdout and stderr."""
    status: int
    overrun: Overrun | None

    @property
    def finished(self) -> bool:
        """Whether the harness reached its end. The exit status does not show that."""
        return any(event.get("event") == "finished" for event in self.events)
