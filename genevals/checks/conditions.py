"""A check's `when`: an expression over the case's fields."""

from __future__ import annotations

import re
from typing import Any

from genevals.templates import Scope, Template, has_template
from genevals.values import Cell, as_text


class Condition(Template):
    def __init__(self, value: Any) -> None:
        if has_template(value) and not re.fullmatch(
            r"\{\{(?:(?!\}\}).)*\}\}|\{%.*%\}", as_text(value).strip(), re.DOTALL
        ):
            raise ValueError("would be text, and so always true; write one expression, as in `when: lang == 'de'`")
        super().__init__(value if has_template(value) else f"{{{{ {as_text(value)} }}}}")

    def holds(self, scope: Scope) -> bool:
        cells = {name: Cell(value) for name in self.names if isinstance(value := scope.get(name), str)}
        value = self({**scope, **cells})
        return bool(Cell(value) if isinstance(value, str) else value)
