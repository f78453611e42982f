"""A job: what goes into the sandbox, what it may use, and what it reports."""

import json
import os
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, NoReturn

MB = 1 << 20
_encode = json.JSONEncoder(ensure_ascii=False).encode

HarnessName = Literal["asserts", "pytest", "commands"]
Overrun = Literal["timeout", "memory", "processes", "output", "disk", "starved"]
"""The limit that ended a job. Only `starved`, a machine too busy to run it at all, is not the job's fault."""


class SandboxJob(NamedTuple):
    """One sample and its tests, as the arguments of the harness that runs them."""

    harness: HarnessName
    arguments: dict[str, Any]
    files: Mapping[str, str]
    """Written to the scratch folder first."""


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


class Outcome(NamedTuple):
    """What a job reported and printed, and how it ended."""

    events: list[dict[str, Any]]
    """What its `Reporter` wrote, in order."""
    output: str
    """What was printed, on stdout and stderr."""
    status: int
    overrun: Overrun | None

    @property
    def finished(self) -> bool:
        """Whether the harness reached its end. The exit status does not show that."""
        return any(event.get("event") == "finished" for event in self.events)


class Reporter:
    """Writes events where the code's printing does not go, each marked with a token that only this job was given.

    After `started` come `planned` with the names of tests, and `test` with the result of each. The methods end the job.
    """

    def __init__(self, token: str, fd: int) -> None:
        self._token, self._pid, self._fd = token, os.getpid(), fd
        # The code under test shares these modules, and its tests may patch them.
        self._write, self._getpid, self._exit = os.write, os.getpid, os._exit

    def __call__(self, event: str, **fields: object) -> None:
        if self._getpid() == self._pid:
            line = f"\n{self._token}{_encode({'event': event, **fields})}\n"
            self._write(self._fd, line.encode(errors="replace"))

    def stopped(self, code: str, reason: str) -> NoReturn:
        """The output keeps the tests from running, which is a failure."""
        self("stopped", code=code, reason=reason)
        self.finished()

    def broken(self, reason: str) -> NoReturn:
        """The tests cannot run, which is an error."""
        self("broken", reason=reason)
        self.finished()

    def idle(self, reason: str) -> NoReturn:
        """The tests ran but do not check the code, which is an error."""
        self("idle", reason=reason)
        self.finished()

    def finished(self) -> NoReturn:
        self("finished")
        self._exit(0)
