"""All that the page knows of a run, besides its results.

Each figure of the summary is also given in words, so that the page writes it as the terminal does.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from genevals.model.metric import GENERIC, Format, Metric
from genevals.model.values import counted
from genevals.report import wording
from genevals.report.html.packing import shortened
from genevals.stats import Estimate
from genevals.store.folder import BASELINE, RunFolder
from genevals.store.records import Manifest
from genevals.store.summary import AgainstBaseline, ByFold, CheckSummary, Figures, MetricChange, Summary

_DIFFERENCES = ("difference", "gap")


class LabelledOutputs(Struct):
    """The outputs that a check's agreement is measured on: each one's case and repeat, and whether people pass it."""

    check: str
    target: str
    outputs: list[tuple[str, int, bool]]


class About(Struct):
    """The record that the page unpacks first."""

    manifest: Manifest
    summary: Summary
    generic: dict[str, Metric]
    """The metrics that no check has to declare."""
    notes: list[str]
    spending: list[str]
    cost: list[str]
    samples: list[dict[str, Any]]
    unpaired: dict[str, list[str]]
    labelled: list[LabelledOutputs]
    kept: int
    """How many results have their text in the page."""


def about(run: RunFolder, summary: Summary, kept: int) -> About:
    return About(
        manifest=run.manifest,
        summary=_worded_summary(summary),
        generic=GENERIC,
        notes=wording.note_lines(summary),
        spending=wording.spending_lines(summary),
        cost=_cost_lines(summary),
        samples=_samples(run),
        unpaired=_unpaired_cases(run, summary),
        labelled=list(_labelled_outputs(run)),
        kept=kept,
    )


def _worded_summary(summary: Summary) -> Any:
    worded = _worded(summary, GENERIC)
    for check, pick in summary.best.items():
        if figures := summary.targets[pick.target].checks.get(check):  # Else it is of passing all checks.
            worded["best"][check] = _worded(pick, figures.declared)
    return worded


def _worded(part: Any, declared: Mapping[str, Metric], form: Format = "decimal", is_difference: bool = False) -> Any:
    """A figure takes the format of the nearest metric that is named above it."""
    if isinstance(part, dict):
        return {key: _worded(item, declared, form) for key, item in part.items()}
    if not isinstance(part, Struct):
        return part
    fields = asdict(part)
    declared = {**declared, **fields["declared"]} if "declared" in fields else declared
    if fields.get("metric") in declared:
        form = declared[fields["metric"]].format
    metrics = fields.pop("metrics", {})
    worded = {name: _worded(value, declared, form, name in _DIFFERENCES) for name, value in fields.items()}
    worded["metrics"] = {name: _worded(each, declared, declared[name].format) for name, each in metrics.items()}
    if isinstance(part, Figures) and (headline := wording.headline_metric(part, declared)):
        worded["headline"] = headline.name
    if isinstance(part, CheckSummary):
        worded["matrices"] = wording.matrices(part)
    return worded | {"text": _texts(part, form, is_difference)}


def _texts(part: Struct, form: Format, is_difference: bool) -> dict[str, str]:
    def numbers(*names: str) -> dict[str, str]:
        return {name: wording.number(getattr(part, name), form) for name in names}

    match part:
        case Estimate() if is_difference:
            value, low, high = (wording.signed(end or 0, form) for end in (part.value, part.low, part.high))
            unit = " pts" if form == "percent" else ""
            return {"value": value + unit, "interval": f"{low} to {high}{unit}"}
        case Estimate():
            return numbers("value") | {"interval": wording.interval(part, form)}
        case MetricChange():
            return numbers("before", "after") | {"adjusted_p_value": wording.p_value(part.adjusted_p_value)}
        case AgainstBaseline():
            return numbers("value", "baseline")
        case ByFold():
            return numbers("mean", "sd") | {"by_fold": ", ".join(wording.number(each, form) for each in part.by_fold)}
    return {}


def _cost_lines(summary: Summary) -> list[str]:
    """The whole run's dollars, its calls and tokens, and its time."""
    spending = summary.spending.values()
    spent = sum(each.spent or 0 for each in spending)
    cost = wording.dollars(spent)
    if any(each.calls and each.spent is None for each in spending):
        cost = f"Over {cost}" if spent else "Price unknown"
    calls = [counted(sum(each.calls for each in spending), "call")]
    calls.append(f"{sum(each.cached for each in spending):,} cached")
    if tokens := sum(each.input_tokens + each.output_tokens for each in spending):
        calls.append(counted(tokens, "token"))
    outputs = counted(sum(target.results for target in summary.targets.values()), "output")
    return [cost, ", ".join(calls) if spending else "No model was called", f"{outputs} in {summary.seconds:,.1f} s"]


def _labelled_outputs(run: RunFolder) -> Iterator[LabelledOutputs]:
    if not run.has_labels:
        return
    from genevals.analysis.calibration.sample import labelled_samples

    for key, (_, sample) in labelled_samples(run).items():
        yield LabelledOutputs(*key, [(*one.item.key, one.passed) for one in sample.rated])


def _unpaired_cases(run: RunFolder, summary: Summary) -> dict[str, list[str]]:
    """For each matrix of changes that leaves out some scored cases, the cases that are in none of its cells."""
    changes = summary.comparison.checks if summary.comparison else {}
    if not (wanted := {key: change for key, change in changes.items() if change.confusion and change.unpaired}):
        return {}
    from genevals.analysis.comparison.changes import is_scored
    from genevals.analysis.comparison.pairs import Pair
    from genevals.analysis.comparison.snapshot import Snapshot
    from genevals.analysis.study import Study

    earlier, later, found = Snapshot.load(run.path / BASELINE), Snapshot.of(Study(run)), {}
    for key, change in wanted.items():
        pair = Pair(earlier, later, change.targets)
        check = pair.shared[change.check]
        before, _ = check.tables(check.metrics[0])
        paired = set(pair.new[is_scored(before)].tolist())
        found[key] = [case for place, case in enumerate(pair.after.cases) if place not in paired]
    return found


def _samples(run: RunFolder) -> list[dict[str, Any]]:
    if not (any(info.traits.judges for info in run.manifest.checks.values()) or run.has_labels):
        return []
    from genevals.analysis.calibration.review import samples_to_rate

    return [{**sample, "items": list(map(shortened, sample["items"]))} for sample in samples_to_rate(run)]
