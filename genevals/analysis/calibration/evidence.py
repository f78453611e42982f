"""What is known of a check on one target's outputs, from this run's labels or from a calibration file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from genevals import stats
from genevals.analysis.calibration import figures
from genevals.analysis.calibration.population import Population
from genevals.analysis.calibration.sample import ENOUGH_ALONE, Sample
from genevals.analysis.calibration.stored import TargetCalibration
from genevals.analysis.columns import Observed
from genevals.analysis.metrics import Metrics
from genevals.checks.records import CheckInfo
from genevals.stats import Estimate


@dataclass(frozen=True, kw_only=True)
class Evidence:
    source: Literal["labels", "file"]
    labels: int
    agreement: Metrics
    """Under their plain names."""
    confusion: Mapping[str, Any] | None = None
    corrected: Estimate
    complete: bool = False
    """Every output of this run has a label, so that `corrected` is counted and not estimated."""
    doubt: str | None = None
    """Why the agreement may not hold for this run's outputs, and what to do about it."""
    notes: tuple[str, ...] = ()


def from_sample(sample: Sample, info: CheckInfo) -> Evidence:
    return Evidence(
        source="labels",
        labels=len(sample.rated),
        agreement=figures.agreement(sample, info),
        confusion=figures.confusion(sample),
        corrected=figures.corrected(sample),
        complete=sample.sampling == "all",
        notes=tuple(sample.notes()),
    )


def from_gold(observed: Observed, known: Mapping[str, Any], info: CheckInfo) -> Evidence:
    """`known` is the check's summary, which has the agreement already."""
    gold, kappa = observed.columns["gold"], known["metrics"].get(info.agreement_name("kappa"))
    complete = len(gold) == known["passed"] + known["failed"]
    corrected = Estimate.undefined(figures.NOT_RANDOM)
    if complete:
        corrected = stats.share([1 - fails for fails in gold.part(0)], None, observed.units(gold))
    agreement = {"kappa": Estimate(**kappa)} if kappa else {}
    return Evidence(source="labels", labels=len(gold), agreement=agreement, corrected=corrected, complete=complete)


def from_file(entry: TargetCalibration, population: Population, pass_rate: Estimate | None) -> Evidence:
    """A check errs otherwise on other outputs, so a file speaks for those only if the suite says to trust it."""
    info = population.info
    name = Path(info.calibration_file or "").name
    stored = Evidence(
        source="file",
        labels=entry.labels,
        agreement=entry.metrics,
        confusion=entry.confusion,
        corrected=entry.corrected or Estimate.undefined(figures.NOT_RANDOM),
        notes=(f"Agreement with people is from {name}, on {entry.labels:,} labels.",),
    )
    if entry.outputs == population.identity:
        return replace(stored, complete=entry.is_complete)
    if not info.trust_calibration:
        cause = "was made on other outputs, prompts or cases" if entry.outputs else "does not record its outputs"
        doubt = (
            f"{name} {cause}; label {ENOUGH_ALONE} or more of this run's with `genevals label` and calibrate again, "
            "or assume that it holds with `trust_calibration: true`"
        )
        return replace(stored, corrected=Estimate.undefined(doubt), doubt=doubt)
    assumption = "It is trusted for these other outputs: the check must pass good ones, and bad ones, as often as then."
    return replace(stored, corrected=_carried(entry, info, pass_rate), notes=(*stored.notes, assumption))


def _carried(entry: TargetCalibration, info: CheckInfo, pass_rate: Estimate | None) -> Estimate:
    if pass_rate is None or pass_rate.value is None:
        return Estimate.undefined("the check has no pass rate")
    if entry.design is None or "kappa" not in entry.metrics:
        return Estimate.undefined(f"in the calibration, {figures.NOT_RANDOM}")
    fit = figures.fitness(entry.metrics["kappa"], entry.labels, info).fit
    return figures.carried(entry.design, fit, pass_rate.value, pass_rate.n)


def strongest(own: Evidence | None, stored: Evidence) -> Evidence:
    """This run's own labels come first, unless they are few, and the file has more and agrees with them."""
    if own is None:
        return stored
    if own.complete or _refutes(own, stored):
        return own
    if own.labels >= min(stored.labels, ENOUGH_ALONE):
        # Picked labels, however many, give no rate.
        lacks_rate = own.corrected.value is None and stored.corrected.value is not None
        return replace(own, corrected=stored.corrected) if lacks_rate else own
    return stored if stored.complete else replace(stored, corrected=min(own.corrected, stored.corrected, key=_width))


def _refutes(own: Evidence, stored: Evidence) -> bool:
    kappas = own.agreement.get("kappa"), stored.agreement.get("kappa")
    return _excludes(*kappas) or _excludes(own.corrected, stored.corrected)


def _excludes(fresh: Estimate | None, earlier: Estimate | None) -> bool:
    if fresh is None or fresh.low is None or fresh.high is None or earlier is None or earlier.value is None:
        return False
    return not fresh.low <= earlier.value <= fresh.high


def _width(estimate: Estimate) -> float:
    return 1.0 if estimate.low is None or estimate.high is None else estimate.high - estimate.low
