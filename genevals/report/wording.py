"""Figures as people read them, the same in the terminal, in Markdown and in the page."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from genevals.model.metric import MEAN, PASS_RATE, Format, Metric
from genevals.model.values import counted, listed
from genevals.stats import Estimate
from genevals.store.summary import CheckSummary, ConfusionTable, Figures, GateStatus, Summary

OUTCOMES = {"pass": "PASSED", "fail": "FAILED", "undecided": "UNDECIDED"}

_OF_A_MATRIX = (
    *("accuracy", "baseline_accuracy", "precision", "recall", "f1", "false_positive_rate", "specificity"),
    *("kappa", "mcc", "roc_auc", "average_precision", "macro_f1", "micro_f1", "weighted_f1"),
)


class Matrix(Struct):
    """One of a check's confusion tables, with the names of its rows and its columns, and the metrics beside it."""

    of: Literal["classes", "labels", "variants"]
    confusion: ConfusionTable
    axes: tuple[str, str]
    metrics: list[str] = []
    inner: str | None = None
    """The other check whose verdicts on a relation's variants it counts."""


def matrices(figures: CheckSummary) -> list[Matrix]:
    if figures.confusion_of == "variants":
        tables = [(None, figures.confusion), *figures.check_confusions.items()]
        return [Matrix("variants", table, ("original", "changed"), inner=inner) for inner, table in tables if table]
    found = []
    if figures.confusion_of == "classes" and figures.confusion:
        own = [name for name in _OF_A_MATRIX if name in figures.metrics]
        found.append(Matrix("classes", figures.confusion, ("truth", "predicted"), own))
    if against_people := figures.gold_confusion if found else figures.confusion:
        roles = {name: metric.role for name, metric in figures.declared.items()}
        names = [name for plain in _OF_A_MATRIX for name in (plain, f"gold_{plain}") if roles.get(name) == "agreement"]
        found.append(Matrix("labels", against_people, ("labels", "check"), names))
    return found


def number(value: float | None, form: Format = "decimal") -> str:
    if value is None:
        return "–"
    if form == "percent":
        # One failure in a million is not 100%.
        return f"{min(max(value, 0.001), 0.999) if 0 < value < 1 else value:.1%}"
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 or not value else f"{value:.3g}"


def signed(change: float, form: Format) -> str:
    """A change in a percentage is in points."""
    size = f"{abs(change) * 100:.1f}" if form == "percent" else number(abs(change))
    return ("+" if change > 0 else "-" if change < 0 else "") + size


def p_value(chance: float | None) -> str:
    return "–" if chance is None else "<0.001" if chance < 0.001 else f"{chance:.3f}"


def interval(estimate: Estimate, form: Format = "decimal") -> str:
    return "" if estimate.low is None else f"{number(estimate.low, form).rstrip('%')} to {number(estimate.high, form)}"


def with_interval(estimate: Estimate, form: Format = "decimal") -> str:
    if estimate.value is None:
        return f"undefined ({estimate.reason})"
    return f"{number(estimate.value, form)} ({interval(estimate, form) or 'no interval'})"


def headline_metric(figures: Figures, declared: Mapping[str, Metric]) -> Metric | None:
    """The figure that stands in a check's row."""
    corpora = [name for name, metric in declared.items() if metric.formula == "corpus"]
    return next((declared[name] for name in (PASS_RATE.name, *corpora, MEAN.name) if name in figures.metrics), None)


def named(metric: Metric, figure: str) -> str:
    """A headline figure, which needs no name if it is the pass rate."""
    return figure if metric.name == PASS_RATE.name else f"{metric.name} {figure}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.2g}"


def spending_lines(summary: Summary) -> list[str]:
    lines = []
    for name, spending in summary.spending.items():
        parts = [counted(spending.calls, "call"), f"{spending.cached:,} cached"]
        if spending.retries:
            parts.append(f"{spending.retries:,} retried")
        if tokens := spending.input_tokens + spending.output_tokens:
            parts.append(counted(tokens, "token"))
        if tokens or spending.spent:
            parts.append("price unknown" if spending.spent is None else f"{dollars(spending.spent)} spent")
        if name in summary.targets and (latency := summary.targets[name].latency):
            parts.append(f"latency p50 {latency.p50:.3g} s, p95 {latency.p95:.3g} s")
        lines.append(f"{name}: {', '.join(parts)}")
    return lines


def note_lines(summary: Summary) -> list[str]:
    lines = list(summary.notes)
    for name, target in summary.targets.items():
        lines += [f"{name}: {note}" for note in target.notes]
        if count := target.flaky_count:
            cases = listed(target.flaky, total=count)
            lines.append(f"{name}: {counted(count, 'flaky case')}, which both passed and failed: {cases}")
        for check, figures in target.checks.items():
            lines += [f"{summary.title(name, check)}: {note}" for note in figures.notes]
    return lines


def gate_marks(summary: Summary) -> dict[tuple[str, str], GateStatus]:
    """For each target and check, the worst status among its gates."""
    order = ("skip", "pass", "undecided", "fail")
    gates = sorted(summary.gates, key=lambda gate: order.index(gate.status))
    return {(gate.target, gate.check): gate.status for gate in gates}
