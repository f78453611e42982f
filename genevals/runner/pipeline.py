"""The one path of every case: prompt, output, verdicts, result."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeVar

from genevals.case import Case
from genevals.checks import Check, Context
from genevals.checks.records import CheckResult
from genevals.checks.rule import Rule, record
from genevals.errors import InstrumentError
from genevals.output import Output
from genevals.runner.masking import Masker
from genevals.runner.workers import Workers
from genevals.store import Result
from genevals.suite import Job, Suite
from genevals.suite.folding import FOLD
from genevals.targets import Request, Session
from genevals.values import as_text
from genevals.verdict import Status, Verdict

T = TypeVar("T")

NO_VALUE = "(none)"
_NO_OUTPUT = Output()


def judge_key(name: str) -> str:
    """A judge's name in the session, where a target may have the same."""
    return f"judge:{name}"


class Pipeline:
    """It is also the `Models` that checks see."""

    def __init__(self, suite: Suite, session: Session, workers: Workers) -> None:
        self.suite, self.session, self.workers = suite, session, workers
        settings = suite.settings
        self.slice_fields = tuple(dict.fromkeys((*settings.by, *filter(None, [settings.split]))))
        recorded = [subject.target for subject in suite.subjects.values() if not subject.target.live]
        self.output_fields = {name for target in recorded for part in target.templates.values() for name in part.names}
        self.rules = {
            name: tuple(rule for rule in suite.rules if name not in rule.traits.targets) for name in suite.subjects
        }
        self.masked = Masker(session.secrets(), (*suite.rules, *(relation.rule for relation in suite.relations)))

    async def evaluate(self, job: Job) -> Result:
        """Raises nothing but StopRun."""
        subject, case, repeat = job
        own = self.suite.case_rules.get(case.id, ())
        rules = self.rules[subject.name]
        if own:
            rules += tuple(rule for rule in own if subject.name not in rule.traits.targets)
        relations = self.suite.relations if subject.target.live else ()
        request = None
        try:
            request = subject.request(case)
            output = await self.session.ask(subject.target_name, request, repeat)
        except BaseException as error:
            failure = Verdict.caught(error)
            names = [rule.name for rule in rules] + [relation.name for relation in relations]
            errors = [record(name, failure) for name in names]
            return self._result(job, request, _NO_OUTPUT, errors, own, failure.reason)
        context = Context.of(case, output, self, subject.name, repeat, request.prompt if request.messages else None)
        checks = [await rule.apply(context) for rule in rules]
        for relation in relations:
            checks += await relation.apply(context, rules, checks[: len(rules)], self.suite.settings.repeats)
        return self._result(job, request, output, checks, own)

    def _result(
        self,
        job: Job,
        request: Request | None,
        output: Output,
        checks: list[CheckResult],
        own: Sequence[Rule],
        error: str | None = None,
    ) -> Result:
        subject, case, repeat = job
        fields, cluster = case.vars, self.suite.settings.cluster
        slices = {name: as_text(fields.get(name)).strip() or NO_VALUE for name in self.slice_fields}
        if self.suite.folds:
            slices[FOLD] = self.suite.folds[case.index]
        result = Result(
            subject.name,
            case.id,
            repeat,
            case.index,
            None if output is _NO_OUTPUT else output.text,
            "error" if error else overall(check.status for check in checks),
            checks,
            error,
            _as_sent(request) if request and request.messages else None,
            {name: value for name, value in fields.items() if name not in self.output_fields},
            case.tags,
            slices,
            (as_text(fields.get(cluster)).strip() or None) if cluster else None,
            "".join(rule.signature[:8] for rule in own) if own else None,
            output.reasoning,
            output.tool_calls,
            output.sources,
            output.earlier,
            output.finish_reason,
            output.usage,
            output.cost,
            output.latency,
            output.cached,
        )
        return self.masked(result, own, fields)

    async def ask(self, judge: str | None, request: Request, repeat: int = 0) -> Output:
        return await self.session.ask(judge_key(judge or next(iter(self.suite.judges))), request, repeat)

    async def answer(self, target: str, case: Case, repeat: int = 0) -> Output:
        subject = self.suite.subjects[target]
        if subject.own_rows and self.suite.cases.target_field:
            if (row := self.suite.cases.row_of(target, case)) is None:
                raise InstrumentError(f"`{target}` has no output for this case", "missing_field")
            case = row
        return await self.session.ask(subject.target_name, subject.request(case), repeat)

    def request(self, target: str, case: Case) -> Request:
        return self.suite.subjects[target].request(case)

    async def compute(self, check: Check, text: str, context: Context) -> Verdict | Awaitable[Verdict]:
        return await self.workers.compute(check, text, context)

    def shared(self, key: object, create: Callable[[], T]) -> T:
        return self.session.shared(key, create)


def overall(statuses: Iterable[Status]) -> Status:
    """A sure failure outranks an error, and an error outranks a pass."""
    seen = set(statuses)
    return "fail" if "fail" in seen else "error" if "error" in seen else "pass" if "pass" in seen else "skip"


def _as_sent(request: Request) -> str | list[dict[str, Any]]:
    messages = [*request.messages, *({"role": "user", "content": turn} for turn in request.turns)]
    is_plain = len(messages) == 1 and messages[0]["role"] == "user" and isinstance(messages[0]["content"], str)
    return request.prompt if is_plain else messages
