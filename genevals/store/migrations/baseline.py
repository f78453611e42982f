"""A baseline file of format 1."""

from typing import Any

from msgspec.structs import asdict

from genevals.model.metric import Measure, generic_metric
from genevals.store.migrations.manifest import measure_from_1, role_from_1

_DIRECTIONS = {1: "higher", -1: "lower", 0: None}


def baseline_from_1(content: dict[str, Any]) -> dict[str, Any]:
    for target in content["targets"].values():
        target["role"] = role_from_1(target["kind"])
        for check in target["checks"].values():
            check["deciding"] = [metric["name"] for metric in check["metrics"] if metric.get("deciding")]
            check["metrics"] = [_metric(check["kind"], metric) for metric in check["metrics"]]
    return content | {"format": 2}


def _metric(kind: str, old: dict[str, Any]) -> dict[str, Any]:
    name, counts = old["name"], old["table"].partition("counts:")[2]
    if counts:
        metric = asdict(Measure(old["formula"], counts, **measure_from_1(kind, name)).named(name))
    else:
        metric = asdict(generic_metric(name)) | {"bounds": old.get("bounds", (0, 1))}
    return metric | {"direction": _DIRECTIONS[old.get("sign", 1)]}
