"""A run's summary in the terminal."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.text import Text

from genevals.report import wording
from genevals.report.widgets import STYLES, confusion_table, console, heading, metrics_table, table, text
from genevals.report.wording import Figures, counted, headline_metric, interval, number

__all__ = ["console", "print_summary"]

SLICE_ROWS = 24
EXAMPLES = 8

_GATE_WORDS = {"pass": "holds", "fail": "FAILS", "undecided": "undecided", "skip": "not judged"}
_CLASS_METRICS = (
    *("accuracy", "baseline_accuracy", "precision", "recall", "f1", "false_positive_rate", "kappa", "mcc"),
    *("roc_auc", "average_precision"),
)
_ONLY_IN_THE_SUMMARY = {"error_rate", "macro_f1", "micro_f1", "weighted_f1", "specificity", "pass^1"}


def print_summary(out: Console, summary: Figures, report: Path | None = None, exiting: bool = True) -> None:
    """`exiting`: the process is about to exit with the run's status."""
    results = sum(target["results"] for target in summary["targets"].values())
    scope = ", partial" if summary["partial"] else ", a selection" if summary["selection"] else ""
    heading(out, summary["suite"], f"{counted(results, 'output')} in {summary['seconds']:.1f} s{scope}")
    _print_checks(out, summary)
    _print_other_metrics(out, summary)
    for title, figures in _each_check(summary):
        _print_confusions(out, title, figures)
    _print_slices(out, summary)
    _print_examples(out, summary)
    _print_gates(out, summary)
    if "comparison" in summary:
        from genevals.report.comparison import print_comparison

        print_comparison(out, summary["comparison"])
    if lines := [*wording.note_lines(summary), *wording.spending_lines(summary)]:
        out.print()
        for line in lines:
            out.print(text(line), soft_wrap=not out.is_terminal)
    out.print()
    if report:
        out.print(text(f"Report: {report}", "dim"), soft_wrap=True)
    word = wording.OUTCOMES[summary["status"]] + f" (exit {summary['exit_code']})" * exiting
    outcome = text(word, f"bold {STYLES[summary['status']]}")
    out.print(Text.assemble(outcome, text(f": {summary['reason']}")), soft_wrap=not out.is_terminal)


def _each_check(summary: Figures) -> Iterator[tuple[str, Figures]]:
    for target, described in summary["targets"].items():
        for name, figures in described["checks"].items():
            yield name if len(summary["targets"]) == 1 else f"{name} on {target}", figures


def _counts(figures: Figures, *keys: str) -> list[Text]:
    styles = {"failed": "red", "errors": "bold yellow"}
    return [text(f"{figures[key]:,}", styles.get(key, "") if figures[key] else "dim") for key in keys]


def _headline(figures: Figures) -> list[Text]:
    """The main figure, its interval and its number of independent units."""
    metric = headline_metric(figures)
    if metric is None or (estimate := figures["metrics"][metric])["value"] is None:
        return [text("–", "dim"), text(""), text("")]
    label = "" if metric == "pass_rate" else f"{metric} "
    value = text(label + number(estimate["value"], metric), "bold")
    return [value, text(interval(estimate, metric) or "none", "dim"), text(f"{estimate['n']:,}", "dim")]


def _print_checks(out: Console, summary: Figures) -> None:
    targets, marks = summary["targets"], wording.gate_marks(summary)
    names = dict.fromkeys(name for target in targets.values() for name in target["checks"])
    keys = ["passed", "failed", "errors"] + ["skipped"] * any(f["skipped"] for _, f in _each_check(summary))
    several = len(targets) > 1
    headers = [*("pass", "fail", "error", "skip")[: len(keys)], "rate", "95% interval", "n"]
    drawn = table(["check", "target"][: 1 + several], headers, ["gate"])
    for name in names:
        for position, target in enumerate(target for target in targets if name in targets[target]["checks"]):
            figures, mark = targets[target]["checks"][name], marks.get((target, name))
            label = text("" if position else name)
            if figures.get("uncalibrated"):
                label.append(
                    " (uncalibrated)" if out.width >= 100 else "\n" * (not position) + "(uncalibrated)", "yellow"
                )
            labels = [label, text(target)][: 1 + several]
            gate = text(_GATE_WORDS[mark], STYLES[mark]) if mark else text("none", "dim")
            drawn.add_row(*labels, *_counts(figures, *keys), *_headline(figures), gate)
    for position, (target, figures) in enumerate(targets.items() if len(names) > 1 else ()):
        if figures["metrics"]:
            labels = [text("" if position else "all checks", "italic"), text(target)][: 1 + several]
            drawn.add_row(*labels, *_counts(figures, *keys), *_headline(figures))
    out.print(drawn)


def _print_other_metrics(out: Console, summary: Figures) -> None:
    is_wide = out.width >= 100
    drawn = table(["check", "metric"], ["value", "95% interval", "n"], [""] * is_wide)
    remarks: list[str] = []
    signatures: dict[str, None] = {}
    for title, figures in _each_check(summary):
        elsewhere = {headline_metric(figures), *_ONLY_IN_THE_SUMMARY, *_CLASS_METRICS * ("confusion" in figures)}
        shown = [name for name in figures["metrics"] if name not in elsewhere and not name.startswith("gold_")]
        for position, metric in enumerate(shown):
            estimate = figures["metrics"][metric]
            value = "–" if estimate["value"] is None else number(estimate["value"], metric)
            remark = estimate["reason"] or (figures["unit"] if metric == "mean" else None)
            cells = (
                text(interval(estimate, metric), "dim"),
                text(f"{estimate['n']:,}", "dim"),
                text(remark or "", "dim"),
            )
            drawn.add_row(text("" if position else title), text(metric), text(value, "bold"), *cells[: 2 + is_wide])
            remarks += [f"{title}, {metric}: {remark}"] * bool(remark and not is_wide)
        if "corpus" in figures["metrics"]:
            signatures[f"{figures['kind']}: {figures['signature']}"] = None
    if drawn.rows:
        out.print()
        out.print(drawn)
    for line in (*remarks, *signatures):
        out.print(text(line, "dim"), soft_wrap=not out.is_terminal)


def _print_confusions(out: Console, title: str, figures: Figures) -> None:
    if figures["kind"] == "relation" and not figures["failed"]:
        return
    for prefix in ("", "gold_"):
        if not (confusion := figures.get(f"{prefix}confusion")):
            continue
        if figures["kind"] == "label" and not prefix:
            positive = confusion["positive"]
            remark = f"positive: {positive}" if positive else "precision, recall and f1 are macro averages"
            axes = ("truth", "predicted")
        elif figures["kind"] == "relation":
            remark, axes = "answers before and after the change", ("original", "changed")
        else:
            remark, axes = "against the labels; positive: fail", ("labels", "check")
        heading(out, title, remark)
        out.print(confusion_table(confusion, *axes))
        metrics = figures["metrics"]
        names = [
            gold if axes[0] == "labels" and (gold := f"gold_{name}") in metrics else name for name in _CLASS_METRICS
        ]
        if axes[0] != "original":
            out.print(metrics_table(metrics, names, per_row=2 if out.width >= 100 else 1))
    for check, confusion in figures.get("check_confusions", {}).items():
        heading(out, title, f"`{check}` before and after the change")
        out.print(confusion_table(confusion, "original", "changed"))


def _print_slices(out: Console, summary: Figures) -> None:
    for field in dict.fromkeys(field for _, figures in _each_check(summary) for field in figures["slices"]):
        rows = [
            (title, value, part)
            for title, figures in _each_check(summary)
            for value, part in figures["slices"].get(field, {}).items()
        ]
        remark = ""
        if len(rows) > SLICE_ROWS:
            worst = sorted(range(len(rows)), key=lambda at: -rows[at][2]["failed"])[:SLICE_ROWS]
            remark = f"the {SLICE_ROWS} of {len(rows):,} slices with the most failures; the report has all"
            rows = [rows[at] for at in sorted(worst)]
        heading(out, f"By {field}", remark)
        drawn = table(["check", field], ["pass", "fail", "error", "rate", "95% interval", "n"])
        for position, (title, value, part) in enumerate(rows):
            label = "" if position and rows[position - 1][0] == title else title
            drawn.add_row(text(label), text(value), *_counts(part, "passed", "failed", "errors"), *_headline(part))
        out.print(drawn)


def _print_examples(out: Console, summary: Figures) -> None:
    for status, title in (("error", "First errors"), ("fail", "First failures")):
        found = [
            (position, check, example)
            for check, figures in _each_check(summary)
            for position, example in enumerate(figures["examples"].get(status, ()))
        ]
        if status == "error":  # A dead endpoint is one message, not one for each case and check.
            found = list({example["reason"]: (at, check, example) for at, check, example in found[::-1]}.values())[::-1]
        if not found:
            continue
        heading(out, title)
        chosen = sorted(range(len(found)), key=lambda at: found[at][0])[:EXAMPLES]
        for _, check, example in (found[at] for at in sorted(chosen)):
            case = f"case {example['case']}" + (f", repeat {example['repeat']}" if example["repeat"] else "")
            line = Text.assemble("  ", text(check, STYLES[status]), text(f", {case}: ", "dim"), text(example["reason"]))
            out.print(line, soft_wrap=not out.is_terminal)


def _print_gates(out: Console, summary: Figures) -> None:
    gates = wording.stated_gates(summary)
    if gates and not summary["partial"]:
        heading(out, "Gates")
        for gate in gates:
            where = gate["check"] if len(summary["targets"]) == 1 else f"{gate['check']} on {gate['target']}"
            mark = text(f"  {_GATE_WORDS[gate['status']]}  ", STYLES[gate["status"]])
            out.print(
                Text.assemble(mark, text(f"{where} needs {gate['requirement']}"), text(f": {gate['reason']}", "dim")),
                soft_wrap=not out.is_terminal,
            )
