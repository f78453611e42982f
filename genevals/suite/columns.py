"""Columns that a template takes for true or false. Whether a `No` means false shows only from the whole column."""

from __future__ import annotations

from collections.abc import Sequence

from genevals.config.parser import Parser
from genevals.config.templates import Template
from genevals.config.templates.cells import flag
from genevals.model.case import Case
from genevals.model.errors import Place
from genevals.model.values import excerpt, is_nothing
from genevals.suite.cases import Cases


def settle_columns(templates: Sequence[Template], outputs: Sequence[str], cases: Cases, parser: Parser) -> None:
    """Tells each template which fields are `outputs`, and which hold truth values.

    A condition that tests a column with both `No` and other text would skip cases by chance, and is refused.
    """
    for template in templates:
        template.uses.keep_as_text(set(outputs))
    tested = {name for template in templates for name in template.uses.tested}
    if not tested:
        return
    texts: dict[str, Case] = {}
    denials: dict[str, Case] = {}
    for case in cases:
        for name in tested:
            if isinstance(cell := case.get(name), str) and not is_nothing(cell):
                says = flag(cell)
                if says is None:
                    texts.setdefault(name, case)
                elif not says:
                    denials.setdefault(name, case)
    for template in templates:
        if not template.selects:
            template.uses.flags = template.uses.tested - texts.keys() - set(outputs)
    in_conditions = {name for template in templates if template.selects for name in template.uses.tested}
    for name in sorted(in_conditions & texts.keys() & denials.keys()):
        parser.complain(
            f"`when` takes `{name}` for true or false, and {excerpt(texts[name][name], 40)} is neither, while the case "
            f'`{denials[name].id}` has {excerpt(denials[name][name])}; to ask for a filled cell, write `{name} != ""`',
            Place(cases.file, texts[name].line),
        )
