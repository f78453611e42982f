"""A run's results become its summary: the one place from which every table and report is drawn."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import fsum
from typing import Any

from genevals.analysis.columns import Observed, ObservedTarget, observe
from genevals.analysis.gates import EXIT_CODES, decide, judge_gates
from genevals.analysis.metrics import allowing_for_clusters, as_json, describe_check, pass_rate, sampled_rates, tally
from genevals.analysis.sections import SECTIONS, Study, merged
from genevals.checks.records import CheckInfo
from genevals.model.metric import SAMPLED, generic_metric
from genevals.store import FORMAT, Manifest, RunFolder, TargetInfo

FULL_SLICES = 30
"""With more slices than this, each has only its rates and mean."""
FLAKY_LISTED = 100

_ABNORMAL = {"length": "cut off at the token limit", "refusal": "refused", "content_filter": "filtered by the provider"}


def summarize(run: RunFolder) -> dict[str, Any]:
    manifest = run.manifest
    observed = observe(run)
    summary: dict[str, Any] = {
        "format": FORMAT,
        "suite": manifest.suite,
        "partial": manifest.state != "finished",
        "selection": any(target.planned < target.whole for target in manifest.targets.values()),
        "started": manifest.started,
        "seconds": manifest.seconds,
        "spending": manifest.spending,
        "notes": [f"Continued an interrupted run, keeping its {manifest.resumed:,} results."] * bool(manifest.resumed),
        "gates": [],
        "targets": {name: _describe_target(manifest, name, target) for name, target in observed.items()},
    }
    for section in SECTIONS:
        summary = merged(summary, section(Study(run, observed, summary)))
    for target in summary["targets"].values():
        target["declared"] = {name: generic_metric(name) for name in target["metrics"]}
        for check, figures in target["checks"].items():
            figures["declared"] = {name: manifest.checks[check].metric(name) for name in figures["metrics"]}
    gates = judge_gates(manifest, summary["targets"]) + summary["gates"]
    status, reason = decide(manifest, summary["targets"], gates)
    return {
        "format": FORMAT,
        "status": status,
        "exit_code": EXIT_CODES[status],
        "reason": reason,
        **summary,
        "gates": gates,
    }


def _describe_target(manifest: Manifest, name: str, target: ObservedTarget) -> dict[str, Any]:
    info, counts = manifest.targets[name], target.counts
    checks = {check: target.checks[check] for check in manifest.checks if check in target.checks}
    ks = _ks(manifest, target)
    judged = any(manifest.checks[check].judged and not observed.unbounded for check, observed in checks.items())
    flaky = [row for row, passed, samples in target.overall.by_case() if 0 < passed < samples] if ks else []
    rates = {"pass_rate": pass_rate(target.overall), **sampled_rates(target.overall, ks)} if judged else {}
    latencies = sorted(target.latencies)
    return {
        "kind": info.kind,
        "model": info.model,
        "gated": info.gated,
        "results": len(target.rows.index),
        **tally(target.overall),
        "metrics": as_json(allowing_for_clusters(rates, target.overall)),
        "cached": counts["cached"],
        "usage": {key: counts[key] for key in ("input_tokens", "output_tokens")},
        # What the answers cost when they were bought; unknown if any price is.
        "cost": fsum(target.costs) if target.costs and len(target.costs) == counts["answered"] else None,
        "latency": {"p50": _percentile(latencies, 0.5), "p95": _percentile(latencies, 0.95)} if latencies else None,
        "flaky_count": len(flaky),
        "flaky": [target.repeated_ids[target.rows.index[row]] for row in flaky[:FLAKY_LISTED]],
        "notes": list(_notes(target, info)),
        "checks": {check: _describe_check(manifest.checks[check], observed, ks) for check, observed in checks.items()},
    }


def _describe_check(info: CheckInfo, observed: Observed, ks: list[int]) -> dict[str, Any]:
    parts = observed.slices()
    slices: dict[str, dict[str, Any]] = {}
    for (field, value), part in parts.items():
        slices.setdefault(field, {})[value] = describe_check(info, part, brief=len(parts) > FULL_SLICES)
    return {
        "kind": info.kind,
        **describe_check(info, observed, () if info.kind == "relation" else ks),
        "unscored": observed.unscored,
        "signature": info.traits.signature,
        "unit": info.traits.unit,
        "examples": {status: [example for *_, example in kept] for status, kept in sorted(observed.examples.items())},
        "error_codes": dict(sorted(observed.error_codes.items())),
        "notes": [],
        "slices": slices,
    }


def _ks(manifest: Manifest, target: ObservedTarget) -> list[int]:
    """The K of pass@K: those that the suite or a gate asks for, else 1 and the number of repeats."""
    requirements = [need for info in manifest.checks.values() if info.gate for need in info.gate.requirements]
    gated = {int(match[2]) for need in requirements if (match := SAMPLED.fullmatch(need.metric))}
    default = {1, max(target.rows.repeat) + 1} if target.repeated_ids else ()
    return sorted({*(manifest.settings.get("pass_at") or default), *gated})


def _percentile(ordered: list[float], share: float) -> float:
    below, between = divmod((len(ordered) - 1) * share, 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + (high - low) * between


def _notes(target: ObservedTarget, info: TargetInfo) -> Iterator[str]:
    if info.missing and not info.gated:
        yield f"It has no output for {info.missing:,} of the cases, which are left out of its rates."
    counts: Mapping[str, int] = target.counts
    for reason, meaning in _ABNORMAL.items():
        if counts[reason]:
            yield f"{counts[reason]:,} of {counts['answered']:,} answers were {meaning}."
    if info.live and info.role != "baseline" and len(target.answers) == 1 and len(set(target.rows.index)) >= 5:
        yield "It gives one and the same answer to every case."
