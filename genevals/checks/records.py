"""What a run keeps of a check: its description once, and its result for each output."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from genevals.checks.base import Traits
from genevals.checks.gate import Gate
from genevals.checks.gold import Combine
from genevals.model.evidence import Evidence
from genevals.model.verdict import Status


class CheckInfo(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Enough to analyse a check's results without the suite."""

    name: str
    kind: str
    """The kind of check, or `relation`."""
    place: str
    signature: str
    """Changes with any option or file that can change a verdict."""
    traits: Traits
    gate: Gate | None
    judged: bool = True
    """False for a score without a bound: such cases `pass`, and have no pass rate."""
    min: float | None = None
    max: float | None = None
    negated: bool = False
    higher_passes: bool = True
    reads_original: bool = False
    """It is a relation that holds the changed answer against the original one, not against something fixed."""
    options: dict[str, Any] = {}
    """As written in the suite, for people to read."""
    has_gold: bool = False
    gold_combine: Combine = "mean"
    gold_min: float | None = None
    sampling: Literal["random"] | None = None
    calibration_file: str | None = None
    calibration: dict[str, Any] | None = None
    """The content of that file, if it existed."""
    trust_calibration: bool = False


class CheckResult(Struct, frozen=True, omit_defaults=True, gc=False):
    """A verdict under its check's name. A relation gives one for each variant."""

    name: str
    status: Status
    score: float | None
    reason: str | None
    details: dict[str, Any] | None
    code: str | None = None
    counts: dict[str, Sequence[float]] | None = None
    classes: tuple[str, str | None] | None = None
    evidence: tuple[Evidence, ...] = ()
    gold: bool | None = None
    """Whether people pass this output."""
    ratings: dict[str, float] | None = None
    """Each rater's value, unless there is only the one verdict in `gold`."""
