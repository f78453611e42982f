"""A job's life, with or without a sandbox. It reads its request on stdin, reports on stdout and prints to stderr."""

import importlib
import json
import marshal
import math
import os
import site
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn

from .limits import MB, Limits

if sys.platform != "win32":
    import resource

Harness = Callable[..., None]


class Reporter:
    """Writes events where the code's printing does not go, each marked with a token that only this job was given."""

    def __init__(self, token: str, fd: int) -> None:
        self._token, self._pid, self._fd = token, os.getpid(), fd
        # The code under test shares these modules, and its tests may patch them.
        self._write, self._getpid, self._encode = os.write, os.getpid, json.JSONEncoder(ensure_ascii=False).encode

    def __call__(self, event: str, **fields: object) -> None:
        if self._getpid() == self._pid:
            line = f"\n{self._token}{self._encode({'event': event, **fields})}\n"
            self._write(self._fd, line.encode(errors="replace"))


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
def harness(name: str) -> Harness:
    """The `run` function of the module of this name."""
    run: Harness = importlib.import_module(f".{name}", __package__).run
    return run


def run(work: Harness, limits: Limits) -> NoReturn:
    """Reads the request, sets the limits, runs the harness and ends the process."""
    leave = os._exit  # Taken before the code can replace it.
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
    report("finished")
    leave(0)


def _cap(name: str, value: int, grace: int = 0) -> None:
    if sys.platform != "win32":
        with suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(getattr(resource, name), (value, value + grace))


def main(settings: dict[str, Any]) -> None:
    prepare(settings["libraries"])
    run(harness(settings["harness"]), Limits(*settings["limits"]))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
