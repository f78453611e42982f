"""The fork server: a warm interpreter that gives each job a confined copy of itself, one job at a time.

It never reads a job or its results. It is handed three open files, so a later copy holds nothing of an earlier one.
"""

import gc
import importlib
import json
import os
import signal
import socket
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

from . import asserts, job, landlock, supervisor
from .limits import Limits
from .linux import PR_SET_CHILD_SUBREAPER, PR_SET_DUMPABLE, call, drop_privileges
from .plan import Setup, Tests
from .seccomp import Filter

SET_MASK = 2
COMMON = "bisect collections copy functools heapq itertools math random re string typing"


def main() -> None:
    settings = json.loads(sys.argv[1])
    scratch = settings["scratch"]
    drop_privileges()
    job.prepare(settings["libraries"])
    rules = landlock.ruleset(settings["readable"], scratch) if "readable" in settings else None
    syscalls = Filter()
    for name in COMMON.split():
        importlib.import_module(name)
    _rehearse()
    call("prctl", PR_SET_DUMPABLE, 0)
    call("prctl", PR_SET_CHILD_SUBREAPER, 1)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    host = socket.socket(fileno=os.dup(0))
    while True:
        message, streams, _, _ = socket.recv_fds(host, 1024, 3)
        if not message:
            return
        harness, *values = json.loads(message)
        work = job.harness(harness)
        limits = Limits(*values)
        gc.freeze()  # A collection in the copy would touch, and so duplicate, every page.
        if not (leader := os.fork()):
            _become_job(streams, rules, syscalls, work, limits, scratch)
        ending = supervisor.Supervisor(leader, limits, scratch, streams[1:], host.fileno()).run()
        for stream in streams:
            os.close(stream)
        with suppress(BrokenPipeError):
            host.send(json.dumps(ending).encode())


def _rehearse() -> None:
    """Runs a tiny job, so that the interpreter fills its caches once and not in every copy."""
    setup = Setup(compile("from typing import List", "", "exec"), "def f(x: List[int]):\n", frozenset("f"))
    assertion = """hooks = globals(); hooks["@asserted"](hooks["@shown"](f([]), 1, "equality") == [], 1)"""
    step = (compile(assertion, "", "exec"), "rehearsal", False)
    tests = Tests(
        "f([])",
        [step],
        {1: ""},
        [[1]],
        {},
        words=frozenset("f"),
        unbound=frozenset("f"),
        imports=frozenset(),
        star_imports=[],
    )
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for _ in range(20):
        asserts.run(job.Reporter("", nowhere), blocks=["    return x"], setup=setup, tests=tests)
    os.close(nowhere)


def _become_job(
    streams: list[int], rules: int | None, syscalls: Filter, work: job.Harness, limits: Limits, scratch: str
) -> NoReturn:
    """Confines the fresh copy and runs the job in it."""
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os.setsid()
        os.chdir(scratch)
        call("rt_sigprocmask", SET_MASK, bytes(8), 0, 8)  # signal.pthread_sigmask touches far more pages.
        call("prctl", PR_SET_DUMPABLE, 1)
        if rules is not None:
            call("landlock_restrict_self", rules)
        os.closerange(3, max(streams) + 1)
        supervisor.submit()
        syscalls.install()
        job.run(work, limits)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
