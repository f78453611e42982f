"""Delta debugging: the fewest edits that still break a relation, within a budget of calls."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
Edits = tuple[int, ...]
"""Some of a variant's edits, by number."""


class Shrunk(NamedTuple, Generic[T]):
    edits: Edits
    violation: T
    calls: int
    minimal: bool
    """No single edit can be left out. False if the budget ran out before that was known."""


async def shrink(size: int, violation: T, attempt: Callable[[Edits], Awaitable[T | None]], budget: int) -> Shrunk[T]:
    """Shrinks the `size` edits that gave `violation`. `attempt` gives the violation of some edits, or None."""
    edits, parts = tuple(range(size)), 2
    tried: set[Edits] = set()
    while len(edits) > 1:
        parts = min(parts, len(edits))
        for candidate, next_parts in _candidates(edits, parts):
            if candidate in tried:
                continue
            if len(tried) == budget:
                return Shrunk(edits, violation, budget, minimal=False)
            tried.add(candidate)
            if (found := await attempt(candidate)) is not None:
                edits, violation, parts = candidate, found, next_parts
                break
        else:
            if parts == len(edits):
                break
            parts *= 2
    return Shrunk(edits, violation, len(tried), minimal=True)


def _candidates(edits: Edits, parts: int) -> Iterator[tuple[Edits, int]]:
    """Each part alone, then all but each part, with the number of parts to go on with."""
    spans = [(len(edits) * part // parts, len(edits) * (part + 1) // parts) for part in range(parts)]
    yield from ((edits[start:end], 2) for start, end in spans)
    yield from ((edits[:start] + edits[end:], max(parts - 1, 2)) for start, end in spans)
