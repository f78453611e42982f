"""A comparison in the terminal."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from rich.console import Console
from rich.text import Text

from genevals.model.metric import Format
from genevals.report.widgets import figure, heading, line, table, text
from genevals.report.wording import counted, number, p_value, signed
from genevals.stats import Estimate
from genevals.store.summary import CheckChange, MetricChange, RunComparison

CASES_NAMED = 12
_STYLES = {"better": "bold green", "worse": "bold red"}


def print_comparison(out: Console, comparison: RunComparison) -> None:
    checks = comparison.checks
    title = f"From {comparison.before} to {comparison.after}" if comparison.before else "Every two targets"
    heading(out, title, "paired by case; p is corrected by Holm's method")
    if checks:
        _print_changes(out, checks | comparison.all_checks)
        _print_verdicts(out, checks | comparison.all_checks)
    remarks = [remark for name, check in checks.items() for remark in _case_lines(name, check)]
    remarks += map(text, comparison.notes)
    if not any(check.paired for check in checks.values()):
        remarks.append(text("Nothing was compared: the two have no case and check in common.", "yellow"))
    if remarks:
        out.print()
    for remark in remarks:
        line(out, remark)


def _difference(difference: Estimate, form: Format) -> str:
    ends = [signed(end, form) for end in (difference.low, difference.high) if end is not None]
    return (
        "–" if difference.value is None else f"{signed(difference.value, form)} ({' to '.join(ends) or 'no interval'})"
    )


def _verdict(change: MetricChange) -> str:
    if change.verdict != "cannot tell":
        return change.verdict
    if change.difference.value is None:
        return f"cannot tell: {change.difference.reason}"
    if not (needed := change.cases_to_tell):
        return "cannot tell: no difference seen"
    step = 10 ** max(0, len(str(needed)) - 2)
    return f"cannot tell; about {math.ceil(needed / step) * step:,} cases would"


def _print_changes(out: Console, checks: Mapping[str, CheckChange]) -> None:
    drawn = table(["check", "metric"], ["before", "after", "change (95%)", "p"], ["verdict"])
    for name, check in checks.items():
        for position, (key, change) in enumerate(check.metrics.items()):
            style, form = "" if change.deciding or not position else "dim", check.declared[key].format
            cells = (
                number(change.before, form),
                number(change.after, form),
                _difference(change.difference, form),
                p_value(change.adjusted_p_value),
            )
            verdict = text(_verdict(change), _STYLES.get(change.verdict, style))
            names = text("" if position else name), text(check.declared[key].label, style)
            drawn.add_row(*names, *(figure(out, cell, style) for cell in cells), verdict)
    out.print(drawn)


def _print_verdicts(out: Console, checks: Mapping[str, CheckChange]) -> None:
    drawn = table(["check"], ["fixed", "broken", "still passing", "still failing"])
    for name, check in checks.items():
        if check.confusion and check.paired:
            cells = (check.fixed, "green"), (check.broken, "red"), (check.still_passing, ""), (check.still_failing, "")
            drawn.add_row(text(name), *(text(f"{count:,}", style if count else "dim") for count, style in cells))
    if drawn.rows:
        out.print()
        out.print(drawn)


def _case_lines(name: str, check: CheckChange) -> Iterator[Text]:
    for word, cases, style in (("broken", check.broken_cases, "red"), ("fixed", check.fixed_cases, "green")):
        if cases:
            more = f" and {len(cases) - CASES_NAMED:,} more" if cases[CASES_NAMED:] else ""
            yield Text.assemble(text(f"{name}, {word}: ", style), text(", ".join(cases[:CASES_NAMED]) + more))
    if moved := check.moved[: CASES_NAMED // 2]:
        moves = (f"{move.case} ({number(move.before)} → {number(move.after)})" for move in moved)
        yield Text.assemble(text(f"{name}, moved most: ", "dim"), text(", ".join(moves)))
    if check.unscored:
        yield text(f"{name}: {counted(check.unscored, 'case')} scored before and not after, so not compared.", "yellow")
