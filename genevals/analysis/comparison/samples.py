"""What each check said of each single result. Case means do not show whether one result passed all the checks."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from genevals.analysis.columns import STATUSES, Observed
from genevals.analysis.comparison.measures import Table


class Outcome(IntEnum):
    """A status as a digit. Of several on one result, the highest holds."""

    SKIP = 0
    PASS = 1
    ERROR = 2
    FAIL = 3


def samples_of(check: Observed, overall: Observed) -> str:
    """A digit for each of a target's results, by case and then by repeat."""
    by_status = np.array([Outcome[name.upper()] for name in sorted(STATUSES, key=STATUSES.__getitem__)], np.uint8)
    statuses, in_order = check.columns["status"], np.asarray(overall.columns["status"].rows)
    outcomes = np.zeros(len(in_order), np.uint8)
    np.maximum.at(outcomes, np.asarray(statuses.rows), by_status[np.asarray(statuses.values)])
    return bytes(outcomes[in_order] + ord("0")).decode()


def share_passing_all(checks: Sequence[str], repeats: Sequence[int]) -> Table:
    """For each case, the share of its scored results that pass every one of these checks."""
    outcomes = np.max([np.frombuffer(samples.encode(), np.uint8) for samples in checks], axis=0) - ord("0")
    case = np.repeat(np.arange(len(repeats)), repeats)
    passed, failed = (np.bincount(case, outcomes == outcome, len(repeats)) for outcome in (Outcome.PASS, Outcome.FAIL))
    scored = passed + failed
    return np.asarray(passed / np.where(scored, scored, np.nan))[:, None]


def chance_of_passing_all(pass_rates: Sequence[Table]) -> Table:
    """The same from each check's pass rate on each case. It is exact unless two checks are flaky on one case."""
    rates = np.hstack(pass_rates)
    return np.where(np.isnan(rates).all(axis=1), np.nan, np.nanprod(rates, axis=1))[:, None]
