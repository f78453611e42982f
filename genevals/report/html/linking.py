"""Joins the page's modules into one script, which the page's policy can allow by its hash."""

from __future__ import annotations

import re
from pathlib import Path

_IMPORT = re.compile(r'^import (\{[\w\s,]+\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function|const) (\w+))", re.MULTILINE)


def linked(entry: Path) -> str:
    """Each module keeps its own scope, and follows those that it imports. It knows only the two forms above."""
    scopes: dict[str, str] = {}

    def add(name: str) -> None:
        source = entry.with_stem(name).read_text(encoding="utf-8")
        for _, imported in _IMPORT.findall(source):
            if imported not in scopes:
                add(imported)
        exports = ", ".join(exported for _, exported in _EXPORT.findall(source))
        body = _EXPORT.sub(r"\1", _IMPORT.sub(r"const \1 = $\2;", source))
        scopes[name] = f"const ${name} = await (async () => {{\n{body}return {{ {exports} }};\n}})();\n"

    add(entry.stem)
    return "".join(scopes.values())
