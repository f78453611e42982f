"""Whether a result holds beyond the cases that shaped it: fold by fold, and from one part of a split to the other."""

from __future__ import annotations

from typing import Literal

from msgspec.structs import astuple

from genevals import stats
from genevals.analysis.metrics import in_a_note
from genevals.analysis.study import Study, over_folds
from genevals.checks.records import CheckInfo
from genevals.cross_validation import FOLD, IN_SAMPLE, Parts
from genevals.model.metric import MEAN, PASS_RATE, Metric
from genevals.stats import Estimate
from genevals.store.summary import ByFold, CheckSummary, OnPart, SplitGap, Summary

FEWEST_TO_UNDERFIT = 20
LITTLE_SKILL = 0.2
"""A share of the way from a baseline to a perfect score."""


def add_gaps(summary: Summary, study: Study) -> None:
    if study.settings.split and not study.parts and not summary.selection:
        summary.notes.append(f"No gap is shown: `{study.settings.split}` needs two parts, such as `train` and `test`.")
    for target, check, observed in study.contested():
        figures, info = summary.targets[target].checks[check], observed.info
        name = next((name for name in (PASS_RATE.name, MEAN.name) if name in figures.metrics), None)
        if name and not (info.traits.unit or info.traits.varies_input):
            _add_folds(figures, name)
            if study.parts:
                _add_split(summary, study, study.parts, target, info, info.metric(name))


def _add_folds(figures: CheckSummary, metric: str) -> None:
    folds = {int(name): part for name, part in figures.slices.get(FOLD, {}).items() if name.isdigit()}
    estimates = [folds[number].metrics.get(metric) for number in sorted(folds)]
    values = [estimate.value if estimate else None for estimate in estimates]
    if (found := over_folds(values)).sd is not None:
        figures.cross_validation = ByFold(found.mean, found.sd, metric, values)
        spread = f"{found.mean:.3f} with a standard deviation of {found.sd:.3f}"
        figures.notes.append(f"over {len(values)} folds, {metric} is {spread}.")


def _add_split(summary: Summary, study: Study, parts: Parts, target: str, info: CheckInfo, metric: Metric) -> None:
    def of(owner: str, part: str, name: str = metric.name) -> Estimate | None:
        try:
            estimate = summary.targets[owner].checks[info.name].slices[str(study.settings.split)][part].metrics[name]
        except KeyError:
            return None
        return None if estimate.value is None else estimate

    train, test = of(target + IN_SAMPLE, parts.train) or of(target, parts.train), of(target, parts.test)
    if not (train and test):
        return
    rivals = [of(name, parts.train) for name in study.baselines] if info.traits.reads_output else []
    rivals += [of(target, parts.train, "baseline_accuracy")] if info.traits.classifies else []
    gap, why = stats.unpaired(test, train), None
    diagnosis: Literal["overfitting", "underfitting"] = "underfitting"
    if gap.low is not None and gap.high is not None and min(metric.sign * gap.low, metric.sign * gap.high) > 0:
        diagnosis, why = "overfitting", "it does clearly worse on the cases that it was not tuned on"
    elif metric.sign and any(_is_near(train, rival, metric) for rival in rivals if rival):
        why = f"even on `{parts.train}` it does about as well as its baseline, or worse"
    elif metric.sign and _misses_gate(train, info, metric):
        why = f"even on `{parts.train}` it clearly misses its gate"
    figures, sides = summary.targets[target].checks[info.name], zip((train, test), parts, strict=True)
    on_train, on_test = (OnPart(*astuple(estimate), name=name) for estimate, name in sides)
    figures.split = SplitGap(metric.name, on_train, on_test, gap, diagnosis if why else None)
    found = f"{metric.name} is {train.value:.3f} on `{parts.train}` and {test.value:.3f} on `{parts.test}`"
    figures.notes.append(
        f"{found}, a gap of {in_a_note(gap)}." + (f" That suggests {diagnosis}: {why}." if why else "")
    )


def _is_near(train: Estimate, baseline: Estimate, metric: Metric) -> bool:
    perfect = metric.bounds[metric.sign > 0] if metric.bounds else None
    if train.value is None or baseline.value is None or train.n < FEWEST_TO_UNDERFIT or baseline.value == perfect:
        return False
    allowed = 0 if perfect is None else LITTLE_SKILL * abs(perfect - baseline.value)
    return metric.sign * (train.value - baseline.value) <= allowed


def _misses_gate(train: Estimate, info: CheckInfo, metric: Metric) -> bool:
    if train.low is None or train.high is None:
        return False
    names = (metric.name, "accuracy") if info.traits.classifies else (metric.name,)
    return any(need.rules_out(train.low, train.high) for need in info.requirements if need.metric in names)
