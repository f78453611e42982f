"""Gives each check a distinct name, and describes the checks that share one across cases."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from msgspec.structs import replace as changed

from genevals.checks.describe import describe_rule
from genevals.checks.records import CheckInfo
from genevals.checks.rule import Rule
from genevals.parsing import Parser


def named(rules: Sequence[Rule], taken: Collection[str], parser: Parser) -> tuple[Rule, ...]:
    names = parser.names([(rule.common.name, rule.kind, rule.place) for rule in rules], taken)
    return tuple(
        rule if rule.name == name else replace(rule, name=name) for rule, name in zip(rules, names, strict=True)
    )


def describe_all(
    rules: Iterable[Rule], case_rules: Mapping[str, Sequence[Rule]], parser: Parser
) -> dict[str, CheckInfo]:
    """Single cases' checks of one name make one row of the tables, so they must agree on what that row means."""
    checks = {rule.name: describe_rule(rule, parser) for rule in rules}
    for rule in (rule for own in case_rules.values() for rule in own):
        # What the case asks for is part of the case, so that adding a case does not change the check.
        info = changed(describe_rule(rule, parser), signature=rule.kind, options={})
        first = checks.setdefault(rule.name, info)
        if _meaning(first) != _meaning(info):
            parser.complain(
                f"`{rule.name}` differs in kind, gate or settings from the one at {first.place}; give it a `name`",
                rule.place,
            )
        elif first is not info:
            ours, theirs = first.traits, info.traits
            traits = changed(
                ours,
                scored=ours.scored if ours.scored == theirs.scored else "sometimes",
                measures=ours.measures | theirs.measures,
                labels=tuple(dict.fromkeys(ours.labels + theirs.labels)),
            )
            same_bounds = (first.min, first.max) == (info.min, info.max)
            first = first if same_bounds else changed(first, min=None, max=None)
            checks[rule.name] = changed(first, traits=traits, has_gold=first.has_gold or info.has_gold)
    return checks


def _meaning(info: CheckInfo) -> tuple[object, ...]:
    return info.kind, info.gate, info.judged, info.traits.signature, info.traits.unit, info.traits.positive
