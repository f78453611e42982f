"""A baseline file of format 1."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from genevals.model.metric import MEAN, Direction, Measure, Metric, generic_metric, mean_score
from genevals.store.migrations.manifest import measure_from_1, role_from_1

_DIRECTIONS: dict[int, Direction | None] = {1: "higher", -1: "lower", 0: None}


class _OldMetric(Struct):
    name: str
    table: str
    formula: Any = "mean"
    sign: Literal[-1, 0, 1] = 1
    bounds: tuple[float, float] | None = (0.0, 1.0)
    deciding: bool = False


class _OldCheck(Struct):
    kind: str
    metrics: list[_OldMetric]


class _OldTarget(Struct):
    kind: str
    checks: dict[str, _OldCheck]


class _OldBaseline(Struct):
    """The parts that changed."""

    targets: dict[str, _OldTarget]


def baseline_from_1(content: bytes) -> dict[str, Any]:
    baseline: dict[str, Any] = msgspec.json.decode(content)
    for name, old in msgspec.convert(baseline, _OldBaseline).targets.items():
        target = baseline["targets"][name]
        target["role"] = role_from_1(old.kind)
        for key, check in old.checks.items():
            target["checks"][key]["deciding"] = [metric.name for metric in check.metrics if metric.deciding]
            target["checks"][key]["metrics"] = [_declared(check.kind, metric) for metric in check.metrics]
    return baseline | {"format": 2}


def _declared(kind: str, old: _OldMetric) -> Metric:
    direction = _DIRECTIONS[old.sign]
    if counts := old.table.partition("counts:")[2]:
        return Measure(old.formula, counts, **measure_from_1(kind, old.name)).named(old.name).turned(direction)
    return mean_score(direction, old.bounds) if old.name == MEAN.name else generic_metric(old.name).turned(direction)
