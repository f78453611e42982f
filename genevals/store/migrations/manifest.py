"""`run.json` of format 1, in which much that targets and checks now declare went by the names of their kinds."""

from typing import Any

import msgspec
from msgspec.structs import replace

from genevals.checks.records import CheckInfo, Gate
from genevals.store.records import Manifest

_EXPECTS = {"label": "class", "number": "number", "equals": "text", "json": "json", "python": "anything"}
_TRAITS: dict[str, dict[str, Any]] = {
    "cost": {"is_expense": True},
    "judge": {"rating": "rubric"},
    "label": {"recorded_option": "score"},
    "latency": {"is_expense": True},
    "no_secrets": {"forbids": True},
    "pairwise": {"rating": "preference"},
    "relation": {"varies_input": True, "confirms": False},
    "score": {"recorded_option": "value"},
    "unit_tests": {"expects": "code"},
}
_DIAGNOSTIC = ("position_bias", "first_position_rate", "tie_rate", "disagreement_rate")


def manifest_from_1(content: dict[str, Any]) -> Manifest:
    content.pop("code", None)  # It was one digest of all the code, which says nothing of a module.
    for target in content["targets"].values():
        target["role"] = role_from_1(target["kind"])
        target["reads_case"] = target["kind"] in ("python", "command", "http")
    for check in content["checks"].values():
        kind, traits = check["kind"], check["traits"]
        traits |= {"expects": _EXPECTS.get(kind), **_TRAITS.get(kind, {})}
        for name, measure in traits.get("measures", {}).items():
            measure |= measure_from_1(kind, name)
    manifest = msgspec.convert(content, Manifest)
    return replace(manifest, checks={name: _with_roles(info) for name, info in manifest.checks.items()})


def role_from_1(kind: str) -> str:
    return kind if kind in ("baseline", "in_sample") else "contender"


def measure_from_1(kind: str, name: str) -> dict[str, Any]:
    """What a built-in check now declares of its measure, besides the formula."""
    if kind in ("bleu", "chrf"):
        return {"label": "corpus score", "bounds": (0, 1), "counts_unanswered": True}
    if kind in ("judge", "pairwise") and name in _DIAGNOSTIC:
        return {"role": "diagnostic"}
    if kind in ("citations", "grounded") and name.endswith(("_rate", "_share")):
        return {"counts_unanswered": False}
    return {"label": "F1"} if name == "f1" else {}


def _with_roles(info: CheckInfo) -> CheckInfo:
    """A gate on a metric of the instrument or the data used to replace the default gate."""
    requirements = [replace(need, role=info.declared(need.metric).role) for need in info.requirements]
    return replace(info, gate=Gate.of(requirements)) if requirements and info.judged else info
