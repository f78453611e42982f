"""What a suite's `split`, `folds`, `cluster` and `time` mean: for targets that learn, and for the analysis."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from genevals import stats
from genevals.values import as_number, as_text, excerpt

FOLD = "cv fold"
"""The slice that says in which fold a case was tested."""
IN_SAMPLE = " (in sample)"
"""Ends the name of a fitted target's twin, which answers the cases that it was trained on."""
IN_SAMPLE_KIND = "in_sample"

_BETWEEN = ("dev", "development", "val", "valid", "validation")
_TRAINING = ("train", "training", "tune", "tuning", "seen", *_BETWEEN)
_HELD_OUT = ("test", "testing", "heldout", "holdout", "unseen", "eval", "evaluation", *_BETWEEN[::-1])


class Parts(NamedTuple):
    """The two values of the `split` field that count."""

    train: str
    test: str


def split_parts(values: Collection[str]) -> Parts:
    """Of `train`, `dev` and `test`, the outer two. One known name is enough if there are two values."""
    names = {re.sub(r"[\s_-]", "", value.casefold()): value for value in sorted(values)}
    train = next((names[name] for name in _TRAINING if name in names), None)
    test = next((names[name] for name in _HELD_OUT if name in names and names[name] != train), None)
    if len(values) == 2 and (train is None) != (test is None):
        (other,) = set(values) - {train, test}
        train, test = train or other, test or other
    if train is None or test is None:
        raise ValueError(f"`split` needs two parts, such as `train` and `test`, and has {excerpt(sorted(values))}")
    return Parts(train, test)


def moment(value: Any) -> float:
    """A case's `time` as a number."""
    with suppress(ValueError):
        return as_number(value)
    with suppress(ValueError):
        time = datetime.fromisoformat(as_text(value).strip())
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    raise ValueError(f"`time` needs a number, or a date such as 2026-03-31, and got {excerpt(value)}")


def cross_validation(
    n: int, k: int, strata: Sequence[Hashable] | None, units: Sequence[int], times: Sequence[float] | None
) -> list[stats.Fold]:
    """`k` folds, or as many as there are cases for. Raises ValueError if that is less than two."""
    most = min(len(set(units)), len(set(times)) - 1 if times else n)
    return stats.folds(n, max(2, min(k, most)), strata=strata, units=units, times=times)
