"""Whether a target beats the majority class, and the suite's baseline targets."""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from genevals import stats
from genevals.analysis.columns import Observed
from genevals.analysis.comparison.measures import Change, case_table, cases_of, change
from genevals.analysis.metrics import statistic_of
from genevals.analysis.study import Study
from genevals.model.metric import OF_CLASSES, PASS_RATE
from genevals.store.summary import AgainstBaseline, Summary

MAJORITY = "majority class"


def add_baselines(summary: Summary, study: Study) -> None:
    for target, check, observed in study.contested():
        figures, rivals = summary.targets[target].checks[check], {}
        if observed.columns.get("classes") and not observed.info.negated:
            rivals[MAJORITY] = _against_majority(observed)
        for name in study.baselines:
            theirs = study.targets[name].checks.get(check)
            if theirs and (found := _against(observed, theirs)):
                rivals[name] = found, f"`{name}`"
        figures.baselines = {name: _described(found) for name, (found, _) in rivals.items()}
        if unbeaten := [rivals[name] for name in rivals if not figures.baselines[name].beaten]:
            figures.notes.append(_note(*min(unbeaten, key=lambda rival: _gain(rival[0]))))


def _against_majority(observed: Observed) -> tuple[Change, str]:
    column, accuracy = observed.columns["classes"], replace(OF_CLASSES["accuracy"], formula="mean")
    truth, guess = np.asarray(column.values).reshape(-1, 3)[:, :2].T.astype(np.intp)
    counts = np.bincount(truth, minlength=len(observed.labels))
    label = max(sorted(observed.labels), key=lambda label: counts[observed.labels[label]])
    always, right = ((truth == answer).astype(float)[:, None] for answer in (observed.labels[label], guess))
    units = np.asarray(observed.of.unit)[np.asarray(column.rows)]
    return change(accuracy, statistic_of(accuracy), always, right, units), f"always answering `{label}`"


def _against(ours: Observed, theirs: Observed) -> Change | None:
    """None for a check that does not measure skill: one of size or speed, or one that any answer passes."""
    traits, metrics = ours.info.traits, ours.case_metrics()
    if traits.unit or not traits.reads_output or traits.varies_input:
        return None
    # A baseline may clear a bound as often as the target does, with far lower scores.
    metric = next((one for one in metrics if traits.scored == "always" and one.name != PASS_RATE.name), metrics[0])
    cases, rows = cases_of(ours)
    before, after = (case_table(side, metric, cases) for side in (theirs, ours))
    statistic = statistic_of(metric, ours.info.kind, traits.settings)
    found = change(metric, statistic, before, after, np.asarray(ours.of.unit)[rows])
    has_one_right_answer = traits.expects in ("class", "number", "text")
    is_guard = metric.name == PASS_RATE.name and found.before == 1 and not has_one_right_answer
    return None if is_guard or not metric.sign or found.difference.p_value is None else found


def _gain(found: Change) -> float:
    return found.metric.sign * (found.difference.estimate.value or 0)


def _described(found: Change) -> AgainstBaseline:
    p_value = found.difference.p_value
    is_beaten = _gain(found) > 0 and p_value is not None and p_value < stats.ALPHA
    return AgainstBaseline(found.metric.name, found.after, found.before, found.difference.estimate, p_value, is_beaten)


def _note(found: Change, rival: str) -> str:
    figures = f"{found.metric.name} is {found.after:.3f}, and {rival} gets {found.before:.3f}"
    if _gain(found) > 0:
        return f"not clearly better than its baseline: {figures} (p = {found.difference.p_value:.2g})."
    return f"no better than its baseline: {figures}."
