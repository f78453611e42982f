"""Why a check and people disagree: the raters among themselves, bias, a better threshold, and other judges."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean, median
from typing import Any

import numpy as np
from msgspec.structs import asdict
from msgspec.structs import replace as changed

from genevals import stats
from genevals.analysis.calibration import figures
from genevals.analysis.calibration.population import Item, Population, outputs_of, verdicts, would_pass
from genevals.analysis.calibration.reading import PREFERENCES, rating_scale
from genevals.analysis.calibration.sample import Rated, Sample
from genevals.analysis.metrics import Metrics, as_json, table_as_json
from genevals.checks.records import CheckInfo
from genevals.stats import Confusion
from genevals.stats.agreement import (
    Level,
    alternative_annotator_test,
    krippendorff_alpha,
    rank_correlation,
    weighted_kappa,
)
from genevals.stats.splits import OUT_OF_FOLD_WIDTH
from genevals.store import RunFolder

FOLDS = 5
DISAGREEMENTS = 10
MARGIN = 0.1
"""What the alternative annotator test allows a judge for being cheaper: the strictest that its authors suggest."""


def _are_ratings(sample: Sample) -> bool:
    return all(vote.min is not None for one in sample.rated for vote in one.votes.values())


def _are_scored(sample: Sample) -> bool:
    return all(one.item.score is not None for one in sample.rated)


def _on_one_scale(sample: Sample, info: CheckInfo) -> bool:
    """Whether people's ratings and the check's scores mean the same."""
    if not (_are_ratings(sample) and _are_scored(sample) and info.higher_passes):
        return False
    votes = [vote for one in sample.rated for vote in one.votes.values()]
    if scale := rating_scale(info):
        return all(scale[0] <= vote.value <= scale[1] for vote in votes)
    return all(vote.min == info.min for vote in votes)


def _ratings(sample: Sample) -> list[dict[str, float]]:
    """Ratings if all labels are ratings, else verdicts."""
    return _each_rater(sample, as_ratings=_are_ratings(sample))


def _each_rater(sample: Sample, as_ratings: bool) -> list[dict[str, float]]:
    return [
        {rater: vote.value if as_ratings else float(vote.passed) for rater, vote in one.votes.items()}
        for one in sample.rated
    ]


def _scores(sample: Sample, info: CheckInfo) -> list[float]:
    """The higher, the better; verdicts where there are no scores."""
    if not _are_scored(sample):
        return [float(one.item.passed) for one in sample.rated]
    return [(one.item.score or 0) * (1 if info.higher_passes else -1) for one in sample.rated]


def score_metrics(sample: Sample, info: CheckInfo) -> Metrics:
    """Spearman's rho with the mean rating, and the quadratically weighted kappa with the median."""
    if not _are_scored(sample):
        return {}
    scores, ratings, design = _scores(sample, info), _ratings(sample), (sample.units, sample.weights)
    metrics = {"spearman": rank_correlation([fmean(given.values()) for given in ratings], scores, *design)}
    if _on_one_scale(sample, info):
        metrics["weighted_kappa"] = weighted_kappa([median(given.values()) for given in ratings], scores, *design)
    return metrics


def preferences(sample: Sample, info: CheckInfo) -> dict[str, Any] | None:
    """Wins, ties and losses by people against the judge's."""
    if info.kind != "pairwise" or not _on_one_scale(sample, info):
        return None
    names = {value: name for name, value in PREFERENCES.items()}
    people = [names.get(median(given.values()), "tie") for given in _ratings(sample)]
    table = Confusion.of(people, map(names.get, _scores(sample, info)), PREFERENCES, sample.weights)
    return table_as_json(table) | {"accuracy": table.accuracy(), "kappa": table.kappa()}


def raters(sample: Sample, info: CheckInfo) -> dict[str, Any]:
    """How well people agree with each other, which is as well as any check can be shown to agree with one of them."""
    design = (sample.units, sample.weights)
    found: dict[str, Any] = {"count": len({rater for one in sample.rated for rater in one.votes})}
    levels: list[tuple[str, Level]] = [("alpha", "nominal")]
    if _are_ratings(sample):
        levels += [("alpha_interval", "interval"), ("alpha_ordinal", "ordinal")]
    for name, level in levels:
        given = [list(votes.values()) for votes in _each_rater(sample, as_ratings=name != "alpha")]
        found[name] = asdict(krippendorff_alpha(given, level, *design))
    by_score = _on_one_scale(sample, info)
    test = None
    if found["count"] >= 3 and (by_score or info.judged):
        judge = _scores(sample, info) if by_score else [float(one.item.passed) for one in sample.rated]
        level = "interval" if by_score and info.kind != "pairwise" else "nominal"
        test = alternative_annotator_test(_each_rater(sample, by_score), judge, level, MARGIN, *design)
    return found | {
        "alternative_test": test and test._asdict() | {"passed": test.winning_rate >= 0.5, "margin": MARGIN}
    }


def length_bias(sample: Sample, info: CheckInfo) -> dict[str, Any]:
    """Rank correlations with length. `excess` is above 0 if the check favours long outputs more than people do."""
    columns = {"check": _scores(sample, info), "people": [fmean(given.values()) for given in _ratings(sample)]}
    if info.judged:
        columns["excess"] = [float(one.item.passed - one.passed) for one in sample.rated]
    lengths, design = [one.item.length for one in sample.rated], (sample.units, sample.weights)
    return as_json({name: rank_correlation(lengths, column, *design) for name, column in columns.items()})


def threshold(sample: Sample, info: CheckInfo) -> dict[str, Any] | None:
    """The bound with the best kappa, and the agreement of a bound so chosen on labels that had no say in it."""
    fails = np.array([not one.passed for one in sample.rated])
    is_one_cut = not info.negated and None in (info.min, info.max)
    if not (_are_scored(sample) and is_one_cut) or len(set(sample.units)) < FOLDS or len(set(fails)) < 2:
        return None
    scores, weights = np.array(_scores(sample, info)), np.array([one.weight for one in sample.rated])

    def lowest_passing(places: Sequence[int]) -> float:
        curve = stats.curves(fails[places], -scores[places], weights[places].tolist())
        kappas = curve.along(figures.kappa_of_cells)[:-1]
        return float(-curve.thresholds[kappas.argmax() + 1 if len(kappas) else 0])

    flagged = np.zeros(len(fails), bool)
    for fold in stats.folds(len(fails), FOLDS, strata=fails.tolist(), units=sample.units):
        flagged[fold.test] = scores[fold.test] < lowest_passing(fold.train)
    metrics = stats.classification(fails, flagged, 2, 1, sample.units, sample.weights)
    floors = {"kappa": -1, "precision": 0, "recall": 0}
    best = lowest_passing(range(len(fails)))
    return {
        "option": "min" if info.higher_passes else "max",
        "value": best if info.higher_passes else -best,
        "current": info.min if info.higher_passes else info.max,
        "folds": FOLDS,
        "metrics": as_json({name: metrics[name].widened(OUT_OF_FOLD_WIDTH, (low, 1)) for name, low in floors.items()}),
    }


def disagreements(run: RunFolder, sample: Sample, info: CheckInfo) -> list[dict[str, Any]]:
    """Where the check and people are furthest apart, and the raters most at one."""
    columns = (_scores(sample, info), [fmean(given.values()) for given in _ratings(sample)])
    check, people = ((np.array(column) - min(column)) / (np.ptp(column) or 1) for column in columns)
    gaps = abs(check - people)
    wrong = [at for at, one in enumerate(sample.rated) if (one.passed != one.item.passed if info.judged else gaps[at])]
    worst = [sample.rated[at] for at in sorted(wrong, key=lambda at: -gaps[at])[:DISAGREEMENTS]]
    wanted = {(one.target, one.item.key) for one in worst}
    texts = {
        key: {"output": outputs_of(result, verdict)[0], "reason": verdict.reason}
        for result, verdict in verdicts(run, {info.name})
        if (key := (result.target, (result.case, result.repeat))) in wanted
    }
    return [_described(one, info) | texts[one.target, one.item.key] for one in worst]


def _described(one: Rated, info: CheckInfo) -> dict[str, Any]:
    words = ("fail", "pass")
    return {
        "target": one.target,
        "case": one.item.key[0],
        "repeat": one.item.key[1],
        "check": words[one.item.passed] if info.judged else None,
        "score": one.item.score,
        "people": words[one.passed],
        "ratings": {rater: vote.value for rater, vote in one.votes.items() if vote.min is not None},
        "notes": one.notes,
    }


def ranking(sample: Sample, info: CheckInfo, rivals: Mapping[tuple[str, str], Population]) -> list[dict[str, Any]]:
    """The check, the members of its panel and its rivals, all against this check's labels; the best first."""
    rows = []
    for name, its, items in _contenders(sample, info, rivals):
        rated = [one._replace(item=item) for one, item in zip(sample.rated, items, strict=True) if item]
        costs = [cost for one in rated for *_, cost in one.item.votes]
        metrics = figures.agreement(sample if name == info.name else replace(sample, rated=rated, design=None), its)
        known = [cost for cost in costs if cost is not None]
        cost = 1000 * sum(known) / len(rated) if costs and len(known) == len(costs) else None
        kept: Metrics = {key: metrics[key] for key in ("kappa", "accuracy", "roc_auc") if key in metrics}
        rows.append({"name": name, "labels": len(rated), "metrics": as_json(kept), "cost_per_1000": cost})

    def merit(row: Mapping[str, Any]) -> list[float]:
        values = (row["metrics"].get(name, {}).get("value") for name in ("kappa", "roc_auc"))
        return [*(-2 if value is None else value for value in values), -(row["cost_per_1000"] or 0)]

    return sorted(rows, key=merit, reverse=True) if len(rows) > 1 else []


def _contenders(
    sample: Sample, info: CheckInfo, rivals: Mapping[tuple[str, str], Population]
) -> Iterator[tuple[str, CheckInfo, Sequence[Item | None]]]:
    items = [one.item for one in sample.rated]
    yield info.name, info, items
    for at, judge in enumerate(info.traits.judges if len(info.traits.judges) > 1 else ()):
        alone = [_by_member(item, info, at) if item.votes else item for item in items]
        yield f"{info.name}: {judge}", info, alone
    for name, its in {name: population.info for (name, _), population in rivals.items()}.items():
        theirs = {target: population.items for (check, target), population in rivals.items() if check == name}
        yield name, its, [theirs.get(one.target, {}).get(one.item.key) for one in sample.rated]


def _by_member(item: Item, info: CheckInfo, at: int) -> Item:
    vote = item.votes[at]
    return changed(item, passed=would_pass(info, vote[1]), score=vote[1], votes=[vote])
