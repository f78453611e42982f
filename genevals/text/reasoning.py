"""Keeps a model's reasoning apart from its answer, so that only the answer is checked."""

from __future__ import annotations

import re

from genevals.text.extract import NotJson, parse_json

_OPENING = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
_CLOSING = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_LEADING_BLOCK = re.compile(rf"\s*+{_OPENING.pattern}(.*?)(?:{_CLOSING.pattern}|\Z)", re.IGNORECASE | re.DOTALL)
_GAP = re.compile(r"\A(?:\s*\n|\s*)")  # The indentation of a first line of code is part of the answer.


def split_reasoning(text: str) -> tuple[str | None, str]:
    """The reasoning in leading `<think>` blocks, or None, and the answer.

    A block that is never closed leaves no answer. The opening tag may be missing, as many chat templates supply it.
    A tag in a string of an answer that is all JSON is only quoted.
    """
    if "<" not in text:
        return None, text
    thoughts, end = [], 0
    if (closing := _CLOSING.search(text)) and not _OPENING.search(text, 0, closing.start()) and not _is_json(text):
        thoughts, end = [text[: closing.start()].strip()], closing.end()
    while block := _LEADING_BLOCK.match(text, end):
        thoughts.append(block[1].strip())
        end = block.end()
    if not thoughts:
        return None, text
    return "\n\n".join(filter(None, thoughts)) or None, _GAP.sub("", text[end:], count=1)


def _is_json(text: str) -> bool:
    try:
        parse_json(text.strip().strip("`").removeprefix("json"))
    except NotJson:
        return False
    return True
