"""A job's process, with or without a sandbox. It reads its request on stdin, reports on stdout and prints to stderr."""

import json
import marshal
import math
import os
import site
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NoReturn

from .job import MB, HarnessName, Limits, Reporter

if sys.platform != "win32":
    import resource

Harness = Callable[..., None]
"""Runs a job's tests, given a `Reporter` and the job's arguments."""


def prepare(libraries: list[str]) -> None:
    """Readies the interpreter for jobs. They get installed packages, but no .pth file, which may lead to a project."""
    for folder in libraries:
        os.scandir(folder).close()  # One that cannot be read would turn every import from it into a failed test.
    sys.path[:] = sys.path[1:] + libraries
    os.environ["PYTHONPATH"] = os.pathsep.join(libraries)
    site.setquit()
    _cap("RLIMIT_CORE", 0)
    _cap("RLIMIT_NOFILE", 1024)


@cache
def harness(name: HarnessName) -> Harness:
    """The harness of this name. The others stay unloaded, since a larger process is slower to start and to fork."""
    if name == "pytest":
        from .pytests import run_pytest

        return run_pytest
    if name == "commands":
        from .commands import run_commands

        return run_commands
    from .program import run_asserts

    return run_asserts


def run(work: Harness, limits: Limits) -> NoReturn:
    """Reads the request, sets the limits, runs the harness and ends the process."""
    token, arguments = marshal.loads(os.read(0, os.fstat(0).st_size))
    report = Reporter(token, os.dup(1))
    os.dup2(2, 1)
    empty = os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, 0)
    os.close(empty)
    sys.dont_write_bytecode = True
    sys.path.insert(0, "")
    _cap("RLIMIT_FSIZE", limits.disk + 1)
    # Stops what grows between two looks of the supervisor. It counts reserved memory too, such as threads' stacks.
    _cap("RLIMIT_DATA", 2 * limits.memory + 8 * MB * limits.tasks)
    _cap("RLIMIT_CPU", math.ceil(limits.seconds) + 1, grace=1)
    report("started")
    work(report, **arguments)
    report.finished()


def _cap(name: str, value: int, grace: int = 0) -> None:
    if sys.platform != "win32":
        with suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(getattr(resource, name), (value, value + grace))


def main() -> None:
    """Runs one job without a sandbox."""
    settings = json.loads(sys.argv[1])
    prepare(settings["libraries"])
    run(harness(settings["harness"]), Limits(*settings["limits"]))


if __name__ == "__main__":
    main()
