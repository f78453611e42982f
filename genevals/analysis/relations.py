"""What a summary says of relations: the answers before and after, and whether the violations are more than noise."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import truediv
from typing import Any

from genevals import stats
from genevals.analysis.columns import Rows
from genevals.analysis.metrics import VERDICTS, as_json, table_as_json
from genevals.analysis.sections import Study
from genevals.checks.records import CheckResult
from genevals.relations.expectations import canonical
from genevals.stats import ALPHA, Confusion
from genevals.store import Result
from genevals.values import excerpt

MAX_ANSWERS = 12
MAX_ANSWER_LENGTH = 60
"""With more or longer answers than these, a table of them says nothing."""
FEWEST_CASES_FOR_A_CONSTANT = 3
CASES_LISTED = 8
ALPHA_FOR_ONE_CASE = 0.01
NOTHING = "(nothing)"
WITHIN_NOISE = "no more violations than noise"

Pairs = Counter[tuple[str, str]]


def _tallies() -> dict[Any, list[int]]:
    return defaultdict(lambda: [0, 0])


@dataclass
class Chance:
    """Tests that the unchanged input breaks the relation as often as a changed one.

    A trial is one repeat of a case: k variants and another answer to the unchanged input, all held against the same
    original. If m of these k + 1 are off and the change means nothing, the unchanged one is among them with chance
    m / (k + 1). A binomial with the mean chance has the heavier tails (Hoeffding, 1956), so its p-value is safe. With
    one variant it is McNemar's exact test, one-sided.
    """

    trials: int = 0
    noisy: int = 0
    shares: Counter[float] = field(default_factory=Counter)

    def add(self, violations: int, variants: int, noisy: bool) -> None:
        if 0 < violations + noisy <= variants:
            self.trials, self.noisy = self.trials + 1, self.noisy + noisy
            self.shares[(violations + noisy) / (variants + 1)] += 1

    @property
    def p_value(self) -> float:
        if not self.trials:
            return 1.0
        from scipy.special import bdtr

        chance = sum(share * count for share, count in sorted(self.shares.items())) / self.trials
        return float(bdtr(self.noisy, self.trials, chance))


@dataclass
class Seen:
    """What one relation's results on one target add up to."""

    answers: Pairs | None = field(default_factory=Counter)
    """Original against changed; None once they are too many."""
    distinct: set[str] = field(default_factory=set)
    checks: dict[str, Pairs] = field(default_factory=lambda: defaultdict(Counter))
    skips: Counter[str | None] = field(default_factory=Counter)
    violations: dict[int, list[int]] = field(default_factory=_tallies)
    noise: dict[int, list[int]] = field(default_factory=_tallies)
    """Both hold hits and totals by the index of the case."""
    chance: Chance = field(default_factory=Chance)
    at_worst: Chance = field(default_factory=Chance)
    """As if every variant had been a violation."""
    by_variant: dict[tuple[int, str, int], list[int]] = field(default_factory=_tallies)
    """With repeats: the violations and the total by the case's index, its id and the variant's number."""

    @property
    def wavers(self) -> bool:
        """Whether anything came out differently in another repeat."""
        noisy = any(hits for hits, _ in self.noise.values())
        return noisy or any(0 < hits < total for hits, total in self.by_variant.values())

    def steadily_broken(self, repeats: int) -> list[str]:
        """The cases with a variant that failed in every repeat, though the original never varied."""
        broken = (key for key, (hits, _) in sorted(self.by_variant.items()) if hits == repeats)
        return list(dict.fromkeys(case for index, case, _ in broken if self.noise.get(index) == [0, repeats - 1]))

    def add(self, result: Result, verdicts: Sequence[CheckResult], repeated: bool) -> None:
        self.skips.update(verdict.code for verdict in verdicts if verdict.status == "skip")
        scored = [(verdict.status, verdict.details or {}) for verdict in verdicts if verdict.status in VERDICTS]
        for status, details in scored:
            self._add_answers(*(short_answer(details, side) for side in ("original", "changed")))
            for check, (before, after) in details.get("checks", {}).items():
                if after in VERDICTS:
                    self.checks[check][before, after] += 1
            if repeated:
                _count(self.by_variant[result.index, result.case, details["variant"]], status == "fail", 1)
        if not scored:
            return
        violations = sum(status == "fail" for status, _ in scored)
        _count(self.violations[result.index], violations, len(scored))
        if (noisy := scored[0][1].get("noisy")) is not None:
            _count(self.noise[result.index], noisy, 1)
            self.chance.add(violations, len(scored), noisy)
            self.at_worst.add(len(scored), len(scored), noisy)

    def _add_answers(self, before: str, after: str) -> None:
        if len(self.distinct) <= MAX_ANSWERS:
            self.distinct |= {before, after}
        if len(self.distinct) > MAX_ANSWERS or max(len(before), len(after)) > MAX_ANSWER_LENGTH:
            self.answers = None
        if self.answers is not None:
            self.answers[before, after] += 1


def _count(tally: list[int], hits: int, total: int) -> None:
    tally[0] += hits
    tally[1] += total


def short_answer(details: dict[str, Any], side: str) -> str:
    return canonical(details.get(f"{side}short_answer", details[f"{side}_output"]) or "") or NOTHING


def section(study: Study) -> dict[str, Any]:
    manifest = study.manifest
    repeats = manifest.settings.get("repeats", 1)
    names = {name for name, info in manifest.checks.items() if info.kind == "relation"}
    seen: dict[tuple[str, str], Seen] = defaultdict(Seen)
    for result in study.run.results():
        by_name = defaultdict(list)
        for verdict in result.checks:
            if verdict.name in names:
                by_name[verdict.name].append(verdict)
        for name, verdicts in by_name.items():
            seen[result.target, name].add(result, verdicts, repeats > 1)

    # One false alarm fails the whole run, so the tests share its 5%.
    tested = sorted(key for key, each in seen.items() if each.noise)
    adjusted = dict(zip(tested, stats.holm([seen[key].chance.p_value for key in tested]), strict=True))
    targets: dict[str, Any] = defaultdict(lambda: {"checks": {}})
    for (target, name), each in seen.items():
        figures = {**_tables(each), "notes": list(_notes(each, manifest.checks[name].options, repeats))}
        targets[target]["checks"][name] = figures
        if (p_value := adjusted.get((target, name))) is None:
            continue
        figures["metrics"] = _noise_metrics(each, study.observed[target].rows)
        figures["noise_test"] = {
            "p_value": each.chance.p_value,
            "adjusted_p_value": p_value,
            "trials": each.chance.trials,
        }
        if any(hits for hits, _ in each.violations.values()):
            status, reason = _ruling(each, p_value, len(tested), repeats)
            figures["beyond_noise"] = {"requirement": WITHIN_NOISE, "status": status, "reason": reason}
            gate = manifest.checks[name].gate
            if not (gate and gate.every_case and manifest.targets[target].gated):
                figures["notes"].append(f"{reason}.")  # No gate's line will say it.
    return {"targets": dict(targets)}


def _table(pairs: Pairs, labels: Sequence[str] = ()) -> dict[str, Any]:
    before, after = zip(*pairs, strict=True)
    return table_as_json(Confusion.of(before, after, labels, pairs.values()))


def _tables(seen: Seen) -> dict[str, Any]:
    tables: dict[str, Any] = {"confusion": _table(seen.answers)} if seen.answers else {}
    if seen.checks:
        tables["check_confusions"] = {check: _table(seen.checks[check], VERDICTS) for check in sorted(seen.checks)}
    return tables


def _notes(seen: Seen, options: dict[str, Any], repeats: int) -> Iterator[str]:
    changed_field = options["field"]
    causes = {
        "unchanged": f"the transform found nothing to change in `{changed_field}`",
        "unseen": f"the change to `{changed_field}` did not reach the target",
        "unmapped": "`mapping` does not name the original answer",
        "no_variant": "the model's rewrite lost a number, an address, an id or code",
    }
    for code, cause in causes.items():
        if count := seen.skips[code]:
            yield f"{count:,} skipped, as {cause}."
    if len(seen.distinct) == 1 and len(seen.violations) >= FEWEST_CASES_FOR_A_CONSTANT:
        answer = excerpt(next(iter(seen.distinct)))
        scope = f"all {len(seen.violations):,} cases compared and their variants"
        yield f"The target gives one and the same answer, {answer}, to {scope}, so this shows little."
    if repeats == 1 and seen.violations and all(hits == total for hits, total in seen.violations.values()):
        yield "Every variant is a violation. If the target's answers vary by chance, set `repeats` to measure that."
    if seen.wavers and (cases := seen.steadily_broken(repeats)):
        listed = ", ".join(cases[:CASES_LISTED]) + ", …" * (len(cases) > CASES_LISTED)
        yield f"Broken in every repeat, while the original never varied: {listed}."


def _noise_metrics(seen: Seen, rows: Rows) -> dict[str, Any]:
    unit_of, cases = dict(zip(rows.index, rows.unit, strict=True)), sorted(seen.noise)
    units = [unit_of[case] for case in cases]
    hits, totals = zip(*map(seen.noise.__getitem__, cases), strict=True)
    noise, violations = ([truediv(*tallies[case]) for case in cases] for tallies in (seen.noise, seen.violations))
    excess = stats.paired(noise, violations, units, (0, 1)).estimate
    return as_json({"noise_rate": stats.share(hits, totals, units), "excess_violation_rate": excess})


def _ruling(seen: Seen, p_value: float, tests: int, repeats: int) -> tuple[str, str]:
    """What the default gate makes of some violations, and why. `p_value` is adjusted for the number of `tests`."""
    failed, scored = map(sum, zip(*seen.violations.values(), strict=True))
    noisy, compared = map(sum, zip(*seen.noise.values(), strict=True))
    if not seen.wavers:
        return "fail", f"{failed:,} of {scored:,} failed, the same ones in every repeat, and there is no noise"
    found = f"{failed:,} of {scored:,} failed, and the target disagrees with itself in {noisy:,} of {compared:,}"
    chance = f"p = {p_value:.2g}" if p_value >= 0.001 else "p < 0.001"
    if p_value < ALPHA:
        return "fail", f"{found}: more than noise ({chance})"
    # One broken case drowns in the noise of many. A fair coin mimics it most easily: 2 times in 4^repeats.
    by_chance = 2 * 0.25**repeats * len(seen.by_variant) * tests
    if by_chance < ALPHA_FOR_ONE_CASE and (cases := seen.steadily_broken(repeats)):
        return "fail", f"case {cases[0]} failed in all {repeats} repeats, while its original never varied"
    if seen.at_worst.p_value * tests >= ALPHA:
        advice = "add cases or `repeats`, or compare less with `extract`"
        return "undecided", f"{found}: no fault could show through that noise; {advice}"
    return "pass", f"{found}: within noise ({chance})"
