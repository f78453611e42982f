"""Which cases of two targets are the same. One that was added, removed or edited is named, and never paired."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from genevals.analysis.comparison.measures import Positions
from genevals.analysis.comparison.snapshot import CHECKSUM, OWN_CHECKS, TargetRecord


class Match(NamedTuple):
    """The paired cases, by their positions on each side, and the others."""

    before: Positions
    after: Positions
    added: list[str]
    removed: list[str]
    edited: list[str]
    edited_fields: list[str]
    ignored_fields: list[str]
    """They differ, and were not taken as edits."""


def match_cases(before: TargetRecord, after: TargetRecord, inputs: Collection[str], ratings: Collection[str]) -> Match:
    places = {case: place for place, case in enumerate(before.cases)}
    found = np.array([places.get(case, -1) for case in after.cases], np.intp)
    new = np.flatnonzero(found >= 0)
    old, edited = found[new], np.zeros(len(new), bool)
    edited_fields, ignored_fields = [], []
    # A field that only one side has is mostly the other side's recorded output.
    for name in sorted(before.fields.keys() & after.fields.keys() - set(ratings) | {OWN_CHECKS}):
        was, now = _checksums(before, name), _checksums(after, name)
        differs = was[old] != now[new]
        if differs.any() and (name in inputs or _identifies(was, now)):
            edited |= differs
            edited_fields.append(name)
        elif differs.any():
            ignored_fields.append(name)
    kept = set(after.cases)
    return Match(
        old[~edited],
        new[~edited],
        added=[case for case in after.cases if case not in places],
        removed=[case for case in before.cases if case not in kept],
        edited=[after.cases[place] for place in new[edited]],
        edited_fields=edited_fields,
        ignored_fields=ignored_fields,
    )


def _checksums(target: TargetRecord, field: str) -> Any:
    return np.frombuffer(target.fields.get(field, bytes(CHECKSUM.itemsize * len(target.cases))), CHECKSUM)


def _identifies(was: Any, now: Any) -> bool:
    """Whether a field that the suite never names is an input all the same, like a recorded answer's question.

    Such a field tells the cases apart, unlike a flag or a model's name, and mostly stays, unlike a timestamp.
    Leaving out the cases whose flag changed would hide the very changes that are asked about.
    """
    distinct = len(np.unique(now)) >= 0.8 * len(now) and len(np.unique(was)) >= 0.8 * len(was)
    return distinct and 2 * len(np.intersect1d(was, now)) >= min(len(np.unique(was)), len(np.unique(now)))
