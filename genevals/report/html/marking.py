"""Marks the words of each `Diff`: those that changed, or those that its texts share."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from genevals.model.evidence import Span
from genevals.store import encode
from genevals.store.pointers import followed
from genevals.text.alignment import changed_spans, shared_spans

RUN_BUDGET = 150_000
"""How many characters the report of a run marks. Marking a text takes longer than scoring it."""


class DiffMarker:
    def __init__(self, budget: float) -> None:
        self._room = budget

    def __call__(self, line: bytes) -> bytes:
        """A result's line with its marks, while the budget lasts."""
        if self._room <= 0 or b'"type":"diff"' not in line:
            return line
        record = msgspec.json.decode(line)
        forms = [form for check in record["checks"] for form in check.get("evidence", ())]
        for diff in (form for form in forms if form["type"] == "diff" and "marks" not in form):
            texts = [followed(text, record) for text in diff["texts"].values()]
            diff["marks"] = _marks(texts, diff.get("show")) if texts[1:] else []
            self._room -= sum(map(len, texts))
        return encode(record) + b"\n"


def _marks(texts: Sequence[str], show: str | None) -> list[list[Span]]:
    first, *others = texts
    if show == "shared":
        return shared_spans(first, *others)
    changes = [changed_spans(first, other) for other in others]
    return [[old for each in changes for old, _ in each], *([new for _, new in each] for each in changes)]
