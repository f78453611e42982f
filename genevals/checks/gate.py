"""What a run must reach on one check, and which metrics a check has to offer."""

from __future__ import annotations

import re
from collections.abc import Mapping
from math import isclose
from typing import Any, Literal, Self

from msgspec import Struct
from pydantic import Field, model_validator

from genevals.checks.base import Traits
from genevals.config.options import Number, Options, Truth
from genevals.config.parser import Parser
from genevals.model.errors import Place, suggest
from genevals.model.values import as_text

Role = Literal["quality", "agreement", "errors"]
"""What a metric speaks of: the target, the check's agreement with people, or the instruments."""

CLASS_METRICS = (
    *("accuracy", "baseline_accuracy", "precision", "recall", "f1"),
    *("macro_f1", "micro_f1", "weighted_f1", "kappa", "mcc"),
)
POSITIVE_METRICS = ("false_positive_rate", "specificity")
RANK_METRICS = ("roc_auc", "average_precision")
CORRECTED = "corrected_pass_rate"
SAMPLED = re.compile(r"pass([@^])([1-9]\d{0,5})")


class Requirement(Struct, frozen=True, omit_defaults=True):
    metric: str
    role: Role
    min: float | None = None
    max: float | None = None
    confident: bool = False

    @property
    def needs_labels(self) -> bool:
        return self.role == "agreement" or self.metric == CORRECTED

    def __str__(self) -> str:
        bounds = [f"{sign} {bound:g}" for sign, bound in (("≥", self.min), ("≤", self.max)) if bound is not None]
        return f"{self.metric} {' and '.join(bounds)}{' with 95% confidence' * self.confident}"

    def admits(self, low: float, high: float) -> bool:
        """Whether all from `low` to `high` is within the bounds. A rounding error misses no bound."""
        return self._reaches_min(low) and self._keeps_to_max(high)

    def rules_out(self, low: float, high: float) -> bool:
        """Whether nothing from `low` to `high` is within the bounds."""
        return not (self._reaches_min(high) and self._keeps_to_max(low))

    def _reaches_min(self, value: float) -> bool:
        return self.min is None or value >= self.min or isclose(value, self.min)

    def _keeps_to_max(self, value: float) -> bool:
        return self.max is None or value <= self.max or isclose(value, self.max)


class Gate(Struct, frozen=True, omit_defaults=True):
    every_case: bool = False
    """Every case must pass."""
    requirements: tuple[Requirement, ...] = ()


class Bounds(Options):
    """The range in which a metric must lie."""

    min: Number | None = None
    max: Number | None = None
    confident: Truth = Field(False, description="Hold the whole 95% interval to the bounds, not just the value.")

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a gate needs `min` or `max`")
        return self


def agreement_name(metric: str, traits: Traits) -> str:
    """Agreement with people takes the plain name, unless the check has a metric of that name itself."""
    return f"gold_{metric}" if traits.classifies or metric in traits.measures else metric


def offered_metrics(traits: Traits, judged: bool, labelled: bool) -> dict[str, Role]:
    """`judged`: cases can pass or fail, rather than only be scored. `labelled`: people's verdicts are at hand."""
    scored = traits.scored != "never"
    quality = [*["pass_rate"] * judged, *["mean"] * (scored and not traits.classifies), *traits.measures]
    if traits.classifies:
        quality += CLASS_METRICS
        if traits.positive is not None:
            quality += [*POSITIVE_METRICS, *RANK_METRICS * scored]
    agreement: list[str] = []
    if labelled:
        quality += [CORRECTED] * judged
        agreement += [*(CLASS_METRICS + POSITIVE_METRICS) * judged, *RANK_METRICS * scored]
    return {
        **dict.fromkeys(quality, "quality"),
        **{agreement_name(metric, traits): "agreement" for metric in agreement},
        "error_rate": "errors",
    }


def parse_gate(node: Any, offered: Mapping[str, Role], traits: Traits, place: Place, parser: Parser) -> Gate | None:
    """None for `gate: false`. `offered` comes from `offered_metrics`."""
    if not isinstance(node, Mapping) and as_text(node).casefold() in ("true", "false"):
        return Gate(every_case=True) if as_text(node).casefold() == "true" else None
    requirements = []
    if not node or not isinstance(node, Mapping):
        parser.complain("`gate` needs `false`, or metrics such as `{pass_rate: 0.9}`", place)
        return None
    for metric, value, where in parser.named(node, "gate", place):
        role = offered.get("pass_rate" if SAMPLED.fullmatch(metric) else metric)
        if role is None:
            parser.complain(f"this check has no metric `{metric}`{_why_not(metric, offered, traits)}", where)
        elif not isinstance(value, Mapping) and _wants_explicit_bound(metric, traits):
            parser.complain(f"a number alone is a minimum; write `{metric}: {{max: {as_text(value)}}}`", where)
        elif bounds := parser.options(Bounds, value if isinstance(value, Mapping) else {"min": value}, where):
            highest = max(bounds.min or 0, bounds.max or 0)
            if highest > 1 and (metric != "mean" or traits.scale == (0, 1)):
                parser.complain(f"`{metric}` runs up to 1: write {highest / 100:g} for {highest:g}%", where)
            requirements.append(Requirement(metric, role, bounds.min, bounds.max, bounds.confident))
    if len(requirements) < len(node):
        return None
    return Gate(all(requirement.role != "quality" for requirement in requirements), tuple(requirements))


def _wants_explicit_bound(metric: str, traits: Traits) -> bool:
    measure = traits.measures.get(metric)
    return (
        metric.removeprefix("gold_") in ("error_rate", "false_positive_rate")
        or (measure is not None and measure.lower_is_better)
        or (metric == "mean" and traits.unit is not None)
    )


def _why_not(metric: str, offered: Mapping[str, Role], traits: Traits) -> str:
    if "pass_rate" not in offered and metric.startswith("pass"):
        return ": give it a `min` or `max`, so that cases can fail"
    if metric in (*CLASS_METRICS, *POSITIVE_METRICS, *RANK_METRICS, CORRECTED):
        if traits.classifies and metric != CORRECTED:
            return ": it needs `positive`, and a curve needs `score`"
        if "agreement" not in offered.values():
            return ": it needs `gold` or a `calibration`"
    return suggest(metric, offered)
