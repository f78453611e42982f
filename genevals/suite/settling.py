"""Shows each check the cases, for choices that must hold across them, such as a tokeniser or the set of labels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from genevals.case import Case
from genevals.checks import Check
from genevals.checks.rule import Rule
from genevals.errors import InstrumentError
from genevals.parsing import Parser


def settle(rule: Rule, cases: Iterable[Case], parser: Parser) -> Rule:
    try:
        return rule.settled(lambda: (case.vars for case in cases))
    except ValueError as error:
        parser.complain(str(error), rule.place)
        return rule


def settle_by_name(
    case_rules: Mapping[str, Sequence[Rule]], cases: Iterable[Case], parser: Parser
) -> dict[str, tuple[Rule, ...]]:
    """Single cases' checks of one name settle together, as one check of the suite does on all cases."""
    namesakes: dict[tuple[str, str], list[tuple[Rule, Case]]] = {}
    for case in cases if case_rules else ():
        for rule in case_rules.get(case.id, ()):
            namesakes.setdefault((rule.name, rule.kind), []).append((rule, case))
    settled: dict[tuple[str, str], Rule] = {}
    for group in namesakes.values():
        first = group[0][0]
        try:
            chosen = first.check.settle(_bound(group))
        except ValueError as error:
            parser.complain(str(error), first.place)
            continue
        choices = {name: value for name, value in chosen if value is not getattr(first.check, name)}
        for rule, case in group:
            open_ = {name: value for name, value in choices.items() if name not in rule.check.model_fields_set}
            check = rule.check.model_copy(update=open_) if open_ else rule.check
            settled[case.id, rule.name] = (
                replace(rule, check=check, traits=check.traits()) if open_ else settle(rule, [case], parser)
            )
    return {id_: tuple(settled.get((id_, rule.name), rule) for rule in own) for id_, own in case_rules.items()}


def _bound(group: Iterable[tuple[Rule, Case]]) -> Iterator[Check]:
    for rule, case in group:
        with suppress(InstrumentError):
            yield rule.check.bind(case.vars)
