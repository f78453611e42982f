"""Figures as people read them, the same in the terminal and in Markdown."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from genevals.analysis.gates import EVERY_CASE, NO_ERRORS

Figures = Mapping[str, Any]

OUTCOMES = {"pass": "PASSED", "fail": "FAILED", "undecided": "UNDECIDED"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def is_rate(metric: str) -> bool:
    return metric.startswith(("pass", "position_bias")) or (
        metric.endswith(("_rate", "_share")) and "false_positive" not in metric
    )


def number(value: float, metric: str = "") -> str:
    if is_rate(metric):
        # One failure in a million is not 100%.
        return f"{min(max(value, 0.001), 0.999) if 0 < value < 1 else value:.1%}"
    return (
        f"{value:,.0f}"
        if abs(value) >= 1000
        else f"{value:.3f}"
        if 0.01 <= abs(value) < 10 or not value
        else f"{value:.3g}"
    )


def interval(estimate: Figures, metric: str = "") -> str:
    if estimate["low"] is None:
        return ""
    return f"{number(estimate['low'], metric).rstrip('%')} to {number(estimate['high'], metric)}"


def with_interval(estimate: Figures, metric: str = "") -> str:
    if estimate["value"] is None:
        return f"undefined ({estimate['reason']})"
    return f"{number(estimate['value'], metric)} ({interval(estimate, metric) or 'no interval'})"


def headline_metric(figures: Figures) -> str | None:
    """The figure that stands in a check's row."""
    return next((name for name in ("pass_rate", "corpus", "mean") if name in figures["metrics"]), None)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.2g}"


def spending_lines(summary: Figures) -> list[str]:
    lines = []
    for name, spent in summary["spending"].items():
        parts = [counted(spent["calls"], "call"), f"{spent['cached']:,} cached"]
        parts += [f"{spent['retries']:,} retried"] * bool(spent.get("retries"))
        if tokens := (spent.get("input_tokens") or 0) + (spent.get("output_tokens") or 0):
            parts.append(counted(tokens, "token"))
        if tokens or spent.get("spent"):
            parts.append("price unknown" if spent.get("spent") is None else f"{dollars(spent['spent'])} spent")
        if latency := summary["targets"].get(name, {}).get("latency"):
            parts.append(f"latency p50 {latency['p50']:.3g} s, p95 {latency['p95']:.3g} s")
        lines.append(f"{name}: {', '.join(parts)}")
    return lines


def note_lines(summary: Figures) -> list[str]:
    lines = list(summary["notes"])
    several = len(summary["targets"]) > 1
    for name, target in summary["targets"].items():
        lines += [f"{name}: {note}" for note in target["notes"]]
        if count := target["flaky_count"]:
            listed = ", ".join(target["flaky"][:8]) + ", …" * (count > 8)
            lines.append(f"{name}: {counted(count, 'flaky case')}, which both passed and failed: {listed}")
        for check, figures in target["checks"].items():
            lines += [f"{f'{check} on {name}' if several else check}: {note}" for note in figures["notes"]]
    return lines


def stated_gates(summary: Figures) -> list[Figures]:
    """The gates that say more than the pass, fail and error counts do."""
    return [gate for gate in summary["gates"] if gate["requirement"] not in (EVERY_CASE, NO_ERRORS)]


def gate_marks(summary: Figures) -> dict[tuple[str, str], str]:
    """For each target and check, the worst status among its gates."""
    order = ("skip", "pass", "undecided", "fail")
    gates = sorted(summary["gates"], key=lambda gate: order.index(gate["status"]))
    return {(gate["target"], gate["check"]): gate["status"] for gate in gates}
