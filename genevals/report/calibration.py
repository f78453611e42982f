"""A calibration, and an output to rate, in the terminal."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from genevals.model.values import excerpt
from genevals.report.widgets import confusion_table, heading, metrics_table, table, text
from genevals.report.wording import Figures, counted, dollars, interval, number, with_interval
from genevals.text.printable import printable

DISAGREEMENTS = 5
UNMATCHED = 5

_METRICS = ("kappa", "mcc", "precision", "recall", "accuracy", "baseline_accuracy", "roc_auc", "spearman")
_SAMPLING = {
    "all": "on every output",
    "random": "a random sample",
    "drawn": "drawn at random within the check's verdicts",
    "unknown": "not known to be a random sample",
}
_FIT_STYLES = {"fit": "bold green", "unfit": "bold red", "too_few": "bold yellow"}


def print_calibration(out: Console, report: Figures) -> None:
    remark = f"{counted(report['labels'], 'label')}, {_SAMPLING[report['sampling']]}; positive: fail"
    heading(out, f"{report['check']} against people", remark)
    for confusion in filter(None, (report["confusion"], report["preferences"])):
        out.print(confusion_table(confusion, "people", "check"))
        out.print()
    out.print(metrics_table(report["metrics"], (*_METRICS, "weighted_kappa"), 2 if out.width >= 100 else 1))
    for part in (_print_targets, _print_raters, _print_bias, _print_threshold, _print_ranking, _print_disagreements):
        part(out, report)
    if unmatched := report["unmatched"]:
        heading(out, f"{counted(len(unmatched), 'label')} without an output", "left out")
        for problem in unmatched[:UNMATCHED]:
            _line(out, f"  {problem['place']}: {problem['reason']}", "yellow")
    out.print()
    for note in report["notes"]:
        _line(out, note)
    advice = "commit it."
    if not report["file_is_used"]:
        advice = (
            f"to apply it, put it beside the suite and add `calibration: {Path(report['file']).name}` to the check."
        )
    _line(out, f"Wrote {report['file']}; {advice}", "dim")
    _line(out, report["conclusion"], _FIT_STYLES[report["fit"]])


def _line(out: Console, content: str, style: str = "") -> None:
    out.print(text(content, style), soft_wrap=not out.is_terminal)


def _figure(metrics: Figures, name: str) -> Text:
    if name not in metrics or (estimate := metrics[name])["value"] is None:
        return text("–", "dim")
    return Text.assemble(
        number(estimate["value"], name), text(f" ({interval(estimate, name) or 'no interval'})", "dim")
    )


def _print_targets(out: Console, report: Figures) -> None:
    if report["confusion"] is None:
        return
    targets, corrected = report["targets"], "corrected_pass_rate"
    names = ["pass_rate", corrected, *["kappa"] * (len(targets) > 1)]
    heading(out, "Pass rate", "with 95% intervals")
    drawn = table(["target"], ["labels", "by the check", "by people (corrected)", "kappa"][: len(names) + 1])
    for name, target in targets.items():
        drawn.add_row(text(name), f"{target['labels']:,}", *(_figure(target["metrics"], metric) for metric in names))
    out.print(drawn)
    for reason in dict.fromkeys(target["metrics"][corrected]["reason"] for target in targets.values()):
        if reason:
            _line(out, f"No corrected rate: {reason}.", "yellow")


def _print_raters(out: Console, report: Figures) -> None:
    raters = report["raters"]
    if not raters["alpha"]["n"]:
        heading(out, "Raters", "no output was rated twice, so how well people agree with each other is unknown")
        return
    heading(out, f"The {raters['count']} raters with each other", "Krippendorff's alpha: the ceiling for any check")
    names = {
        "alpha": "on pass or fail",
        "alpha_ordinal": "on ratings, ordinal",
        "alpha_interval": "on ratings, interval",
    }
    alphas = {words: raters[name] for name, words in names.items() if name in raters}
    out.print(metrics_table(alphas, alphas, 1))
    if test := raters["alternative_test"]:
        _line(
            out,
            f"Alternative annotator test: {'passed' if test['passed'] else 'not passed'}. The check can replace "
            f"{round(test['winning_rate'] * test['raters'])} of {test['raters']} raters, and is at least as near to "
            f"the others as a rater is on {test['advantage']:.0%} of outputs.",
        )


def _print_bias(out: Console, report: Figures) -> None:
    bias = report["length_bias"]
    excess = bias.get("excess", {})
    leaning = "long" if (excess.get("low") or 0) > 0 else "short" if (excess.get("high") or 0) < 0 else None
    heading(out, "Bias", "rank correlation with the output's length")
    out.print(metrics_table(bias, ("check", "people"), 1))
    if leaning:
        _line(out, f"The check favours {leaning} outputs more than people do: {with_interval(excess)}.", "yellow")
    for name, target in report["targets"].items():
        if "position_bias" in (metrics := target["metrics"]):
            flips, first = (
                with_interval(metrics[key], "pass_rate") for key in ("position_bias", "first_position_rate")
            )
            _line(out, f"{name}: {flips} of verdicts change with the order; the first output is chosen {first}.")


def _print_threshold(out: Console, report: Figures) -> None:
    if threshold := report["threshold"]:
        now = "" if threshold["current"] is None else f"now {threshold['current']:g}; "
        remark = f"{now}figures from {threshold['folds']}-fold cross-validation"
        heading(out, f"Best bound: `{threshold['option']}: {threshold['value']:.6g}`", remark)
        out.print(metrics_table(threshold["metrics"], threshold["metrics"], 3 if out.width >= 120 else 1))


def _print_ranking(out: Console, report: Figures) -> None:
    if not (rows := report["ranking"]):
        return
    heading(out, "Judges and checks on these labels", "the best first")
    names = [name for name in ("kappa", "roc_auc") if any(name in row["metrics"] for row in rows)]
    drawn = table(["check"], [*names, "per 1,000"])
    for row in rows:
        cost = text("–", "dim") if row["cost_per_1000"] is None else dollars(row["cost_per_1000"])
        name = text(row["name"], "bold" if row["name"] == report["check"] else "")
        drawn.add_row(name, *(_figure(row["metrics"], metric) for metric in names), cost)
    out.print(drawn)


def _print_disagreements(out: Console, report: Figures) -> None:
    if not report["disagreements"]:
        return
    heading(out, "Worst disagreements", "to improve the rubric by")
    for one in report["disagreements"][:DISAGREEMENTS]:
        where = f"case {one['case']}" + f" on {one['target']}" * (len(report["targets"]) > 1)
        ratings = ", ".join(f"{rating:g}" for rating in one["ratings"].values())
        check = " ".join(filter(None, [one["check"], None if one["score"] is None else f"({one['score']:.3g})"]))
        _line(out, f"  {where}: people {one['people']}{f' ({ratings})' if ratings else ''}, the check {check}", "bold")
        for name, content in (
            ("output", one["output"]),
            ("check", one["reason"]),
            *(("rater", n) for n in one["notes"]),
        ):
            if content:
                _line(out, f"    {name}: {excerpt(content, 2 * out.width - 20)}", "" if name == "output" else "dim")


def print_to_rate(out: Console, title: str, item: Mapping[str, Any]) -> None:
    out.rule(text(title, "bold"), align="left", style="dim")
    names = ("output A", "output B") if len(item["outputs"]) > 1 else ("output",)
    parts = [*((name, content, "") for name, content in item["material"].items()), ("rubric", item["rubric"], "italic")]
    for name, content, style in [*parts, *zip(names, item["outputs"], ["cyan"] * len(names), strict=True)]:
        heading(out, name)
        lines = "\n".join(map(printable, content.splitlines())) or "(empty)"
        out.print(Padding(Text(lines, style), (0, 0, 0, 2), expand=False))
    out.print()
