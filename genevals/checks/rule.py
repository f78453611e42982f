"""A check as a suite uses it: with the options that every check has."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

from msgspec.structs import replace as changed
from pydantic import AfterValidator, BeforeValidator, Field

from genevals.checks.base import Check, Context, Traits
from genevals.checks.conditions import Condition
from genevals.checks.gold import Gold, passes
from genevals.checks.records import CheckResult
from genevals.errors import InstrumentError, Place
from genevals.options import Filled, Number, Options, Truth
from genevals.parsing import option_names
from genevals.templates import Scope
from genevals.text.extract import extractor
from genevals.values import as_text, excerpt
from genevals.verdict import Verdict

EVERY_TARGET = "*"
SCORE_ONLY = "score_only"
"""The code of a bare score from a check that may also give verdicts. Without a bound it says nothing of passing."""


def _extract(spec: str) -> str:
    extractor(spec)
    return spec


class Common(Options):
    """The options of every check."""

    fixed: ClassVar = frozenset({"name", "extract", "negated", "sampling", "calibration", "trust_calibration"})
    verbatim: ClassVar = frozenset({"when", "gold", "gate"})

    name: Filled | None = Field(None, description="Its name in tables and results. The default is its kind.")
    extract: Annotated[Filled, AfterValidator(_extract)] | None = Field(
        None, description="The part to check: `json`, `json:JMESPATH`, `code` or `regex:PATTERN`. Nothing there fails."
    )
    negated: Truth = Field(False, alias="not", description="Swaps pass and fail, but never an error.")
    when: Annotated[Any, BeforeValidator(Condition)] = Field(None, description="Skips the case unless this is true.")
    min: Number | None = Field(None, description="The lowest score that passes.")
    max: Number | None = Field(None, description="The highest score that passes.")
    gold: Any = Field(None, description="The right verdict, `{ratings, combine, min}`, or either for each target.")
    gate: Any = Field(True, description="What the run must reach; `false` only measures. Default: every case passes.")
    calibration: Filled | None = Field(None, description="A file written by `genevals calibrate`.")
    trust_calibration: Truth = Field(False, description="Assumes that the `calibration` holds for other outputs too.")
    sampling: Literal["random"] | None = Field(None, description="`random` if the cases with `gold` are a random draw.")

    def applies(self, scope: Scope) -> bool:
        return self.when is None or self.when.holds(scope)


COMMON_KEYS = option_names(Common)


@dataclass(frozen=True)
class Rule:
    name: str
    kind: str
    check: Check
    common: Common
    traits: Traits
    gold: Mapping[str, Gold]
    """By target, or under EVERY_TARGET."""
    extract: Callable[[str], str | None] | None
    written: Mapping[str, Any]
    """Its options as the suite has them."""
    place: Place
    signature: str

    @property
    def judged(self) -> bool:
        """Whether a case can fail, rather than only be scored."""
        bounds = (self.common.min, self.common.max, self.traits.default_min)
        return self.traits.scored != "always" or any(bound is not None for bound in bounds)

    def field_names(self) -> set[str]:
        parts = [self.check, self.common, *self.gold.values()]
        when = self.common.when.required_names if self.common.when else set()
        return {name for part in parts for name in part.field_names()} | when

    def settled(self, scopes: Callable[[], Iterator[Scope]]) -> Rule:
        """This rule once its check has seen the cases. Raises ValueError."""

        def applicable() -> Iterator[Scope]:
            for scope in scopes():
                with suppress(InstrumentError):
                    if self.common.applies(scope):
                        yield scope

        check = self.check.settled(applicable)
        return self if check is self.check else replace(self, check=check, traits=check.traits())

    async def apply(self, context: Context) -> CheckResult:
        verdict = await self.verdict(context, context.output.text)
        if not self.gold or not (gold := self.gold.get(context.target) or self.gold.get(EVERY_TARGET)):
            return record(self.name, verdict)
        try:
            ratings = gold.read(context.scope)
        except InstrumentError as error:
            return record(self.name, Verdict.raised(error))
        if not ratings:
            return record(self.name, verdict)
        return changed(
            record(self.name, verdict),
            gold=passes(list(ratings.values()), gold.combine, gold.min),
            ratings=None if gold.min is None and len(ratings) == 1 else ratings,
        )

    async def verdict(self, context: Context, text: str) -> Verdict:
        """Never raises, but to stop the whole run."""
        try:
            if not self.common.applies(context.scope):
                return Verdict.skipped("`when` is false")
            check = self.check.bind(context.scope)
            if self.common.negated:
                check.require_clear_negation()
            part = self.extract(text) if self.extract else text
            if part is None and not (self.traits.classifies or self.traits.measures):
                return self._nothing_extracted(Verdict("fail"), text)
            if check.pace == "quick":
                outcome = check.check(part or "", context)
            else:
                outcome = await context.models.compute(check, part or "", context)
            verdict = outcome if isinstance(outcome, Verdict) else await outcome
            if verdict.status in ("error", "skip"):
                return verdict
            if part is None:
                return self._nothing_extracted(verdict, text)
            if verdict.score is not None:
                verdict = self._bounded(verdict, verdict.score, self.common.bind(context.scope))
            return self._negated(verdict, part) if self.common.negated and verdict.status != "error" else verdict
        except BaseException as error:
            return Verdict.caught(error)

    def _nothing_extracted(self, on_nothing: Verdict, text: str) -> Verdict:
        """A failure that keeps the counts of an empty answer and the worst score, lest it flatter a total."""
        scale = self.traits.scale if self.traits.scored == "always" else None
        return Verdict.failed(
            f"found nothing for `extract: {self.common.extract}` in {excerpt(text)}",
            "nothing_extracted",
            score=scale and scale[0 if self.higher_passes else 1],
            counts=on_nothing.counts,
            classes=on_nothing.classes and (on_nothing.classes[0], None),
        )

    @property
    def higher_passes(self) -> bool:
        lowest, highest, gate = self.common.min, self.common.max, self.common.gate
        if lowest is None and highest is None and isinstance(gate, Mapping) and isinstance(gate.get("mean"), Mapping):
            return "min" in gate["mean"]
        return (lowest is None and highest is not None) == self.common.negated

    @property
    def _only_measures(self) -> bool:
        gate = self.common.gate
        if isinstance(gate, Mapping):
            return "mean" in gate and not any("pass" in metric for metric in gate)
        return as_text(gate).casefold() == "false" and not self.common.negated

    def _bounded(self, verdict: Verdict, score: float, common: Common) -> Verdict:
        if not math.isfinite(score):
            return Verdict.error(f"the score is {score}", "bad_score")
        if verdict.status == "fail":
            return verdict
        lowest, highest = common.min, common.max
        if (lowest is None) != (self.common.min is None) or (highest is None) != (self.common.max is None):
            return Verdict.error("this case's `min` or `max` is null", "bad_option")
        if lowest is None and highest is None:
            lowest = self.traits.default_min
            if verdict.code == SCORE_ONLY and not self._only_measures:
                return Verdict.error(f"got the score {score:g}, and the check has no `min` or `max`", "no_bound")
        elif verdict.code == SCORE_ONLY:
            verdict = changed(verdict, code=None)
        # A score that is right on the bound must not miss it by a rounding error.
        if lowest is not None and score < lowest and not math.isclose(score, lowest, rel_tol=1e-12):
            missed = f"below the minimum of {lowest:g}"
        elif highest is not None and score > highest and not math.isclose(score, highest, rel_tol=1e-12):
            missed = f"above the maximum of {highest:g}"
        else:
            return verdict if verdict.reason is None or self.traits.judges else changed(verdict, reason=None)
        amount = f"{score:.6g} {self.traits.unit} is" if self.traits.unit else f"the score {score:.4g} is"
        reason = f"{amount} {missed}" + (f": {verdict.reason}" if verdict.reason else "")
        if verdict.reason and common.min is None and lowest == 1:  # All had to be right, so the reason says it all.
            reason = verdict.reason
        return changed(verdict, status="fail", reason=reason, code=verdict.code or "out_of_bounds")

    def _negated(self, verdict: Verdict, text: str) -> Verdict:
        if verdict.status == "fail":
            return changed(verdict, status="pass", reason=None, code=None)
        main = next((value for key, value in self.written.items() if key not in COMMON_KEYS), None)
        what = f"{self.kind}: {excerpt(main, 40)}" if main is not None else self.kind
        return changed(verdict, status="fail", reason=f"expected `{what}` not to hold for {excerpt(text)}", code="not")


def record(name: str, verdict: Verdict) -> CheckResult:
    return CheckResult(
        name,
        verdict.status,
        verdict.score,
        verdict.reason,
        verdict.details,
        verdict.code,
        verdict.counts,
        verdict.classes,
    )
