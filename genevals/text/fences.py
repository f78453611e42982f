"""Finds the fenced blocks of code in what a model wrote."""

from __future__ import annotations

import re
from typing import NamedTuple

# Beyond Markdown, models open a fence at the end of a line of prose, and close one at the end of a line of code.
# A line that starts JSON right after the backticks is no fence.
_FENCE = re.compile(
    r'^([ \t]*+)(?:[^`\n]*+(?=```\w++\r?$))?(`{3,}+|~{3,}+)(?!\w*+ ?[\[{]++(?:"|\r?$))([^`\n]*+)$', re.MULTILINE
)
_CLOSING_FENCE = re.compile(r"(?:^([ \t]*+)|(?<=[^\s`~]))(`{3,}+|~{3,}+)[ \t\r]*+$", re.MULTILINE)
_NOT_PROGRAMS = frozenset({"bash", "sh", "shell", "console", "text", "txt", "plaintext", "output"})


class Block(NamedTuple):
    language: str
    """In lower case; empty when the fence names none."""
    body: str


def fenced_blocks(text: str) -> list[Block]:
    """Markdown's fenced blocks. One that is never closed runs to the end of the text."""
    blocks, end = [], 0
    while opening := _FENCE.search(text, end):
        indent, mark, info = opening.groups()
        closings = (
            fence.span()
            for fence in _CLOSING_FENCE.finditer(text, opening.end())
            if fence[2].startswith(mark) and len(fence[1] or "") < len(indent) + 4
        )
        stop, end = next(closings, (len(text), len(text)))
        lines = text[opening.end() + 1 : stop].removesuffix("\n").removesuffix("\r").split("\n")
        body = "\n".join(line.removeprefix(indent) for line in lines)
        blocks.append(Block(info.strip().partition(" ")[0].lower(), body))
    return blocks


def find_code(text: str) -> str | None:
    """The first fenced block, passing over shell commands and printed output if there is another.

    An answer without fences is all code.
    """
    blocks = sorted(fenced_blocks(text), key=lambda block: block.language in _NOT_PROGRAMS) or [Block("", text)]
    return next((block.body for block in blocks if block.body.strip()), None)
