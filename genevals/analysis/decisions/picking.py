"""The best of several targets or prompts, with a score that the picking has not flattered."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from msgspec.structs import asdict

from genevals import stats
from genevals.analysis.columns import Observed
from genevals.analysis.comparison.measures import Metric, case_table, cases_of, metrics_of
from genevals.analysis.comparison.regression import ALL_CHECKS
from genevals.analysis.decisions.layout import Layout, figure, spread
from genevals.analysis.sections import Study

FEWEST_CASES = 10


def findings(study: Study, layout: Layout) -> Iterator[dict[str, Any]]:
    targets = {name: study.observed[name] for name in layout.contenders}
    contests: dict[str, tuple[Metric, dict[str, Observed]]] = {}
    for check, info in study.manifest.checks.items():
        sides = {name: target.checks[check] for name, target in targets.items() if check in target.checks}
        metrics = metrics_of(info, next(iter(sides.values()))) if len(sides) > 1 and info.traits.reads_output else []
        if (metric := next((m for m in metrics if m.formula == "mean"), None)) and metric.sign:
            contests[check] = metric, sides
    judged = [sides for metric, sides in contests.values() if metric.name == "pass_rate"]
    # A target that fewer checks apply to would pass them all more easily.
    if len(judged) > 1 and len({frozenset(target.checks) for target in targets.values()}) == 1:
        overall = {name: target.overall for name, target in targets.items()}
        contests = {ALL_CHECKS: (Metric("pass_rate", "status"), overall)} | contests
    best = {check: found for check, contest in contests.items() if (found := _pick(*contest, layout))}
    if best:
        yield {"best": best, "notes": [_note(*next(iter(best.items())))]}


def _pick(metric: Metric, sides: Mapping[str, Observed], layout: Layout) -> dict[str, Any] | None:
    """On the cases that every target has a score for."""
    names, first = list(sides), next(iter(sides.values()))
    cases, rows = cases_of(first)
    scores = np.array([case_table(side, metric.table, cases)[:, 0] for side in sides.values()])
    common = ~np.isnan(scores).any(axis=0)
    scores, rows = scores[:, common], rows[common]
    if len(rows) < FEWEST_CASES:
        return None
    try:
        validation = layout.validation(first.of, rows.data)
    except ValueError:
        return None
    units = np.asarray(first.of.unit)[rows]
    # Reflected within its range, so that the highest is the best.
    mirror = 0 if metric.sign > 0 else sum(metric.bounds or (0, 0))
    turned = scores if metric.sign > 0 else mirror - scores
    selection = stats.pick_best(list(turned), validation.folds, units, metric.bounds)
    estimate, by_fold = asdict(selection.out_of_fold), selection.by_fold
    if metric.sign < 0:
        back = {"value": "value", "low": "high", "high": "low"}
        estimate |= {key: None if estimate[end] is None else mirror - estimate[end] for key, end in back.items()}
        by_fold = [mirror - value for value in by_fold]
    means = scores[:, np.asarray(validation.seen)].mean(axis=1)
    winner = int((metric.sign * means).argmax())
    return {
        "metric": metric.name,
        "target": names[winner],
        "in_sample": float(means[winner]),
        "out_of_fold": estimate,
        "picks": [names[pick] for pick in selection.picks],
        "by_fold": by_fold,
        "sd": spread(by_fold)["sd"],
        "candidates": dict(zip(names, means.tolist(), strict=True)),
        "method": validation.method,
    }


def _note(check: str, best: Mapping[str, Any]) -> str:
    winner, candidates, picks = best["target"], best["candidates"], best["picks"]
    tied = [name for name, value in candidates.items() if value == best["in_sample"]]
    if len(tied) == len(candidates):
        return f"No target is best on {check}: each has {best['metric']} {best['in_sample']:.3f}."
    how = f"It wins {picks.count(winner)} of {best['method']}" if picks[1:] else f"It was {best['method']}"
    return (
        f"Best of {len(candidates)} on {check}: {winner}{' (tied)' * (len(tied) > 1)}, with {best['metric']} "
        f"{best['in_sample']:.3f}. {how}; on new cases expect {figure(best['out_of_fold'])}."
    )
