"""The summary for the page, with each figure also in words, so that the page writes it as the terminal does."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from genevals.model.metric import GENERIC, Format, Metric
from genevals.report import wording
from genevals.stats import Estimate
from genevals.store.summary import AgainstBaseline, ByFold, Figures, MetricChange, Summary

_DIFFERENCES = ("difference", "gap")


def worded_summary(summary: Summary) -> Any:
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


def cost_lines(summary: Summary) -> list[str]:
    """The whole run's dollars, its calls and tokens, and its time."""
    spending = summary.spending.values()
    spent = sum(each.spent or 0 for each in spending)
    cost = wording.dollars(spent)
    if any(each.calls and each.spent is None for each in spending):
        cost = f"Over {cost}" if spent else "Price unknown"
    calls = [wording.counted(sum(each.calls for each in spending), "call")]
    calls.append(f"{sum(each.cached for each in spending):,} cached")
    if tokens := sum(each.input_tokens + each.output_tokens for each in spending):
        calls.append(wording.counted(tokens, "token"))
    outputs = wording.counted(sum(target.results for target in summary.targets.values()), "output")
    return [cost, ", ".join(calls) if spending else "No model was called", f"{outputs} in {summary.seconds:,.1f} s"]
