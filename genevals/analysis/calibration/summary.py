"""What labels and calibrations add to a run's summary."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct

from genevals.analysis.calibration import figures
from genevals.analysis.calibration.evidence import Evidence, from_file, from_gold, from_sample, strongest
from genevals.analysis.calibration.population import Population, populations, would_pass
from genevals.analysis.calibration.sample import Sample, sample_of
from genevals.analysis.calibration.stored import NotApplicable, applicable
from genevals.analysis.gates import GateResult
from genevals.analysis.metrics import Metrics, as_json
from genevals.analysis.sections import Study
from genevals.checks.records import CheckInfo, Gate
from genevals.model.metric import CORRECTED
from genevals.stats import Estimate
from genevals.store import builtins
from genevals.store.labels import LabelStore

MANY_FLIPS = 0.25
FIT_JUDGE = "a judge that is fit for use"


class Standing(Struct, frozen=True, omit_defaults=True):
    """A check's `calibration` in the summary. `Evidence` explains the fields that both have."""

    source: Literal["labels", "file"]
    labels: int
    fit: figures.Fit | None = None
    conclusion: str | None = None
    complete: bool = False
    doubt: str | None = None


def section(study: Study) -> dict[str, Any]:
    labelled = _labelled(study)
    targets: dict[str, Any] = defaultdict(lambda: {"checks": {}})
    gates: list[GateResult] = []
    for target, described in study.summary["targets"].items():
        for name in described["checks"]:
            part = _Part(study, name, target, *labelled.get((name, target), (None, None)))
            targets[target]["checks"][name] = part.additions()
            gates += part.gates()
    return {"targets": dict(targets), "gates": gates}


def _labelled(study: Study) -> dict[tuple[str, str], tuple[Population, Sample]]:
    """Only labels, random `gold` and a calibration are worth a second pass over the results."""
    store, checks = LabelStore(study.run.path), study.manifest.checks
    labels, draws = store.labels(), store.draws()
    wanted = {label.check for label in labels} & checks.keys()
    wanted.update(name for name, info in checks.items() if info.calibration or (info.has_gold and info.sampling))
    found = populations(study.run, wanted) if wanted else {}
    return {key: (population, sample_of(population, labels, draws.get(key))) for key, population in found.items()}


class _Part:
    """The additions for one check and target."""

    def __init__(
        self, study: Study, check: str, target: str, population: Population | None, sample: Sample | None
    ) -> None:
        self.manifest, self.info, self.target = study.manifest, study.manifest.checks[check], target
        known, observed = study.summary["targets"][target]["checks"][check], study.observed[target].checks[check]
        self.known = {name: Estimate(**estimate) for name, estimate in known["metrics"].items()}
        self.evidence: Evidence | None = None
        self.why_no_file: str | None = None
        if sample and sample.rated:
            self.evidence = from_sample(sample, self.info)
        elif "gold" in observed.columns:
            self.evidence = from_gold(observed, known, self.info)
        if self.info.calibration_file:
            try:
                entry = applicable(self.manifest, self.info, target)
            except NotApplicable as cause:
                self.why_no_file = str(cause)
            else:
                stored = from_file(entry, population or Population(self.info, target), self.known.get("pass_rate"))
                self.evidence = strongest(self.evidence, stored)
        self.standing = _standing(self.evidence, self.info) if self.evidence else None

    def additions(self) -> dict[str, Any]:
        metrics = self._metrics()
        added: dict[str, Any] = {"metrics": as_json(metrics), "notes": list(self._notes())}
        if self.standing:
            added["calibration"] = builtins(self.standing)
        if self.evidence and self.evidence.confusion and "pass_rate" in self.known:
            added[self.info.agreement_name("confusion")] = self.evidence.confusion
        if self.info.traits.judges and not self._has_agreement(self.known | metrics):
            added["uncalibrated"] = True
        return added

    def gates(self) -> Iterator[GateResult]:
        """What keeps a judge's verdicts from showing that the gate holds."""
        if not (self.info.gate and self.manifest.targets[self.target].gated):
            return
        for requirement, reason in self._objections(self.info.gate):
            yield GateResult(
                target=self.target,
                check=self.info.name,
                kind="sound_judge",
                requirement=requirement,
                status="undecided",
                reason=reason,
            )

    def _metrics(self) -> Metrics:
        metrics: Metrics = {}
        if self.evidence:
            metrics = {self.info.agreement_name(name): one for name, one in self.evidence.agreement.items()}
            metrics[CORRECTED.name] = self.evidence.corrected
        elif self.why_no_file:
            requirements = self.info.gate.requirements if self.info.gate else ()
            needed = [need.metric for need in requirements if need.role == "agreement"]
            metrics = dict.fromkeys([*needed, CORRECTED.name], Estimate.undefined(self.why_no_file))
        if "pass_rate" not in self.known:
            metrics.pop(CORRECTED.name, None)
        return metrics

    def _has_agreement(self, metrics: Mapping[str, Estimate]) -> bool:
        kappa, ranking = (metrics.get(self.info.agreement_name(name)) for name in ("kappa", "roc_auc"))
        agreement = kappa or ranking
        return agreement is not None and agreement.low is not None and not (self.standing and self.standing.doubt)

    def _notes(self) -> Iterator[str]:
        if self.evidence:
            yield from self.evidence.notes
        if self.why_no_file:
            yield f"No calibration is applied: {self.why_no_file}."
        if self.standing and self.standing.conclusion and self.info.traits.judges and self.standing.fit != "fit":
            yield self.standing.conclusion
        if self._flips > MANY_FLIPS:
            yield f"{self._flips:.0%} of the judge's verdicts changed with the order, and count as ties."

    @property
    def _flips(self) -> float:
        bias = self.known.get("position_bias")
        return (bias and bias.value) or 0.0

    def _objections(self, gate: Gate) -> Iterator[tuple[str, str]]:
        is_unfit = self.info.traits.judges and self.standing and self.standing.fit == "unfit"
        if is_unfit and _takes_verdicts_on_trust(gate):
            advice = f"improve it, or gate on `{CORRECTED.name}` or on the `kappa` that you accept"
            yield FIT_JUDGE, f"the judge agrees too little with people for its verdicts to decide; {advice}"
        allows_flips = any(need.metric == "position_bias" for need in gate.requirements)
        if self._flips > MANY_FLIPS and not allows_flips and self._rests_on_flips(gate):
            reason = f"{self._flips:.0%} of the verdicts changed with the order, and could hide losses"
            yield f"position_bias ≤ {MANY_FLIPS}", f"{reason}; to accept that, give the gate a `position_bias`"

    def _rests_on_flips(self, gate: Gate) -> bool:
        """Whether the gate could miss if the verdicts that count as ties, having flipped, were all decided."""
        ties_pass = would_pass(self.info, 0.5)
        if gate.every_case and ties_pass:
            return True
        for need in gate.requirements:
            if (estimate := self.known.get(need.metric)) is None or (value := estimate.value) is None:
                continue
            if need.metric in ("win_rate", "mean") and not need.admits(
                value - self._flips / 2, value + self._flips / 2
            ):
                return True
            if need.metric.startswith("pass") and ties_pass and not need.admits(value - self._flips, value):
                return True
        return False


def _standing(evidence: Evidence, info: CheckInfo) -> Standing:
    fit: figures.Fit | None = None
    conclusion = None
    if kappa := evidence.agreement.get("kappa"):
        fit, conclusion, _ = figures.fitness(kappa, evidence.labels, info)
        if evidence.doubt and fit != "unfit":
            fit, conclusion = "too_few", f"Too few labels: {evidence.doubt}."
    return Standing(evidence.source, evidence.labels, fit, conclusion, evidence.complete, evidence.doubt)


def _takes_verdicts_on_trust(gate: Gate) -> bool:
    """Whether it counts the check's own verdicts or scores, and says nothing of how good they must be."""
    if any(need.role == "agreement" for need in gate.requirements):
        return False
    return gate.every_case or any(need.role == "quality" and not need.needs_labels for need in gate.requirements)
