"""What differs between a field and its variant, word by word."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, zip_longest
from typing import Any

from genevals.model.values import as_data, as_text, excerpt
from genevals.text.patterns import compile_pattern

SHOWN = 3
_MAX_TOKEN_PAIRS = 10**9
_TOKEN = r"(?V1s)[\w--\p{Han}]++(?:['’]\w++)?|\s++|."


def differences(before: Any, after: Any) -> list[dict[str, Any]]:
    """Each has the `start` and `end` of the `before` text and its `after`; in a list, also the `item`.

    An insertion or a deletion inside the text also has the word that it is `near`.
    """
    if isinstance(after, list) and isinstance(items := as_data(before), list | tuple):
        return [
            {"item": item, **difference}
            for item, (old, new) in enumerate(zip_longest(items, after))
            for difference in _in_text(as_text(old), as_text(new))
        ]
    return list(_in_text(as_text(before), as_text(after)))


def in_brief(edits: Sequence[dict[str, Any]]) -> str:
    return ", ".join(map(_phrase, edits[:SHOWN])) + (f" and {len(edits) - SHOWN} more" if edits[SHOWN:] else "")


def _phrase(edit: dict[str, Any]) -> str:
    before, after = excerpt(edit["before"], 50), excerpt(edit["after"], 50)
    phrase = f"+{after}" if not edit["before"] else f"-{before}" if not edit["after"] else f"{before} → {after}"
    phrase += f" near {excerpt(edit['near'], 30)}" if edit.get("near") else ""
    return phrase + (f" in item {edit['item'] + 1}" if "item" in edit else "")


def _in_text(before: str, after: str) -> Iterator[dict[str, Any]]:
    from rapidfuzz.distance import Levenshtein

    old, new = (compile_pattern(_TOKEN).findall(text) for text in (before, after))
    if before != after and len(old) * len(new) > _MAX_TOKEN_PAIRS:  # Aligning takes time in proportion.
        old, new = [before], [after]
    spans: list[tuple[int, int, int, int]] = []
    for tag, start, end, new_start, new_end in Levenshtein.opcodes(old, new).as_list():
        if tag == "equal":
            continue
        # Changed words with only a space between them read as one change.
        if spans and not "".join(old[spans[-1][1] : start]).strip():
            start, _, new_start, _ = spans.pop()
        spans.append((start, end, new_start, new_end))
    offsets = [0, *accumulate(map(len, old))]
    for start, end, new_start, new_end in spans:
        texts = {"before": "".join(old[start:end]), "after": "".join(new[new_start:new_end])}
        if start and end < len(old) and not (texts["before"].strip() and texts["after"].strip()):
            texts["near"] = "".join(old[max(0, start - 2) : start]).strip()
        yield {"start": offsets[start], "end": offsets[end], **texts}
