"""A chosen threshold in the terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from rich.console import Console
from rich.text import Text

from genevals.report.comparison import WIDE
from genevals.report.widgets import heading, table, text
from genevals.report.wording import Figures, number

Rows = Iterator[tuple[str, list[str]]]


def print_threshold(out: Console, choice: Figures) -> None:
    heading(out, f"{choice['check']} on {choice['target']}", f"for {choice['goal']}; positive: {choice['positive']}")
    columns = {
        "in sample": choice["in_sample"],
        "out of fold" if choice["folds"] else "held out": choice["out_of_fold"],
    }
    if choice["at_current"]:
        columns = {f"now, at {choice['current']:g}": choice["at_current"], **columns}
    _print_table(out, list(columns), _rows(list(columns.values())))
    out.print(text(_method(choice), "dim"), soft_wrap=not out.is_terminal)
    if choice["prevalence"]:
        volume = f", in {choice['volume']:,.0f} cases" if choice["volume"] else ""
        heading(out, f"At a prevalence of {choice['prevalence']:g}{volume}")
        _print_table(out, list(columns), _projected([column["projection"] for column in columns.values()]))
    for note in choice["notes"]:
        out.print()
        out.print(text(note, "yellow"), soft_wrap=not out.is_terminal)
    heading(out, f"To use it, set this on the check at {choice['place']}:")
    out.print(text(f"  {choice['yaml']}"), soft_wrap=not out.is_terminal)


def _print_table(out: Console, columns: list[str], rows: Rows) -> None:
    drawn = table([""], columns)
    for name, cells in rows:
        drawn.add_row(
            text(name, "dim"), *(Text(cell.replace(" (", "\n(") if out.width < WIDE else cell) for cell in cells)
        )
    out.print(drawn)


def _estimate(estimate: Figures, written: Callable[[float], str] = number) -> str:
    if estimate["value"] is None:
        return "undefined"
    interval = "" if estimate["low"] is None else f" ({written(estimate['low'])} to {written(estimate['high'])})"
    return written(estimate["value"]) + interval


def _count(count: float) -> str:
    return f"{count:,.{0 if count >= 10 else 1}f}"


def _projected(columns: list[Figures]) -> Rows:
    yield "precision", [_estimate(column["precision"]) for column in columns]
    for key in ("false_alarms", "missed", "caught") if "caught" in columns[0] else ():
        yield key.replace("_", " "), [_estimate(column[key], _count) for column in columns]


def _rows(columns: list[Figures]) -> Rows:
    for metric in columns[0]["metrics"]:
        yield metric.replace("_", " "), [_estimate(column["metrics"][metric]) for column in columns]
    counts = [column["confusion"]["counts"] for column in columns]
    yield "missed", [f"{positives[1]:,} of {sum(positives):,}" for positives, _ in counts]
    yield "false alarms", [f"{negatives[0]:,} of {sum(negatives):,}" for _, negatives in counts]
    if all("cost_per_case" in column for column in columns):
        yield "cost per case", [f"{column['cost_per_case']:.3g}" for column in columns]


def _method(choice: Figures) -> str:
    if not choice["folds"]:
        return f"The threshold was {choice['method']}."
    cuts = [fold["threshold"] for fold in choice["folds"] if fold["threshold"] is not None]
    spreads = [
        f"{name} {found['mean']:.3f} ± {found['sd']:.3f}"
        for name in ("precision", "recall")
        if (found := choice["spread"][name])["sd"] is not None
    ]
    chose = f" They chose {min(cuts):g} to {max(cuts):g}" if cuts else " None found a threshold"
    got = f", and got {' and '.join(spreads)} (mean ± sd)" if spreads else ""
    return f"Expect the out-of-fold figures, from {choice['method']}.{chose}{got}."
