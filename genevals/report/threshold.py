"""A chosen threshold in the terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from rich.console import Console

from genevals.analysis.decisions.thresholds import ThresholdReport
from genevals.model.metric import GENERIC
from genevals.report.widgets import figure, heading, line, table, text
from genevals.report.wording import number
from genevals.stats import Estimate
from genevals.store.summary import AtThreshold, Estimates

Rows = Iterator[tuple[str, list[str]]]


def print_threshold(out: Console, choice: ThresholdReport) -> None:
    heading(out, f"{choice.check} on {choice.target}", f"for {choice.goal}; positive: {choice.positive}")
    columns = {f"now, at {choice.current:g}": choice.at_current} if choice.at_current else {}
    columns |= {"in sample": choice.in_sample, "out of fold" if choice.folds else "held out": choice.out_of_fold}
    _print_table(out, columns, _rows(list(columns.values())))
    line(out, text(_method(choice), "dim"))
    if projections := [column.projection for column in columns.values() if column.projection]:
        volume = f", in {choice.volume:,.0f} cases" if choice.volume else ""
        heading(out, f"At a prevalence of {choice.prevalence:g}{volume}")
        _print_table(out, columns, _projected(projections))
    for note in choice.notes:
        out.print()
        line(out, text(note, "yellow"))
    heading(out, f"To use it, set this on the check at {choice.place}:")
    line(out, text(f"  {choice.yaml}"))


def _print_table(out: Console, columns: Iterable[str], rows: Rows) -> None:
    drawn = table([""], list(columns))
    for name, cells in rows:
        drawn.add_row(text(name, "dim"), *(figure(out, cell) for cell in cells))
    out.print(drawn)


def _estimate(estimate: Estimate, written: Callable[[float], str] = number) -> str:
    ends = [written(end) for end in (estimate.low, estimate.high) if end is not None]
    return (
        "undefined" if estimate.value is None else written(estimate.value) + (f" ({' to '.join(ends)})" if ends else "")
    )


def _count(count: float) -> str:
    return f"{count:,.{0 if count >= 10 else 1}f}"


def _projected(columns: list[Estimates]) -> Rows:
    yield "precision", [_estimate(column["precision"]) for column in columns]
    for key in ("false_alarms", "missed", "caught"):
        if key in columns[0]:
            yield key.replace("_", " "), [_estimate(column[key], _count) for column in columns]


def _rows(columns: list[AtThreshold]) -> Rows:
    for metric in columns[0].metrics:
        yield GENERIC[metric].label, [_estimate(column.metrics[metric]) for column in columns]
    counts = [column.confusion.counts for column in columns]
    yield "missed", [f"{positives[1]:,} of {sum(positives):,}" for positives, _ in counts]
    yield "false alarms", [f"{negatives[0]:,} of {sum(negatives):,}" for _, negatives in counts]
    if all(column.cost_per_case is not None for column in columns):
        yield "cost per case", [f"{column.cost_per_case:.3g}" for column in columns]


def _method(choice: ThresholdReport) -> str:
    if not choice.folds:
        return f"The threshold was {choice.method}."
    cuts = [cut for fold in choice.folds if (cut := fold["threshold"]) is not None]
    spreads = {name: choice.spread[name] for name in ("precision", "recall")}
    figures = [f"{name} {found.mean:.3f} ± {found.sd:.3f}" for name, found in spreads.items() if found.sd is not None]
    chose = f" They chose {min(cuts):g} to {max(cuts):g}" if cuts else " None found a threshold"
    got = f", and got {' and '.join(figures)} (mean ± sd)" if figures else ""
    return f"Expect the out-of-fold figures, from {choice.method}.{chose}{got}."
