"""The gate of `--baseline`. Whatever cannot be compared is undecided, never a pass."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

from genevals.analysis.comparison.pairs import Pair, describe, listed, pair_up
from genevals.analysis.comparison.snapshot import Snapshot
from genevals.analysis.gates import GateResult
from genevals.analysis.sections import Study
from genevals.errors import InvalidInput, Place
from genevals.store import BASELINE

REQUIREMENTS = {"significant": "no significant regression", "any": "no newly broken case"}
ALL_CHECKS = "all checks"
_RENEW = "save a new baseline"


def load_baseline(path: str | os.PathLike[str]) -> Snapshot:
    """A run's folder, or a file from `genevals baseline`."""
    baseline = Snapshot.load(path)
    if not baseline.finished:
        raise InvalidInput("is a partial run or a shard; a baseline needs all its results", Place(str(path)))
    return baseline


def section(study: Study) -> dict[str, Any]:
    earlier = Snapshot.load(study.run.path / BASELINE)
    later = Snapshot.of(study.run, study.observed)
    pairs = pair_up(earlier, later)
    comparison = describe(pairs, f"the baseline of {earlier.started[:10]}", "this run", (earlier, later))
    strictness = study.manifest.settings.get("regression", "significant")
    found = list(_findings(later, pairs, comparison, strictness == "any"))
    if not later.finished:
        found = [(*where, "undecided", "the run does not have all its results") for *where, _, _ in found]
    gates = [
        GateResult(target=target, check=check, requirement=REQUIREMENTS[strictness], status=status, reason=reason)
        for target, check, status, reason in found
    ]
    return {"comparison": comparison, "gates": gates}


def _findings(later: Snapshot, pairs: list[Pair], comparison: Mapping[str, Any], strict: bool) -> Iterator[Any]:
    compared = {(entry["targets"][1], entry["check"]): entry for entry in comparison["checks"].values()}
    by_target = {pair.names[1]: pair for pair in pairs}
    gated = [name for name, target in later.targets.items() if target.gated]
    if not gated:
        yield next(iter(later.targets), ""), ALL_CHECKS, "undecided", "no target is gated"
    for target in gated:
        if not (pair := by_target.get(target)):
            yield target, ALL_CHECKS, "undecided", f"the baseline has no such target; {_RENEW}"
            continue
        checks = [name for name, check in pair.after.checks.items() if any(m.deciding for m in check.metrics)]
        known = [name for name in checks if name not in pair.checks["added"]]
        if not known:
            yield target, ALL_CHECKS, "undecided", f"it has no check in common with the baseline; {_RENEW}"
        for check in known:
            if entry := compared.get((target, check)):
                yield target, check, *_held(entry, strict, later.whole)
            else:
                yield target, check, "undecided", f"the check or its judge was edited since the baseline; {_RENEW}"


def _held(entry: Mapping[str, Any], strict: bool, whole: bool) -> tuple[str, str]:
    paired, scored = entry["paired"], entry["paired"] + entry["unpaired"]
    if strict and entry["broken"]:
        return "fail", f"{entry['broken']:,} broken: {listed(entry['broken_cases'])}"
    deciding = {name: figures for name, figures in entry["metrics"].items() if figures["deciding"]}
    for name, figures in deciding.items():
        if figures["verdict"] == "worse":
            return "fail", _change(name, figures)
    if not whole and not scored:
        return "skip", "none of its cases is in this selection"
    if not paired or 2 * paired < scored:
        return "undecided", f"only {paired:,} of its {scored:,} scored cases pair with the baseline's; {_RENEW}"
    if 2 * paired < (before := entry["scored_before"] if whole else paired + entry["unscored"]):
        return "undecided", f"only {paired:,} of the baseline's {before:,} scored cases are still scored"
    if strict and entry["broken"] is not None:
        return "pass", f"none of {paired:,} broke"
    if not whole:
        return "skip", "a rate is not judged on a selection of the cases"
    for name, figures in deciding.items():
        if figures["p_value"] is None:
            return "undecided", f"{name} cannot be compared: {figures['difference']['reason']}"
    return "pass", _change(*next(iter(deciding.items())))


def _change(metric: str, figures: Mapping[str, Any]) -> str:
    return (
        f"{metric} went from {figures['before']:.4g} to {figures['after']:.4g} (p = {figures['adjusted_p_value']:.2g})"
    )
