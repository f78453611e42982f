"""Draws the outputs for people to rate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from genevals.analysis.calibration.population import Key, Population, digest
from genevals.stats.correction import allocate, stratify
from genevals.store.labels import Draw, Drawn

ROUND = 25
"""A rater in the terminal gets this many at a time, so that the labels so far steer the rest of the draw."""


class Urn:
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
        # Shuffled anew: in the urn's order, the strata that are drawn most densely would come last.
        keys += sorted(added, key=lambda key: digest(self.id, key))
        outputs = tuple(
            Drawn(*key, self.population.items[key].hash, at := strata[key], sizes[at], wanted[at] / sizes[at])
            for key in keys
        )
        return Draw(id=self.id, check=self.population.info.name, target=self.population.target, outputs=outputs)
