"""A variant: a changed value that can be rebuilt from any subset of its edits, which is what shrinking needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple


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
