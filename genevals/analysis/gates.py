"""Holds a summary's figures against the suite's gates, and decides the run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

from genevals.checks.records import CheckInfo, Requirement
from genevals.store import Manifest, TargetInfo

Decision = Literal["pass", "fail", "undecided"]
EXIT_CODES: dict[Decision, int] = {"pass": 0, "fail": 1, "undecided": 3}
EVERY_CASE = "every case passes"
NO_ERRORS = "no errors"
_HELD = {0: "no gates: it only measures", 1: "the gate holds", 2: "both gates hold"}


class GateResult(TypedDict):
    target: str
    check: str
    kind: str
    metric: NotRequired[str]
    requirement: str
    status: Decision | Literal["skip"]
    """`skip`: not judged, because the run covers only some of the cases."""
    reason: str


Finding = tuple[str, Decision | Literal["skip"], str]


def judge_gates(manifest: Manifest, targets: Mapping[str, Any]) -> list[GateResult]:
    results = []
    for target, described in targets.items():
        for name, figures in described["checks"].items():
            findings = _findings(manifest.checks[name], manifest.targets[target], figures, bool(manifest.shard))
            for requirement, status, reason in findings:
                if manifest.state != "finished" or manifest.shard:
                    status, reason = "undecided", "the run does not have all its results"
                needs = {str(need): need.metric for need in manifest.checks[name].requirements}
                kinds = {EVERY_CASE: "every_case", NO_ERRORS: "no_errors"} | dict.fromkeys(needs, "requirement")
                kind = kinds.get(requirement, "within_noise")
                gate = GateResult(
                    target=target, check=name, kind=kind, requirement=requirement, status=status, reason=reason
                )
                if requirement in needs:
                    gate["metric"] = needs[requirement]
                results.append(gate)
    return results


def _findings(info: CheckInfo, target: TargetInfo, figures: Mapping[str, Any], is_shard: bool) -> Iterator[Finding]:
    requirements = info.gate.requirements if info.gate else ()
    selected = target.planned < target.whole and not is_shard
    failed, errors, scored = figures["failed"], figures["errors"], figures["failed"] + figures["passed"]
    if info.gate and target.gated:
        if info.gate.every_case or (selected and (failed or "pass_rate" in figures["metrics"])):
            if ruling := figures.get("beyond_noise"):  # A relation with repeats is held against the target's noise.
                yield ruling["requirement"], ruling["status"], ruling["reason"]
            elif failed:
                yield EVERY_CASE, "fail", f"{failed:,} of {scored:,} failed"
            elif scored:
                yield EVERY_CASE, "pass", f"{scored:,} of {scored:,} passed"
            elif not errors:
                yield EVERY_CASE, "skip" if selected else "undecided", "every case was skipped"
        for requirement in requirements:
            if selected:
                yield str(requirement), "skip", "a rate is not judged on a selection of the cases"
            elif requirement.metric == "mean" and (unscored := figures["unscored"]):
                yield str(requirement), "undecided", f"{unscored:,} failed with no score, and are missing from the mean"
            elif requirement.needs_labels:
                yield str(requirement), *_held_by_labels(requirement, info, figures)
            elif requirement.role != "errors":
                yield str(requirement), *_held(requirement, figures["metrics"].get(requirement.metric))
    tolerances = [] if selected else [requirement for requirement in requirements if requirement.role == "errors"]
    for requirement in tolerances:
        yield str(requirement), *_held(requirement, figures["metrics"]["error_rate"])
    if errors and not (tolerances and scored):
        first = figures["examples"]["error"][0]["reason"]
        yield NO_ERRORS, "undecided", f"{errors:,} {'error' if errors == 1 else 'errors'}, the first: {first}"


def _held(requirement: Requirement, estimate: Mapping[str, Any] | None) -> tuple[Decision, str]:
    """Goes by the value, or with `confident` by the whole interval."""
    metric = requirement.metric
    if estimate is None:
        cause = "there are no labels for it" if requirement.needs_labels else "no case gave it"
        return "undecided", f"{metric} is unknown: {cause}"
    value = estimate["value"]
    low, high = (estimate["low"], estimate["high"]) if requirement.confident else (value, value)
    if value is None:
        return "undecided", f"{metric} is undefined: {estimate['reason']}"
    if low is None:
        return "undecided", _stated_without_interval(metric, estimate)
    return "pass" if requirement.admits(low, high) else "fail", _stated(metric, estimate)


def _held_by_labels(requirement: Requirement, info: CheckInfo, figures: Mapping[str, Any]) -> tuple[Decision, str]:
    """Labels are a sample, so the gate is undecided while the interval lies on both sides of a bound."""
    metric, calibration = requirement.metric, figures.get("calibration", {})
    estimate = figures["metrics"].get(metric)
    is_counted = calibration.get("complete") and not _vouches_for_the_check(requirement, info)
    if estimate is None or estimate["value"] is None or is_counted:
        return _held(requirement, estimate)
    low, high, found = estimate["low"], estimate["high"], _stated(metric, estimate)
    if low is None:
        return "undecided", _stated_without_interval(metric, estimate)
    if requirement.rules_out(low, high):
        return "fail", found
    if requirement.role == "agreement" and "doubt" in calibration:
        return "undecided", calibration["doubt"]
    if requirement.admits(low, high):
        return "pass", found
    if requirement.confident:
        return "fail", found
    return "undecided", f"{found}: too few labels to tell on which side of the bound; label more with `genevals label`"


def _vouches_for_the_check(requirement: Requirement, info: CheckInfo) -> bool:
    """Whether it says that the check can stand in for people, which no count of these outputs alone shows."""
    is_kappa = requirement.metric == info.agreement_name("kappa")
    return requirement.role == "agreement" and (is_kappa or bool(info.traits.judges))


def _stated(metric: str, estimate: Mapping[str, Any]) -> str:
    interval = "" if estimate["low"] is None else f" (95%: {estimate['low']:.3g} to {estimate['high']:.3g})"
    return f"{metric} is {estimate['value']:.4g}{interval}"


def _stated_without_interval(metric: str, estimate: Mapping[str, Any]) -> str:
    return f"{_stated(metric, estimate)}, with no interval: {estimate['reason']}"


def decide(manifest: Manifest, targets: Mapping[str, Any], gates: Sequence[GateResult]) -> tuple[Decision, str]:
    """The run's outcome, and the one line that says why."""
    if manifest.state != "finished":
        have = sum(target["results"] for target in targets.values())
        advice = "; --resume continues it" if manifest.state == "partial" else ""
        cause = manifest.stopped_by or "it was cut off, or is still going"
        return "undecided", f"the run is partial, with {have:,} of {manifest.planned:,} results ({cause}){advice}"
    if manifest.shard:
        return "undecided", "this is shard {} of {}; `genevals merge` judges the gates".format(*manifest.shard)
    for status in ("fail", "undecided"):
        if found := [gate for gate in gates if gate["status"] == status]:
            # Errors are usually why other gates are undecided, so they are named first.
            first = min(found, key=lambda gate: gate["requirement"] != NO_ERRORS)
            where = first["check"] if len(targets) == 1 else f"{first['check']} on {first['target']}"
            needs = "" if first["requirement"] in (EVERY_CASE, NO_ERRORS) else f" needs {first['requirement']}"
            more = f" (and {len(found) - 1} more)" if found[1:] else ""
            return status, f"{where}{needs}: {first['reason']}{more}"
    if todo := manifest.settings.get("todo"):
        return "undecided", f"the suite has {len(todo)} open `todo`, the first: {todo[0]}"
    if not any(target["passed"] + target["failed"] for target in targets.values()):
        return "undecided", "no case was scored, and nothing checked is not a pass"
    held = sum(gate["status"] == "pass" for gate in gates)
    if len(gates) > held:
        if not held:
            return "undecided", "no gate can be judged on this selection of the cases"
        return "pass", "every selected case passes; rates are not judged on a selection"
    return "pass", _HELD.get(held, f"all {held} gates hold")
