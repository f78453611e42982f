"""Which fields a template reads, and what it takes them for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from genevals.config.templates.cells import FalseText, holds
from genevals.model.values import as_data, as_whole_list


@dataclass
class Uses:
    """Sets of top-level names."""

    names: set[str] = field(default_factory=set)
    required: set[str] = field(default_factory=set)
    lists: set[str] = field(default_factory=set)
    """Those that it loops over, joins, counts or looks into."""
    mappings: set[str] = field(default_factory=set)
    """Those whose keys it reads."""
    tested: set[str] = field(default_factory=set)
    """Those that it takes for true or false."""
    flags: set[str] = field(default_factory=set)
    """The tested ones whose column turned out to hold only truth values. In others, `No` is a text like any other."""

    def add(self, other: Uses) -> None:
        for kind, names in vars(other).items():
            getattr(self, kind).update(names)

    def keep_as_text(self, names: set[str]) -> None:
        """For recorded outputs: what a model wrote is text, whatever it looks like."""
        self.lists -= names

    def read(self, scope: Mapping[str, Any]) -> Mapping[str, Any]:
        """The scope, with text cells as what the template takes them for."""
        if not (self.lists or self.mappings or self.flags):
            return scope
        names = self.lists | self.mappings | self.flags
        cells = {name: self._cell(name, scope[name]) for name in names if isinstance(scope.get(name), str)}
        return {**scope, **cells} if cells else scope

    def _cell(self, name: str, text: str) -> Any:
        if name in self.mappings and isinstance(data := as_data(text), dict):
            return data
        if name in self.lists and (items := as_whole_list(text)) != [text]:
            return items
        return FalseText(text) if name in self.flags and not holds(text) else text
