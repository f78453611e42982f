"""A comparison in the terminal."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from genevals.report.widgets import heading, table, text
from genevals.report.wording import Figures, counted, is_rate, number

Rows = Sequence[tuple[str, Figures]]

CASES_NAMED = 12
WIDE = 110
"""In a narrower terminal, an interval goes below its figure."""
_STYLES = {"better": "bold green", "worse": "bold red"}
_CELLS = ("fixed", "broken", "still_passing", "still_failing")


def print_comparison(out: Console, comparison: Figures) -> None:
    checks, before = comparison["checks"], comparison["before"]
    rows = [*checks.items(), *comparison.get("all_checks", {}).items()]
    title = f"From {before} to {comparison['after']}" if before else "Every two targets"
    heading(out, title, "paired by case; p is corrected by Holm's method")
    if checks:
        _print_changes(out, rows)
        _print_verdicts(out, rows)
    lines = [line for name, check in checks.items() for line in _case_lines(name, check)]
    lines += map(text, comparison["notes"])
    if not any(check["paired"] for check in checks.values()):
        lines.append(text("Nothing was compared: the two have no case and check in common.", "yellow"))
    for line in [Text(), *lines] if lines else ():
        out.print(line, soft_wrap=not out.is_terminal)


def _signed(value: float, metric: str) -> str:
    """A change in a rate is in percentage points."""
    size = f"{abs(value) * 100:.1f}" if is_rate(metric) else number(abs(value))
    return ("+" if value > 0 else "-" if value < 0 else "") + size


def _difference(difference: Figures, metric: str) -> str:
    if difference["value"] is None:
        return "–"
    ends = [_signed(difference[end], metric) for end in ("low", "high") if difference[end] is not None]
    return f"{_signed(difference['value'], metric)} ({' to '.join(ends) or 'no interval'})"


def _verdict(figures: Figures) -> str:
    if figures["verdict"] != "cannot tell":
        return str(figures["verdict"])
    if figures["difference"]["value"] is None:
        return f"cannot tell: {figures['difference']['reason']}"
    if not (needed := figures["cases_to_tell"]):
        return "cannot tell: no difference seen"
    step = 10 ** max(0, len(str(needed)) - 2)
    return f"cannot tell; about {math.ceil(needed / step) * step:,} cases would"


def _print_changes(out: Console, checks: Rows) -> None:
    drawn = table(["check", "metric"], ["before", "after", "change (95%)", "p"], ["verdict"])
    gap = "\n" if out.width < WIDE else " "
    for name, check in checks:
        for position, (metric, figures) in enumerate(check["metrics"].items()):
            style = "" if figures["deciding"] or not position else "dim"
            p_value = figures["adjusted_p_value"]
            cells = [
                *("–" if figures[side] is None else number(figures[side], metric) for side in ("before", "after")),
                _difference(figures["difference"], metric).replace(" (", f"{gap}("),
                "–" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}",
            ]
            verdict = text(_verdict(figures), _STYLES.get(figures["verdict"], style))
            names = text("" if position else name), text(metric.replace("_", " "), style)
            drawn.add_row(*names, *(Text(cell, style) for cell in cells), verdict)
    out.print(drawn)


def _print_verdicts(out: Console, checks: Rows) -> None:
    drawn = table(["check"], [cell.replace("_", " ") for cell in _CELLS])
    for name, check in checks:
        if check["confusion"] and check["paired"]:
            styles = {"fixed": "green", "broken": "red"}
            drawn.add_row(
                text(name), *(text(f"{check[c]:,}", styles.get(c, "") if check[c] else "dim") for c in _CELLS)
            )
    if drawn.rows:
        out.print()
        out.print(drawn)


def _case_lines(name: str, check: Figures) -> Iterator[Text]:
    for word, style in (("broken", "red"), ("fixed", "green")):
        if cases := check[f"{word}_cases"]:
            more = f" and {len(cases) - CASES_NAMED:,} more" if cases[CASES_NAMED:] else ""
            yield Text.assemble(text(f"{name}, {word}: ", style), text(", ".join(cases[:CASES_NAMED]) + more))
    if moved := check["moved"][: CASES_NAMED // 2]:
        moves = (f"{move['case']} ({number(move['before'])} → {number(move['after'])})" for move in moved)
        yield Text.assemble(text(f"{name}, moved most: ", "dim"), text(", ".join(moves)))
    if check["unscored"]:
        yield text(
            f"{name}: {counted(check['unscored'], 'case')} scored before and not after, so not compared.", "yellow"
        )
