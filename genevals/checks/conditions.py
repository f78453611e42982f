"""A check's `when`: an expression over the case's fields."""

from __future__ import annotations

import re
from typing import Any, ClassVar

from genevals.config.templates import Scope, Template, has_template
from genevals.config.templates.cells import holds
from genevals.model.values import as_text


class Condition(Template):
    """An expression that is true for the cases that a check applies to."""

    selects: ClassVar[bool] = True

    def __init__(self, value: Any) -> None:
        if has_template(value) and not re.fullmatch(
            r"\{\{(?:(?!\}\}).)*\}\}|\{%.*%\}", as_text(value).strip(), re.DOTALL
        ):
            raise ValueError("would be text, and so always true; write one expression, as in `when: lang == 'de'`")
        super().__init__(value if has_template(value) else f"{{{{ {as_text(value)} }}}}")
        if self.field:
            self.uses.tested.add(self.field)

    def holds(self, scope: Scope) -> bool:
        return holds(self(scope))
