"""All that `genevals calibrate` says of a check."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import asdict

from genevals.analysis.calibration.diagnosis import BestBound, Diagnosis, Disagreement, PreferenceTable, Rank, Raters
from genevals.analysis.calibration.population import Population
from genevals.analysis.calibration.sample import Sample, Sampling, fitness, pooled
from genevals.model.metric import CORRECTED, PASS_RATE
from genevals.stats import Estimate
from genevals.store import RunFolder
from genevals.store.summary import ConfusionTable, Estimates, Fit, Record, Summary

FORMAT = 1
_OF_THE_ORDER = ("position_bias", "first_position_rate")


class AgainstPeople(Record):
    """A check's agreement with a sample of labels. One that only scores has no `confusion`, and no `fit` of its own."""

    labels: int
    sampling: Sampling
    metrics: Estimates
    confusion: ConfusionTable | None
    fit: Fit | None
    conclusion: str | None
    more_labels: int | None


class UnmatchedRow(Record):
    place: str
    reason: str


class CalibrationReport(AgainstPeople):
    """What `calibrate --json` prints. Its own figures pool those of its `targets`."""

    format: int
    check: str
    kind: str
    targets: dict[str, AgainstPeople]
    preferences: PreferenceTable | None
    raters: Raters
    length_bias: Estimates
    threshold: BestBound | None
    ranking: list[Rank]
    disagreements: list[Disagreement]
    unmatched: list[UnmatchedRow]
    notes: list[str]
    file: str
    file_is_used: bool


def calibration_report(
    run: RunFolder, summary: Summary, samples: Mapping[str, Sample], rivals: Mapping[tuple[str, str], Population]
) -> CalibrationReport:
    """`samples` are by target. What became of the files is for the caller to add."""
    whole = pooled(list(samples.values()))
    info, diagnosis = whole.info, Diagnosis(whole)
    targets = {name: _against_people(sample) for name, sample in samples.items()}
    for name, described in targets.items():
        known = summary.targets[name].checks[info.name]
        shown = [key for key in (PASS_RATE.name, *_OF_THE_ORDER) if key in known.metrics]
        corrected = {CORRECTED.name: samples[name].corrected} if info.judged else {}
        described.metrics = {key: known.metrics[key] for key in shown} | corrected | described.metrics
    report = CalibrationReport(
        **asdict(next(iter(targets.values())) if len(targets) == 1 else _against_people(whole)),
        format=FORMAT,
        check=info.name,
        kind=info.kind,
        targets=targets,
        preferences=diagnosis.preferences(),
        raters=diagnosis.raters(),
        length_bias=diagnosis.length_bias(),
        threshold=diagnosis.best_bound(),
        ranking=diagnosis.ranking(rivals),
        disagreements=diagnosis.disagreements(run),
        unmatched=[],
        notes=list(whole.notes()),
        file="",
        file_is_used=False,
    )
    report.metrics = report.metrics | diagnosis.score_metrics()
    if not info.judged:  # It is held to the agreement that its best bound would have.
        bound = report.threshold
        kappa = bound.metrics["kappa"] if bound else Estimate.undefined("no bound can be chosen yet")
        report.fit, conclusion, report.more_labels = fitness(kappa, report.labels, info)
        report.conclusion = conclusion + (f" That is with `{bound.option}: {bound.value:.4g}`." if bound else "")
    return report


def _against_people(sample: Sample) -> AgainstPeople:
    labels, metrics = len(sample.rated), sample.agreement
    if not sample.info.judged:
        return AgainstPeople(labels, sample.sampling, metrics, None, None, None, None)
    return AgainstPeople(
        labels, sample.sampling, metrics, sample.confusion, *fitness(metrics["kappa"], labels, sample.info)
    )
