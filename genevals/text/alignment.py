"""Where texts differ, and which words they share."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from genevals.model.evidence import Span
from genevals.text.patterns import compile_pattern
from genevals.text.tokens import WORD

TOKEN = r"(?V1s)[\w--\p{Han}]++(?:['’]\w++)?|\s++|."
_MAX_TOKEN_PAIRS = 10**9


def changed_spans(before: str, after: str) -> list[tuple[Span, Span]]:
    """Each change, word by word: its span in the one text and in the other."""
    from rapidfuzz.distance import Levenshtein

    old, new = (compile_pattern(TOKEN).findall(text) for text in (before, after))
    if before != after and len(old) * len(new) > _MAX_TOKEN_PAIRS:  # Aligning takes time in proportion.
        old, new = [before], [after]
    old_at, new_at = ([0, *accumulate(map(len, tokens))] for tokens in (old, new))
    changes: list[tuple[Span, Span]] = []
    for tag, *places in Levenshtein.opcodes(old, new).as_list():
        if tag == "equal":
            continue
        start, end, new_start, new_end = old_at[places[0]], old_at[places[1]], new_at[places[2]], new_at[places[3]]
        # Changed words with only a space between them read as one change.
        if changes and not before[changes[-1][0][1] : start].strip():
            (start, _), (new_start, _) = changes.pop()
        changes.append(((start, end), (new_start, new_end)))
    return changes


def shared_spans(text: str, others: Sequence[str]) -> list[Span]:
    """The runs of words that stand in one of the others too, in any order and case."""
    pattern = compile_pattern(WORD)
    known = {word for other in others for word in pattern.findall(other.casefold())}
    spans: list[Span] = []
    for word in pattern.finditer(text):
        if word[0].casefold() in known:
            start, end = word.span()
            if spans and text[spans[-1][1] : start] in ("", " ", "'", "’", "-"):
                start, _ = spans.pop()
            spans.append((start, end))
    return spans
