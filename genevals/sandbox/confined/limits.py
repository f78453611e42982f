"""What one job may use."""

from typing import Literal, NamedTuple

MB = 1 << 20

Overrun = Literal["timeout", "memory", "processes", "output", "disk", "starved"]
"""The limit that ended a job. Only `starved`, a machine too busy to run it at all, is not the job's fault."""


class Limits(NamedTuple):
    seconds: float = 10.0
    """Time spent computing or sleeping. Waiting for a free core does not count."""
    memory: int = 1024 * MB
    tasks: int = 128
    """Processes and threads at one time."""
    output: int = 4 * MB
    disk: int = 256 * MB


class Ending(NamedTuple):
    """How a job's first process ended."""

    status: int
    """The exit status, or minus the signal."""
    overrun: Overrun | None = None
