"""One input of a suite."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(slots=True, eq=False)
class Case(Mapping[str, Any]):
    """A case reads as a mapping of its fields: `case["question"]`."""

    id: str
    vars: Mapping[str, Any] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    index: int = 0
    """The place of its id among the suite's cases, from 0."""
    line: int | None = None
    target: str | None = None
    """In long form, the target whose output this row holds."""
    repeat: int = 0
    """In long form, how many rows with this id and target came before."""

    def __getitem__(self, name: str) -> Any:
        return self.vars[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.vars)

    def __len__(self) -> int:
        return len(self.vars)

    def changed(self, fields: Mapping[str, Any]) -> Case:
        return replace(self, vars={**self.vars, **fields})
