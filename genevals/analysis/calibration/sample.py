"""The labelled outputs of one check and target, and whether they are a random sample of all."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from genevals.analysis.calibration.population import Item, Key, Population, own_minimum, would_pass
from genevals.analysis.calibration.reading import PREFERENCES
from genevals.analysis.columns import Numbering
from genevals.checks.gold import Combine, passes
from genevals.checks.records import CheckInfo
from genevals.stats.correction import Design
from genevals.store.labels import Draw, Label

ENOUGH_ALONE = 30
"""So many labels of the best kind are used alone, even if there are more that were picked or are of another run."""

Membership = dict[Key, tuple[int, int]]
"""For each output of a random sample, its stratum and how many outputs that has."""


class Vote(NamedTuple):
    value: float
    min: float | None = None
    """The lowest value that passes; None for a verdict."""

    @property
    def passed(self) -> bool:
        return passes([self.value], "mean", self.min)


class Rated(NamedTuple):
    target: str
    item: Item
    votes: dict[str, Vote]
    passed: bool
    """By the raters together."""
    notes: list[str]
    weight: float = 1.0
    """The inverse of its chance of being labelled."""


@dataclass(frozen=True)
class Sample:
    rated: list[Rated]
    """What agreement is measured on."""
    design: Design | None = None
    """None if no labels are known to be random."""
    sampling: str = "unknown"
    """Of `rated`: `all`, `random`, `drawn` or `unknown`."""
    left_out: int = 0
    """How many labelled outputs are outside the random sample."""

    @property
    def units(self) -> list[int]:
        return units_of(self.rated)

    @property
    def weights(self) -> list[float] | None:
        weights = [one.weight for one in self.rated]
        return weights if len(set(weights)) > 1 else None

    def notes(self) -> Iterator[str]:
        if self.weights:
            count = len(self.rated)
            yield f"The {count:,} labels were drawn unevenly, so each is weighted by the outputs it stands for."
        if self.left_out:
            yield f"{self.left_out:,} labelled outputs are outside the random sample, and are left out."


def units_of(rated: Iterable[Rated]) -> list[int]:
    numbers: Numbering[str] = Numbering()
    return [numbers[one.item.unit] for one in rated]


def sample_of(population: Population, labels: Iterable[Label], draw: Draw | None = None) -> Sample:
    """`labels` may be all of the run's: only those that are bound to these outputs count."""
    by_key: dict[Key, list[Label]] = defaultdict(list)
    for label in labels:
        item = population.items.get((label.case, label.repeat))
        if item and (label.check, label.target, label.output_hash) == (
            population.info.name,
            population.target,
            item.hash,
        ):
            by_key[item.key].append(label)
    rated = {
        key: _rated(population, item, by_key.get(key, ()))
        for key, item in population.items.items()
        if key in by_key or item.gold is not None
    }
    candidates = _random_samples(population, rated, by_key, draw)
    sampling, members = max(candidates, key=lambda candidate: len(candidate[1]), default=("unknown", {}))
    if not members:
        return Sample(list(rated.values()))
    chosen = [one for key, one in rated.items() if key in members]
    design = _design(population, chosen, members)
    if len(chosen) < min(ENOUGH_ALONE, len(rated) - len(chosen)):
        return Sample(list(rated.values()), design)
    if sampling == "drawn":
        labelled = Counter(members.values())
        weights = {stratum: stratum[1] / count for stratum, count in labelled.items()}
        chosen = [one._replace(weight=weights[members[one.item.key]]) for one in chosen]
    return Sample(chosen, design, sampling, len(rated) - len(chosen))


def _random_samples(
    population: Population, rated: Mapping[Key, Rated], labels: Mapping[Key, list[Label]], draw: Draw | None
) -> list[tuple[str, Membership]]:
    sizes = Counter(item.passed for item in population.items.values())
    by_verdict = {key: (int(one.item.passed), sizes[one.item.passed]) for key, one in rated.items()}
    if len(rated) == len(population.items):
        return [("all", by_verdict)]
    draws: dict[str, Membership] = defaultdict(dict)
    for key, given in labels.items():
        for label in given:
            # A draw from other outputs says nothing of these, even where some are the same.
            if label.draw and label.draw.partition("-")[0] == population.digest:
                draws[label.draw][key] = (label.stratum or 0, label.stratum_size or 1)
    # Labels from elsewhere count for a draw only if they complete it: which ones are missing may be no accident.
    if draw and all((one.case, one.repeat) in rated for one in draw.outputs):
        draws[draw.id] |= {(one.case, one.repeat): (one.stratum, one.stratum_size) for one in draw.outputs}
    found = [("drawn", members) for members in draws.values()]
    if population.info.sampling == "random":
        undrawn = {key for key, given in labels.items() if not all(label.draw for label in given)}
        undrawn.update(key for key, one in rated.items() if one.item.gold is not None)
        found.append(("random", {key: by_verdict[key] for key in undrawn}))
    return found


def _design(population: Population, chosen: Sequence[Rated], members: Membership) -> Design:
    strata = sorted(set(members.values()))
    sizes = [size for _, size in strata]
    if (unlabelled := len(population.items) - sum(sizes)) > 0:
        sizes.append(unlabelled)
    return Design.of(
        sizes,
        [strata.index(members[one.item.key]) for one in chosen],
        [not one.passed for one in chosen],
        [not one.item.passed for one in chosen],
        units_of(chosen),
        population.independence,
    )


def _rated(population: Population, item: Item, labels: Sequence[Label]) -> Rated:
    info = population.info
    votes = {rater: Vote(rating, info.gold_min) for rater, rating in (item.ratings or {}).items()}
    if item.gold is not None and not votes:
        votes["gold"] = Vote(item.gold)
    votes |= {label.rater: vote_of(label, info) for label in labels}
    combine: Combine = "median" if info.kind == "pairwise" else info.gold_combine
    if item.gold is not None and not labels:
        passed = item.gold
    elif len(bars := {vote.min for vote in votes.values()}) == 1:
        passed = passes([vote.value for vote in votes.values()], combine, bars.pop())
    else:
        passed = passes([vote.passed for vote in votes.values()], combine, None)
    return Rated(population.target, item, votes, passed, [label.note for label in labels if label.note])


def vote_of(label: Label, info: CheckInfo) -> Vote:
    if not isinstance(label.label, str):
        return Vote(label.label, label.min)
    if (preference := PREFERENCES.get(label.label)) is None:
        return Vote(label.label == "pass")
    lowest = own_minimum(info)
    return Vote(would_pass(info, preference)) if lowest is None else Vote(preference, lowest)
