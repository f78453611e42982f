"""Holds a run to `--max-cost`."""

from __future__ import annotations

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from genevals.model.errors import StopRun


def unknown_price(name: str) -> StopRun:
    return StopRun(
        f"--max-cost cannot hold, as the cost of `{name}` is unknown; "
        "give it `price: {input: …, output: …}` in dollars for a million tokens, or `price: 0` if it is free"
    )


class Budget:
    """A request in flight counts as dear as its target's dearest so far, so the limit is passed by about one."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._spent = 0.0
        self._dearest: dict[str, float] = {}
        self._in_flight: Counter[str] = Counter()
        self._settled = asyncio.Event()

    @asynccontextmanager
    async def reserve(self, name: str) -> AsyncIterator[None]:
        """Waits while the requests in flight may use up the rest. Raises StopRun when nothing is left."""
        while self._spent < self._limit <= self._spent + self._reserved():
            await self._settled.wait()
        if self._spent >= self._limit:
            raise StopRun(f"spent ${self._spent:.4g}, which reaches --max-cost {self._limit:g}")
        self._in_flight[name] += 1
        try:
            yield
        finally:
            self._in_flight[name] -= 1
            self._settled.set()
            self._settled.clear()

    def charge(self, name: str, cost: float) -> None:
        self._spent += cost
        self._dearest[name] = max(cost, self._dearest.get(name, 0.0))

    def _reserved(self) -> float:
        return sum(count * self._dearest.get(name, math.inf) for name, count in self._in_flight.items() if count)
