"""Runs blocking code beside the event loop."""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class Threads:
    """As many threads as there are calls at once. Unlike an executor's, a hung one does not keep the process alive."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = SimpleQueue()
        self._ended: deque[tuple[asyncio.Future[Any], Any, BaseException | None]] = deque()
        self._count = self._busy = 0
        self._woken = False

    async def run(self, job: Callable[[], T]) -> T:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put((job, future))
        self._busy += 1
        if self._busy > self._count:
            self._count += 1
            threading.Thread(target=self._work, daemon=True).start()
        return await future

    def close(self) -> None:
        for _ in range(self._count):
            self._jobs.put(None)

    def _work(self) -> None:
        while item := self._jobs.get():
            job, future = item
            try:
                self._ended.append((future, job(), None))
            except BaseException as error:
                # An asyncio future cannot carry StopIteration, and would wait for ever.
                self._ended.append(
                    (future, None, RuntimeError(repr(error)) if isinstance(error, StopIteration) else error)
                )
            if not self._woken:  # Waking the loop costs more than a quick job, so once serves all that have ended.
                self._woken = True
                with suppress(RuntimeError):  # The run is over.
                    future.get_loop().call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._woken = False
        while self._ended:
            future, result, error = self._ended.popleft()
            self._busy -= 1
            if future.cancelled():
                continue
            if error is None:
                future.set_result(result)
            else:
                future.set_exception(error)
