"""Whether a result holds beyond the cases that shaped it: fold by fold, and from one part of a split to the other."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import asdict

from genevals import stats
from genevals.analysis.decisions.layout import Layout, figure, on_check, spread
from genevals.analysis.sections import Study
from genevals.checks.records import CheckInfo
from genevals.cross_validation import FOLD, IN_SAMPLE

Figures = Mapping[str, Any]

FEWEST_TO_UNDERFIT = 20
LITTLE_SKILL = 0.2
"""A share of the way from a baseline to a perfect score."""


def findings(study: Study, layout: Layout) -> Iterator[dict[str, Any]]:
    targets = study.summary["targets"]
    if layout.split and not layout.parts and not study.summary["selection"]:
        yield {"notes": [f"No gap is shown: `{layout.split}` needs two parts, such as `train` and `test`."]}
    for target in layout.contenders:
        for check, figures in targets[target]["checks"].items():
            metric = next((name for name in ("pass_rate", "mean") if name in figures["metrics"]), None)
            if metric and not figures["unit"] and figures["kind"] != "relation":
                yield on_check(target, check, _by_fold(figures, metric))
                if layout.parts:
                    yield on_check(target, check, _by_part(study, layout, target, check, metric))


def _by_fold(figures: Figures, metric: str) -> dict[str, Any]:
    folds = {int(name): part for name, part in figures["slices"].get(FOLD, {}).items() if name.isdigit()}
    values = [folds[number]["metrics"].get(metric, {}).get("value") for number in sorted(folds)]
    if (found := spread(values))["sd"] is None:
        return {}
    note = f"over {len(values)} folds, {metric} is {found['mean']:.3f} with a standard deviation of {found['sd']:.3f}."
    return {"cross_validation": {"metric": metric, "by_fold": values, **found}, "notes": [note]}


def _by_part(study: Study, layout: Layout, target: str, check: str, metric: str) -> dict[str, Any]:
    from genevals.analysis.comparison.measures import metrics_of

    assert layout.parts
    info, parts = study.manifest.checks[check], layout.parts

    def of(name: str, part: str, wanted: str = metric) -> Figures | None:
        slices = study.summary["targets"].get(name, {}).get("checks", {}).get(check, {}).get("slices", {})
        estimate = slices.get(layout.split, {}).get(part, {}).get("metrics", {}).get(wanted)
        return estimate if estimate and estimate["value"] is not None else None

    train, test = of(target + IN_SAMPLE, parts.train) or of(target, parts.train), of(target, parts.test)
    if not (train and test):
        return {}
    gap = asdict(stats.unpaired(stats.Estimate(**test), stats.Estimate(**train)))
    described = next(m for m in metrics_of(info, study.observed[target].checks[check]) if m.name == metric)
    sign, diagnosis, why = described.sign, None, ""
    if gap["low"] is not None and min(sign * gap["low"], sign * gap["high"]) > 0:
        diagnosis, why = "overfitting", "it does clearly worse on the cases that it was not tuned on"
    elif sign:
        rivals = [of(name, parts.train) for name, other in study.manifest.targets.items() if other.role == "baseline"]
        rivals = [
            *rivals * info.traits.reads_output,
            of(target, parts.train, "baseline_accuracy") if info.traits.classifies else None,
        ]
        perfect = described.bounds[sign > 0] if described.bounds else None
        if any(rival and _is_near(train, rival["value"], perfect, sign) for rival in rivals):
            diagnosis, why = "underfitting", f"even on `{parts.train}` it does about as well as its baseline, or worse"
        elif _misses_gate(train, info, metric):
            diagnosis, why = "underfitting", f"even on `{parts.train}` it clearly misses its gate"
    note = (
        f"{metric} is {train['value']:.3f} on `{parts.train}` and {test['value']:.3f} on `{parts.test}`, "
        f"a gap of {figure(gap)}.{f' That suggests {diagnosis}: {why}.' if diagnosis else ''}"
    )
    sides = {"train": {"name": parts.train, **train}, "test": {"name": parts.test, **test}}
    return {"split": {"metric": metric, **sides, "gap": gap, "diagnosis": diagnosis}, "notes": [note]}


def _is_near(train: Figures, baseline: float, perfect: float | None, sign: int) -> bool:
    if train["n"] < FEWEST_TO_UNDERFIT or baseline == perfect:
        return False
    allowed = 0 if perfect is None else LITTLE_SKILL * abs(perfect - baseline)
    return bool(sign * (train["value"] - baseline) <= allowed)


def _misses_gate(train: Figures, info: CheckInfo, metric: str) -> bool:
    names = (metric, "accuracy") if info.traits.classifies else (metric,)
    return train["low"] is not None and any(
        (need.min is not None and train["high"] < need.min) or (need.max is not None and train["low"] > need.max)
        for need in (info.gate.requirements if info.gate else ())
        if need.metric in names
    )
