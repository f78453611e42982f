"""What a person is shown to rate an output: all that the check saw, and nothing of what it said."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypedDict

from genevals.analysis.calibration.drawing import Urn
from genevals.analysis.calibration.population import (
    digest,
    judge_details,
    outputs_of,
    own_minimum,
    populations,
    verdicts,
)
from genevals.analysis.calibration.reading import rating_scale
from genevals.checks.records import CheckInfo, CheckResult
from genevals.model.values import as_text
from genevals.store import Result, RunFolder
from genevals.store.labels import DEFAULT_SIZE, Draw, LabelStore


class Choice(TypedDict):
    label: str
    key: str
    text: str


class ToRate(TypedDict):
    rubric: str
    material: dict[str, str]
    outputs: list[str]
    """One, or two in a random order."""
    labels: dict[str, str]
    """For each choice, the label to save."""
    row: dict[str, Any]
    """The label's other columns."""


class Review(TypedDict):
    check: str
    target: str
    question: str
    choices: list[Choice]
    items: list[ToRate]


def samples_to_rate(run: RunFolder, n: int = DEFAULT_SIZE) -> list[Review]:
    """For each judged check and target, its recorded draw, or else a draw of `n`. Nothing is written."""
    recorded, checks = LabelStore(run.path).draws(), run.manifest.checks
    wanted = {name for name, info in checks.items() if info.traits.judges and info.kind != "relation"}
    if run.manifest.state != "finished" or not (wanted or recorded):
        return []
    found = populations(run, wanted)
    return reviews(run, ({key: Urn(found[key]).draw(n) for key in found.keys() - recorded.keys()} | recorded).values())


def reviews(run: RunFolder, draws: Iterable[Draw]) -> list[Review]:
    checks, targets = list(run.manifest.checks), list(run.manifest.targets)
    draws = sorted(draws, key=lambda draw: (checks.index(draw.check), targets.index(draw.target)))
    rows = {(draw.check, draw.target, one.case, one.repeat): draw.row(one) for draw in draws for one in draw.outputs}
    items = {
        key: _to_rate(run.manifest.checks[check.name], result, check, rows[key])
        for result, check in verdicts(run, {draw.check for draw in draws})
        if (key := (check.name, result.target, result.case, result.repeat)) in rows
    }
    return [
        Review(
            check=draw.check,
            target=draw.target,
            question=_asked(run.manifest.checks[draw.check])[0],
            choices=_asked(run.manifest.checks[draw.check])[1],
            items=[items[draw.check, draw.target, one.case, one.repeat] for one in draw.outputs],
        )
        for draw in draws
    ]


def _asked(info: CheckInfo) -> tuple[str, list[Choice]]:
    question, words = "Should this output pass?", ["pass", "fail"]
    scale = rating_scale(info) if own_minimum(info) is not None else None
    if info.kind == "pairwise":
        question, words = "Which output meets the rubric better?", ["a", "b", "tie"]
    elif info.kind == "judge" and scale and set(scale) <= set(range(10)):
        question, words = "Which score does the output earn?", [*map(str, range(int(scale[0]), int(scale[1]) + 1))]
    elif info.kind == "judge" and not scale:
        question = (
            "It passes if it does NOT meet the rubric. Does it pass?" if info.negated else "Does it meet the rubric?"
        )
    return question, [Choice(label=word, key=word[0], text=word) for word in words]


def _to_rate(info: CheckInfo, result: Result, check: CheckResult, row: dict[str, Any]) -> ToRate:
    details, outputs = judge_details(check), outputs_of(result, check)
    labels = {choice["label"]: choice["label"] for choice in _asked(info)[1]}
    if info.kind == "pairwise":
        is_swapped = int(digest(row), 16) % 2
        outputs = outputs[::-1] if is_swapped else outputs
        labels |= {"a": "loss", "b": "win"} if is_swapped else {"a": "win", "b": "loss"}
    elif "pass" not in labels:
        row = row | {"min": own_minimum(info)}
    rubric = details.get("rubric") or f"Is this a good output, in the respect that `{info.name}` stands for?"
    return ToRate(
        rubric=rubric, material=details.get("material", _inputs(info, result)), outputs=outputs, labels=labels, row=row
    )


def _inputs(info: CheckInfo, result: Result) -> dict[str, str]:
    """The prompt and the case's texts, but for numbers and for the fields that may hold a verdict."""
    verdict_fields = as_text([info.options.get(name) for name in ("gold", "score", "value" * (info.kind == "score"))])
    prompt = as_text(result.prompt)
    fields = {
        name: value
        for name, value in result.vars.items()
        if isinstance(value, str) and len(value.split()) > 1 and name not in verdict_fields and value not in prompt
    }
    return {"input": prompt, **fields} if prompt else fields
