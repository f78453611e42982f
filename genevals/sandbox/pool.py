"""The sandbox: a worker for each core, behind one awaitable call."""

import asyncio
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Literal

from genevals.model.errors import InstrumentError, describe
from genevals.sandbox import view
from genevals.sandbox.confined.job import Limits, Outcome, SandboxJob
from genevals.sandbox.workers import Confined, Unconfined, Worker

Mechanism = Literal["auto", "bubblewrap", "landlock", "none"]

WAYS_OUT = (
    "Run genevals on Linux with bubblewrap or with Landlock (kernel 5.13 or later), such as in WSL 2 or a virtual "
    "machine; or set `sandbox: none`, which runs the model's code with all your rights"
)


class Sandbox:
    """Runs jobs side by side, one on each core. Workers start when they are first needed."""

    def __init__(self, mechanism: Mechanism = "auto", readable: Sequence[Path] = (), private: Sequence[Path] = ()):
        """`private` folders stay hidden even inside a system folder, as do the working and home directories."""
        self._choices = ["bubblewrap", "landlock"] if mechanism == "auto" else [mechanism]
        self._extra, self._private = readable, [*private, Path.cwd(), Path(os.environ.get("HOME", "/"))]
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._threads = ThreadPoolExecutor(cores, "sandbox")
        self._workers: dict[int, Worker] = {}
        self._closed = False
        self._refusals: dict[str, str] = {}

    async def run(self, job: SandboxJob, limits: Limits) -> Outcome:
        """Runs a job on the next free worker. Raises InstrumentError if it could not be run, or not confined."""
        return await asyncio.wrap_future(self._threads.submit(self._run, job, limits))

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in list(self._workers.values()):
            worker.interrupt()
        self._threads.shutdown()
        while self._workers:
            self._workers.popitem()[1].close()

    def _run(self, job: SandboxJob, limits: Limits) -> Outcome:
        thread = threading.get_ident()
        if thread not in self._workers:
            self._workers[thread] = self._start()
        if self._closed:
            raise InstrumentError("the run was stopped", "sandbox")
        try:
            return self._workers[thread].run(job, limits)
        except (InstrumentError, OSError) as error:
            self._workers.pop(thread).close()
            raise InstrumentError(f"the sandbox failed: {describe(error)}", "sandbox") from None

    def _start(self) -> Worker:
        """A worker of the first mechanism that gets through a trial job."""
        for mechanism in self._choices:
            if mechanism == "none":
                return Unconfined(self._extra)
            if mechanism in self._refusals:
                continue
            try:
                return Confined(mechanism, self._readable, self._extra).tried()
            except (InstrumentError, OSError) as error:
                self._refusals[mechanism] = describe(error)
        causes = "; ".join(f"{name}: {self._refusals[name]}" for name in self._choices)
        raise InstrumentError(f"no sandbox works here, so the code was not run ({causes}). {WAYS_OUT}", "no_sandbox")

    @cached_property
    def _readable(self) -> list[str]:
        return view.readable(self._extra, self._private)
