"""The outputs that one check scored for one target, as far as labels and draws need to know them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from genevals.checks.records import CheckInfo, CheckResult
from genevals.model.conversation import readable
from genevals.store.folder import RunFolder
from genevals.store.records import Result

Key = tuple[str, int]
"""A case's id and the repeat."""
PREFERENCES = {"win": 1.0, "tie": 0.5, "loss": 0.0}


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


class Item(Struct, frozen=True):
    """One output, and the check's verdict on it."""

    key: Key
    hash: str
    """Of all that a rater is shown as the output: with its tool calls, and with the output that it is compared to."""
    unit: str
    passed: bool
    score: float | None
    length: int
    """In characters; in a comparison, how many more than the other output has."""
    gold: bool | None
    ratings: dict[str, float] | None
    votes: list[tuple[str | None, float, float | None]]
    """Each judge's name, value and cost."""
    occasion: str = ""
    """A hash of what the output answers: the prompt, the case's fields, the sources and the earlier replies."""
    last_hash: str = ""
    """The hash of a conversation's last reply alone, to which labels of format 1 are bound."""


@dataclass
class Population:
    """The outputs that one check scored for one target."""

    info: CheckInfo
    target: str
    items: dict[Key, Item] = field(default_factory=dict)
    """Those that passed or failed, in the suite's order."""
    errors: dict[Key, str] = field(default_factory=dict)
    """The hashes of the outputs on which the check gave an error."""

    @cached_property
    def digest(self) -> str:
        """The same in every run of the same outputs, whatever the judge made of them."""
        hashes = {key: item.hash for key, item in self.items.items()} | self.errors
        return digest(sorted(hashes.items()))

    @cached_property
    def identity(self) -> str:
        """The same only where the check scored the same outputs, as answers to the same cases and prompts."""
        return digest(sorted((key, item.hash, item.occasion) for key, item in self.items.items()))

    @property
    def independence(self) -> float:
        return len({item.unit for item in self.items.values()}) / len(self.items)


def populations(run: RunFolder, checks: Collection[str]) -> dict[tuple[str, str], Population]:
    """By check and target, for the targets to which each check gave a verdict."""
    manifest, targets = run.manifest, run.manifest.targets
    found = {(name, target): Population(manifest.checks[name], target) for name, target in product(checks, targets)}
    places: dict[str, int] = {}
    for result, check in verdicts(run, checks):
        population, key = found[check.name, result.target], (result.case, result.repeat)
        places[result.case] = result.index
        if manifest.format == 1:  # Its labels and draws are bound to the last reply alone.
            result = replace(result, messages=None)
        if check.status == "error":
            population.errors[key] = _hash(result, check)
        elif check.status != "skip":
            population.items[key] = _item(result, check)
    for population in found.values():
        population.items = dict(sorted(population.items.items(), key=lambda entry: (places[entry[0][0]], entry[0][1])))
    return {key: population for key, population in found.items() if population.items}


def verdicts(run: RunFolder, checks: Collection[str]) -> Iterator[tuple[Result, CheckResult]]:
    return ((result, check) for result in run.results() for check in result.checks if check.name in checks)


def judge_details(check: CheckResult) -> dict[str, Any]:
    """The details of a check that holds the output to a rubric; any other check's may be of any form."""
    details = check.details or {}
    return details if {"rubric", "material"} <= details.keys() and details.keys() & {"votes", "reply"} else {}


def outputs_of(result: Result, check: CheckResult) -> list[str]:
    """The output as a rater reads it, and the one that it is compared with."""
    output, against = readable(result.transcript.exchange), judge_details(check).get("against")
    return [output] if against is None else [output, against]


def _hash(result: Result, check: CheckResult) -> str:
    outputs = outputs_of(result, check)
    return digest(*outputs) if outputs[1:] or result.tool_calls or result.messages else result.output_hash


def _item(result: Result, check: CheckResult) -> Item:
    output, *others = outputs_of(result, check)
    return Item(
        (result.case, result.repeat),
        _hash(result, check),
        f"cluster {result.cluster}" if result.cluster else f"case {result.case}",
        check.status == "pass",
        check.score,
        len(output) - sum(map(len, others)),
        check.gold,
        check.ratings,
        [(vote["judge"], vote["value"], vote["cost"]) for vote in judge_details(check).get("votes", ())],
        digest(json.dumps([result.prompt, result.vars, result.sources, result.messages or ()], sort_keys=True)),
        _hash(replace(result, messages=None), check) if result.messages else "",
    )


def would_pass(info: CheckInfo, score: float) -> bool:
    """The check's verdict on a score."""
    is_within = (info.min is None or score >= info.min) and (info.max is None or score <= info.max)
    return is_within != info.negated


def rating_scale(info: CheckInfo) -> tuple[float, float] | None:
    """The check's scale, if people can rate on it too."""
    return None if info.traits.scale == (0, 1) else info.traits.scale


def own_minimum(info: CheckInfo) -> float | None:
    """The check's `min`, if that alone decides."""
    return None if info.negated or info.max is not None else info.min
