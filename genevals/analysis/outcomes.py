"""What one result means for a test runner, in agreement with the run's gates."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from genevals.checks.records import CheckResult
from genevals.store import Manifest, Result

Outcome = Literal["fail", "error", "tolerated", "pass", "skip"]
"""`tolerated`: it failed or is an error, and a rate gate decides instead, or no gate asks."""

_WORST_FIRST: tuple[Outcome, ...] = ("fail", "error", "tolerated", "pass", "skip")


def outcome_of(
    results: Iterable[Result], manifest: Manifest, gates: Callable[[], Sequence[Mapping[str, Any]]]
) -> Outcome:
    """Of one case's repeats. `gates` are those of the finished run, and are asked for only when they matter."""
    outcomes = {_of_check(check, result.target, manifest, gates) for result in results for check in result.checks}
    return min(outcomes, key=_WORST_FIRST.index, default="skip")


def _of_check(
    check: CheckResult, target: str, manifest: Manifest, gates: Callable[[], Sequence[Mapping[str, Any]]]
) -> Outcome:
    if check.status in ("pass", "skip"):
        return check.status
    info, subject = manifest.checks[check.name], manifest.targets[target]
    selected = subject.planned < subject.whole and not manifest.shard
    if check.status == "error":
        allowed = info.gate and not selected and any(need.role == "errors" for need in info.gate.requirements)
        return "tolerated" if allowed else "error"
    if not (info.gate and subject.gated and (info.gate.every_case or selected)):
        return "tolerated"
    if info.kind == "relation":  # Whether a violation is more than noise shows only at the end.
        from genevals.relations.recheck import Recheck  # Only a suite with relations pays for importing them.

        if Recheck.of(check.details).finding == "cleared":
            return "tolerated"
        ours = (gate for gate in gates() if (gate["target"], gate["check"]) == (target, check.name))
        return "fail" if any(gate["status"] in ("fail", "undecided") for gate in ours) else "tolerated"
    return "fail"
