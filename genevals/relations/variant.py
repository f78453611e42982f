"""A variant: a changed value that can be rebuilt from any subset of its edits, and so shrunk to the few that matter."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")
Edits = tuple[int, ...]
"""Some of a variant's edits, by number."""


class Splice(NamedTuple):
    """Puts `text` in place of a span of one of the field's texts."""

    start: int
    end: int
    text: str
    item: int = 0
    """Which text, if the field is a list."""


Edit = Sequence[Splice]
"""Splices that keep the transform's promise only together, such as every mention of one name."""


@dataclass(frozen=True)
class Variant:
    size: int
    """How many independent edits it has."""
    build: Callable[[Sequence[int]], Any]
    """The value with only these edits, given in rising order."""

    @cached_property
    def value(self) -> Any:
        return self.build(range(self.size))

    @classmethod
    def whole(cls, value: Any) -> Variant:
        """A change that means nothing in parts, such as a paraphrase."""
        return cls(1, lambda _: value)


def spliced(texts: Sequence[str], splices: Iterable[Splice]) -> list[str]:
    """The texts with the splices made. They must not overlap; those at one spot keep their order."""
    pieces: dict[int, list[str]] = defaultdict(list)
    reached = [0] * len(texts)
    for start, end, text, item in sorted(splices, key=lambda splice: splice[:2]):
        pieces[item] += texts[item][reached[item] : start], text
        reached[item] = end
    return ["".join(pieces[item]) + text[reached[item] :] for item, text in enumerate(texts)]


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
