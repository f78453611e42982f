"""Settles a rule's gate, and describes the rule for the run's record."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from genevals.checks.gate import parse_gate
from genevals.checks.records import CheckInfo
from genevals.checks.rule import Rule
from genevals.config.files import place_of, read_text
from genevals.config.parser import Parser
from genevals.model.errors import InvalidInput, Place
from genevals.model.values import plain


def describe_rule(rule: Rule, parser: Parser) -> CheckInfo:
    common, traits = rule.common, rule.traits
    if common.trust_calibration and not common.calibration:
        where = place_of(rule.written, ["trust_calibration"], rule.place)
        parser.complain("`trust_calibration` needs a `calibration` to trust", where)
    calibration = None
    if common.calibration:
        parser.files.add(path := Path(rule.place.file).parent / common.calibration)
        with parser.collecting(rule.place):
            calibration = _read_calibration(path) if path.exists() else None
    gold = next(iter(rule.gold.values()), None)
    lowest = traits.default_min if common.min is None and common.max is None else common.min
    info = CheckInfo(
        name=rule.name,
        kind=rule.kind,
        place=str(rule.place),
        signature=rule.signature,
        traits=traits,
        gate=None,
        judged=rule.judged,
        min=lowest if isinstance(lowest, int | float) else None,
        max=common.max if isinstance(common.max, float) else None,
        negated=common.negated,
        higher_passes=rule.higher_passes,
        options=plain(rule.written),
        has_gold=gold is not None,
        gold_combine=gold.combine if gold else "mean",
        gold_min=gold.min if gold else None,
        sampling=common.sampling,
        calibration_file=common.calibration and str(Path(rule.place.file).parent / common.calibration),
        calibration=calibration,
        trust_calibration=common.trust_calibration,
    )
    gate = parse_gate(common.gate, info, place_of(rule.written, ["gate"], rule.place), parser)
    if gate and gate.every_case and not rule.judged:
        parser.complain(
            f"`{rule.kind}` gives a score and nothing says how much is enough: "
            "add `min` or `max`, a gate such as `gate: {mean: {min: 0.5}}`, or `gate: false`",
            rule.place,
        )
    return replace(info, gate=gate)


def _read_calibration(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InvalidInput(f"is not a calibration: {error.msg}", Place(str(path), error.lineno)) from None
    if not isinstance(content, dict):
        raise InvalidInput("is not a calibration; `genevals calibrate` writes one", Place(str(path), 1))
    return content
