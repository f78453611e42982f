"""Runs blocking code beside the event loop."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class Threads:
    """As many threads as there are calls at once. Unlike an executor's, a hung one does not keep the process alive."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._count = 0

    async def run(self, job: Callable[[], T]) -> T:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        self._jobs.put((job, future))
        if not self._idle.acquire(blocking=False):
            self._count += 1
            threading.Thread(target=self._work, daemon=True).start()
        return await asyncio.wrap_future(future)

    def close(self) -> None:
        for _ in range(self._count):
            self._jobs.put(None)

    def _work(self) -> None:
        while item := self._jobs.get():
            job, future = item
            try:
                result, error = job(), None
            except BaseException as raised:
                # An asyncio future cannot carry StopIteration, and would wait for ever.
                result, error = None, RuntimeError("StopIteration") if isinstance(raised, StopIteration) else raised
            self._idle.release()  # Before the caller wakes, so that its next call reuses this thread.
            if error is None:
                future.set_result(result)
            else:
                future.set_exception(error)
