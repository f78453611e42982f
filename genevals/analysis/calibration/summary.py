"""What labels and calibrations add to a run's summary."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from genevals import stats
from genevals.analysis.calibration import figures
from genevals.analysis.calibration.population import populations
from genevals.analysis.calibration.sample import ENOUGH_ALONE, Sample, sample_of
from genevals.analysis.calibration.stored import NotApplicable, TargetCalibration, applicable, target_signature
from genevals.analysis.columns import Observed
from genevals.analysis.gates import GateResult
from genevals.analysis.metrics import Metrics, as_json
from genevals.analysis.sections import Study
from genevals.checks.gate import agreement_name
from genevals.checks.records import CheckInfo
from genevals.stats import Estimate
from genevals.stats.correction import carried_rate
from genevals.store.labels import LabelStore

CORRECTED = "corrected_pass_rate"
MANY_FLIPS = 0.25
MOST_FLIPS = 0.5


def section(study: Study) -> dict[str, Any]:
    samples = _samples(study)
    targets: dict[str, Any] = {}
    for target, described in study.summary["targets"].items():
        for name, known in described["checks"].items():
            part = _Part(study, study.manifest.checks[name], target, known)
            targets.setdefault(target, {"checks": {}})["checks"][name] = part.build(samples.get((name, target)))
    return {"targets": targets, "gates": list(_position_gates(study))}


def _position_gates(study: Study) -> Iterator[GateResult]:
    """A judge that goes by position makes ties of everything, and ties pass."""
    for target, described in study.summary["targets"].items():
        for name, known in described["checks"].items():
            flips, gate = known["metrics"].get("position_bias", {}).get("value"), study.manifest.checks[name].gate
            if not (gate and described["gated"] and flips and flips > MOST_FLIPS):
                continue
            if all(requirement.metric != "position_bias" for requirement in gate.requirements):
                yield GateResult(
                    target=target,
                    check=name,
                    requirement=f"position_bias ≤ {MOST_FLIPS}",
                    status="undecided",
                    reason=f"{flips:.0%} of the verdicts changed with the order: the judge cannot tell them apart",
                )


def _samples(study: Study) -> dict[tuple[str, str], Sample]:
    """Only labels and random `gold` are worth a second pass over the results."""
    store, checks = LabelStore(study.run.path), study.manifest.checks
    labels, draws = store.labels(), store.draws()
    wanted = {label.check for label in labels} & checks.keys()
    wanted.update(name for name, info in checks.items() if info.has_gold and info.sampling)
    found = populations(study.run, wanted) if wanted else {}
    samples = {key: sample_of(population, labels, draws.get(key)) for key, population in found.items()}
    return {key: sample for key, sample in samples.items() if sample.rated}


def sample_notes(sample: Sample) -> Iterator[str]:
    if sample.weights:
        yield f"The {len(sample.rated):,} labels were drawn unevenly, so each is weighted by the outputs it stands for."
    if sample.left_out:
        yield f"{sample.left_out:,} labelled outputs are outside the random sample, and are left out."


class _Part:
    """The additions for one check and target."""

    def __init__(self, study: Study, info: CheckInfo, target: str, known: Mapping[str, Any]) -> None:
        self.manifest, self.info, self.target, self.known = study.manifest, info, target, known
        self.observed: Observed = study.observed[target].checks[info.name]
        self.has_rate = "pass_rate" in known["metrics"]
        self.metrics: Metrics = {}
        self.notes: list[str] = []
        self.patch: dict[str, Any] = {}
        self.labels = 0

    def build(self, sample: Sample | None) -> dict[str, Any]:
        if sample:
            self._from_sample(sample)
        elif "gold" in self.observed.columns:
            self._from_gold()
        if self.info.calibration_file:
            try:
                self._from_file(applicable(self.manifest, self.info, self.target))
            except NotApplicable as cause:
                self._without_file(str(cause))
        if not self.has_rate:
            self.metrics.pop(CORRECTED, None)
        metrics = as_json(self.metrics)
        kappa, ranking = (
            (self.known["metrics"] | metrics).get(agreement_name(name, self.info.traits))
            for name in ("kappa", "roc_auc")
        )
        if kappa and self.labels:
            fitness = figures.fitness(Estimate(**kappa), self.labels, self.info)
            self.patch["calibration"] |= {"labels": self.labels, "fit": fitness.fit, "conclusion": fitness.conclusion}
            self.notes += [fitness.conclusion] * bool(self.info.traits.judges and fitness.fit != "fit")
        if self.info.traits.judges and (kappa or ranking or {}).get("low") is None:
            self.patch["uncalibrated"] = True
        flips = self.known["metrics"].get("position_bias", {}).get("value") if self.info.kind == "pairwise" else None
        if flips and flips > MANY_FLIPS:
            self.notes.append(f"{flips:.0%} of the judge's verdicts changed with the order, and count as ties.")
        return {**self.patch, "metrics": metrics, "notes": self.notes}

    def _agree(self, source: str, labels: int, metrics: Metrics, confusion: Mapping[str, Any] | None) -> None:
        self.labels, self.patch["calibration"] = labels, {"source": source, "labels": labels}
        self.metrics |= {agreement_name(name, self.info.traits): estimate for name, estimate in metrics.items()}
        if confusion and self.has_rate:
            self.patch[agreement_name("confusion", self.info.traits)] = confusion

    def _from_sample(self, sample: Sample) -> None:
        self._agree("labels", len(sample.rated), figures.agreement(sample, self.info), figures.confusion(sample))
        self.metrics[CORRECTED] = figures.corrected(sample)
        self.notes += sample_notes(sample)

    def _from_gold(self) -> None:
        """Its agreement is in the summary already."""
        gold = self.observed.columns["gold"]
        self._agree("labels", len(gold), {}, None)
        self.metrics[CORRECTED] = Estimate.undefined(figures.NOT_RANDOM)
        if len(gold) == self.known["passed"] + self.known["failed"]:
            self.metrics[CORRECTED] = stats.share(
                [1 - fails for fails in gold.part(0)], None, self.observed.units(gold)
            )

    def _from_file(self, entry: TargetCalibration) -> None:
        """This run's own labels come first, unless they are few and the calibration has more."""
        if self.labels < min(entry.labels, ENOUGH_ALONE):
            self._agree("file", entry.labels, entry.metrics, entry.confusion)
            name = Path(self.info.calibration_file or "").name
            self.notes.append(f"Agreement with people is from {name}, on {entry.labels:,} labels.")
        rate, own = self.known["metrics"].get("pass_rate"), self.metrics.get(CORRECTED)
        if not rate or rate["value"] is None:
            return
        carried = Estimate.undefined(f"in the calibration, {figures.NOT_RANDOM}")
        if entry.design:
            carried = carried_rate(entry.design, rate["value"], rate["n"])
        if (
            own
            and own.value is not None
            and (own.n >= min(entry.labels, ENOUGH_ALONE) or _width(own) <= _width(carried))
        ):
            return
        self.metrics[CORRECTED] = carried
        if carried.value is not None:
            changed = entry.signature != target_signature(self.manifest.targets[self.target])
            self.notes.append(
                f"{CORRECTED} is carried over (Rogan-Gladen). It assumes that the check passes good outputs, and bad "
                f"ones, as often as when it was calibrated{', though the target has changed since' * changed}."
            )

    def _without_file(self, cause: str) -> None:
        self.notes.append(f"No calibration is applied: {cause}.")
        if not self.labels and self.info.gate:
            needed = [need.metric for need in self.info.gate.requirements if need.role == "agreement"]
            self.metrics |= dict.fromkeys(needed, Estimate.undefined(cause))
        self.metrics.setdefault(CORRECTED, Estimate.undefined(cause))


def _width(estimate: Estimate) -> float:
    return 1.0 if estimate.low is None or estimate.high is None else estimate.high - estimate.low
