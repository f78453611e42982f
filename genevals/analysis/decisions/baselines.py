"""Whether a target beats the majority class, and the suite's baseline targets."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import asdict

from genevals import stats
from genevals.analysis.columns import Observed
from genevals.analysis.comparison.measures import Change, Metric, case_table, cases_of, change, metrics_of
from genevals.analysis.decisions.layout import Layout, on_check
from genevals.analysis.sections import Study
from genevals.checks.records import CheckInfo

MAJORITY = "majority class"
_HAS_ONE_RIGHT_ANSWER = ("label", "number", "equals")


def findings(study: Study, layout: Layout) -> Iterator[dict[str, Any]]:
    manifest = study.manifest
    baselines = {name: study.observed[name] for name, info in manifest.targets.items() if info.role == "baseline"}
    for target in layout.contenders:
        for check, observed in study.observed[target].checks.items():
            info, rivals = manifest.checks[check], {}
            if observed.columns.get("classes") and not info.negated:
                rivals[MAJORITY] = _against_majority(observed)
            for name, baseline in baselines.items():
                if check in baseline.checks and (found := _against(info, observed, baseline.checks[check])):
                    rivals[name] = found, f"`{name}`"
            if rivals:
                described = {name: _describe(found) for name, (found, _) in rivals.items()}
                unbeaten = [rivals[name] for name in rivals if not described[name]["beaten"]]
                yield on_check(target, check, {"baselines": described, "notes": _notes(unbeaten)})


def _against_majority(observed: Observed) -> tuple[Change, str]:
    column = observed.columns["classes"]
    truth, guess = np.asarray(column.values).reshape(-1, 3)[:, :2].T.astype(np.intp)
    counts = np.bincount(truth, minlength=len(observed.labels))
    label = max(sorted(observed.labels), key=lambda label: counts[observed.labels[label]])
    always, right = ((truth == answer).astype(float)[:, None] for answer in (observed.labels[label], guess))
    units = np.asarray(observed.of.unit)[np.asarray(column.rows)]
    return change(Metric("accuracy", "classes"), always, right, units, "label", {}), f"always answering `{label}`"


def _against(info: CheckInfo, ours: Observed, theirs: Observed) -> Change | None:
    """None for a check that does not measure skill: one of size or speed, or one that any answer passes."""
    traits = info.traits
    if traits.unit or not traits.reads_output or info.kind == "relation":
        return None
    metrics = metrics_of(info, ours)
    # A baseline may clear a bound as often as the target does, with far lower scores.
    metric = next((m for m in metrics if traits.scored == "always" and m.name != "pass_rate"), metrics[0])
    cases, rows = cases_of(ours)
    before, after = (case_table(side, metric.table, cases) for side in (theirs, ours))
    found = change(metric, before, after, np.asarray(ours.of.unit)[rows], info.kind, traits.settings)
    is_guard = metric.name == "pass_rate" and found.before == 1 and info.kind not in _HAS_ONE_RIGHT_ANSWER
    return None if is_guard or not metric.sign or found.difference.p_value is None else found


def _gain(found: Change) -> float:
    return found.metric.sign * (found.difference.estimate.value or 0)


def _describe(found: Change) -> dict[str, Any]:
    p_value = found.difference.p_value
    return {
        "metric": found.metric.name,
        "value": found.after,
        "baseline": found.before,
        "difference": asdict(found.difference.estimate),
        "p_value": p_value,
        "beaten": _gain(found) > 0 and p_value is not None and p_value < stats.ALPHA,
    }


def _notes(unbeaten: list[tuple[Change, str]]) -> list[str]:
    """Of the strongest one."""
    if not unbeaten:
        return []
    found, rival = min(unbeaten, key=lambda entry: _gain(entry[0]))
    ahead = _gain(found) > 0
    verdict = "not clearly better" if ahead else "no better"
    chance = f" (p = {found.difference.p_value:.2g})" if ahead else ""
    figures = f"{found.metric.name} is {found.after:.3f}, and {rival} gets {found.before:.3f}"
    return [f"{verdict} than its baseline: {figures}{chance}."]
