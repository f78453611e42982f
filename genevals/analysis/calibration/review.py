"""Which outputs people are to rate, and what they are shown: all that the check saw, and nothing of what it said."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from genevals.analysis.calibration.population import (
    Key,
    Population,
    digest,
    judge_details,
    outputs_of,
    own_minimum,
    populations,
    rating_scale,
    verdicts,
)
from genevals.checks.records import CheckInfo, CheckResult
from genevals.model.values import as_text
from genevals.stats.correction import allocate, stratify
from genevals.store.folder import RunFolder
from genevals.store.labels import DEFAULT_SIZE, Draw, Drawn, LabelStore
from genevals.store.records import Result

ROUND = 25
"""A rater in the terminal gets this many at a time, so that the labels so far steer the rest of the draw."""


class Sampler:
    """The outputs in their strata and in a random order, which depends only on the outputs and the seed."""

    def __init__(self, population: Population, seed: int = 0) -> None:
        items = population.items.values()
        strata = stratify([item.passed for item in items], [item.score or 0 for item in items])
        self.population, self.strata = population, dict(zip(population.items, strata, strict=True))
        self.id = f"{population.digest}-{digest(strata, seed)[:8]}"
        self.order = sorted(self.strata, key=lambda key: digest(population.digest, seed, key))

    def draw(self, n: int, earlier: Draw | None = None, verdicts: Mapping[Key, bool] = {}) -> Draw:
        """A sample of `n` that begins with the earlier one. `verdicts` are people's, on what is already rated."""
        keys = [(drawn.case, drawn.repeat) for drawn in earlier.outputs] if earlier and earlier.id == self.id else []
        strata, sizes = self.strata, Counter(self.strata.values())
        have = Counter(strata[key] for key in keys)
        wanted = allocate(sizes, have, [(strata[key], verdicts[key]) for key in keys if key in verdicts], n)
        seen: Counter[int] = Counter()
        added = []
        for key in self.order:
            seen[strata[key]] += 1
            if have[strata[key]] < seen[strata[key]] <= wanted[strata[key]]:
                added.append(key)
        # Shuffled anew: in the sampler's order, the strata that are drawn most densely would come last.
        keys += sorted(added, key=lambda key: digest(self.id, key))
        chance = {stratum: wanted[stratum] / size for stratum, size in sizes.items()}
        items, drawn = self.population.items, ((key, strata[key]) for key in keys)
        outputs = tuple(Drawn(*key, items[key].hash, at, sizes[at], chance[at]) for key, at in drawn)
        return Draw(id=self.id, check=self.population.info.name, target=self.population.target, outputs=outputs)


class ToRate(TypedDict):
    """One output as a rater sees it."""

    rubric: str
    material: dict[str, str]
    outputs: list[str]
    """One, or two in a random order."""
    labels: dict[str, str]
    """For each choice, the label to save."""
    row: dict[str, Any]
    """The label's other columns."""


class Review(TypedDict):
    """A sample to rate. It is plain data, for the page and for `draw_sample`."""

    check: str
    target: str
    question: str
    choices: list[str]
    """The answers that a rater may give. Each has a first letter of its own, which is its key."""
    items: list[ToRate]


def samples_to_rate(run: RunFolder, n: int = DEFAULT_SIZE) -> list[Review]:
    """For each judged check and target, its recorded draw, or else a draw of `n`. Nothing is written."""
    recorded, checks = LabelStore(run.path).draws(), run.manifest.checks
    wanted = {name for name, info in checks.items() if info.traits.judges and not info.traits.varies_input}
    if run.manifest.state != "finished" or not (wanted or recorded):
        return []
    found = populations(run, wanted)
    fresh = [Sampler(found[key]).draw(n) for key in found.keys() - recorded.keys()]
    return reviews(run, [*fresh, *recorded.values()])


def reviews(run: RunFolder, draws: Iterable[Draw]) -> list[Review]:
    checks, targets = list(run.manifest.checks), list(run.manifest.targets)
    draws = sorted(draws, key=lambda draw: (checks.index(draw.check), targets.index(draw.target)))
    rows = {(draw.check, draw.target, one.case, one.repeat): draw.row(one) for draw in draws for one in draw.outputs}
    items = {
        key: _to_rate(run.manifest.checks[check.name], result, check, rows[key])
        for result, check in verdicts(run, {draw.check for draw in draws})
        if (key := (check.name, result.target, result.case, result.repeat)) in rows
    }
    found = []
    for draw in draws:
        question, choices = _asked(run.manifest.checks[draw.check])
        ours = [items[draw.check, draw.target, one.case, one.repeat] for one in draw.outputs]
        found.append(Review(check=draw.check, target=draw.target, question=question, choices=choices, items=ours))
    return found


def _asked(info: CheckInfo) -> tuple[str, list[str]]:
    question, words = "Should this output pass?", ["pass", "fail"]
    scale = rating_scale(info) if own_minimum(info) is not None else None
    if info.traits.rating == "preference":
        question, words = "Which output meets the rubric better?", ["a", "b", "tie"]
    elif info.traits.rating == "rubric" and scale and set(scale) <= set(range(10)):
        question, words = "Which score does the output earn?", [*map(str, range(int(scale[0]), int(scale[1]) + 1))]
    elif info.traits.rating == "rubric" and not scale:
        question = "Does it meet the rubric?"
        if info.negated:
            question = "It passes if it does NOT meet the rubric. Does it pass?"
    return question, words


def _to_rate(info: CheckInfo, result: Result, check: CheckResult, row: dict[str, Any]) -> ToRate:
    details, outputs = judge_details(check), outputs_of(result, check)
    labels = {choice: choice for choice in _asked(info)[1]}
    if info.traits.rating == "preference":
        is_swapped = int(digest(row), 16) % 2
        outputs = outputs[::-1] if is_swapped else outputs
        labels |= {"a": "loss", "b": "win"} if is_swapped else {"a": "win", "b": "loss"}
    elif "pass" not in labels:
        row = row | {"min": own_minimum(info)}
    rubric = details.get("rubric") or f"Is this a good output, in the respect that `{info.name}` stands for?"
    material = details.get("material", _inputs(info, result))
    return ToRate(rubric=rubric, material=material, outputs=outputs, labels=labels, row=row)


def _inputs(info: CheckInfo, result: Result) -> dict[str, str]:
    """The prompt and the case's texts, but for numbers and for the fields that may hold a verdict."""
    verdict_fields = as_text([info.options.get(name or "", "") for name in ("gold", info.traits.recorded_option)])
    prompt = as_text(result.prompt)
    fields = {
        name: value
        for name, value in result.vars.items()
        if isinstance(value, str) and len(value.split()) > 1 and name not in verdict_fields and value not in prompt
    }
    return {"input": prompt, **fields} if prompt else fields
