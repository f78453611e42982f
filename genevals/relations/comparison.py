"""Holds two outputs to a relation's expectation."""

from __future__ import annotations

from dataclasses import dataclass, replace

from genevals.checks import Context
from genevals.checks.response import Response
from genevals.checks.rule import NO_ANSWER, Rule
from genevals.config.templates import Template
from genevals.model.values import as_text, excerpt, is_blank
from genevals.model.verdict import Verdict
from genevals.relations.expectations import Expectation
from genevals.text.extract import Extractor
from genevals.text.final_answer import final_number


@dataclass(frozen=True)
class AnswerComparison:
    rule: Rule
    """The expectation. Its `extract` has moved here, as it applies to both outputs."""
    extract: Extractor | None
    compare: Template | None

    def answer(self, context: Context) -> str | None:
        """The part of an output that is compared."""
        response = Response(context.transcript)
        if self.compare:
            text = as_text(self.compare({**context.scope, "response": response}))
        else:
            calls = as_text(response["tool_calls"]) if response["tool_calls"] else ""
            text = "\n".join(filter(None, (context.output.text, calls)))
        return self.extract(text) if self.extract else text

    async def verdict(self, original: Context, changed: Context) -> Verdict:
        sides = {"original": original, "changed": changed}
        for which, context in sides.items():
            if reason := self.rule.common.unanswered(context):
                return Verdict.not_found(f"for the {which} input, {reason}", NO_ANSWER)
        before, after = self.answer(original), self.answer(changed)
        for (which, context), answer in zip(sides.items(), (before, after), strict=True):
            if lack := self._lack(answer):
                reason = f"found {lack} in the {which} output, {excerpt(context.output.text)}"
                return Verdict.not_found(reason, "nothing_extracted")
        seen = {"original": before}
        context = replace(changed, case=changed.case.changed(seen), scope={**changed.scope, **seen})
        # A check chooses its tokeniser or labels from its references, and here those are known only now.
        return await self.rule.settled(lambda: iter([context.scope])).verdict(context, after or "")

    async def disagrees(self, one: Context, other: Context) -> bool | None:
        """Whether the expectation tells two answers to the same input apart. None if it gave no verdict."""
        comparison = self
        if isinstance(check := self.rule.check, Expectation):
            comparison = replace(self, rule=replace(self.rule, check=check.bind(one.scope).unmoved()))
        statuses = {(await comparison.verdict(one, context)).status for context in (one, other)}
        return len(statuses) > 1 if statuses <= {"pass", "fail"} else None

    def _lack(self, answer: str | None) -> str | None:
        """Two missing answers are neither the same nor different, with or without `not`."""
        if answer is None:
            return f"nothing, or several things, for `extract: {self.extract and self.extract.spec}`"
        if not isinstance(check := self.rule.check, Expectation):
            return None
        if is_blank(answer):
            return "no answer"
        return "no number" if check.numeric and final_number(answer) is None else None
