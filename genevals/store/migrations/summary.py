"""`summary.json` of format 1. Its figures and its outcome stay as they were found then."""

from typing import Any

from genevals.checks.records import CheckInfo
from genevals.model.metric import generic_metric
from genevals.store.encoding import builtins
from genevals.store.records import FORMAT, Manifest

_GATE_KINDS = {
    "every case passes": "every_case",
    "no errors": "no_errors",
    "no more violations than noise": "within_noise",
    "no significant regression": "regression",
    "no newly broken case": "regression",
}


def summary_from_1(summary: dict[str, Any], manifest: Manifest) -> dict[str, Any]:
    for name, target in summary["targets"].items():
        target["role"] = manifest.targets[name].role
        target["declared"] = builtins({metric: generic_metric(metric) for metric in target["metrics"]})
        for check, figures in target["checks"].items():
            info = manifest.checks[check]
            counted = "variants" if info.traits.varies_input else "classes" if info.traits.classifies else "labels"
            figures |= {"declared": _declared(info, figures), "confusion_of": counted}
            figures.setdefault("unscored", 0)
    metrics = {str(need): need.metric for info in manifest.checks.values() for need in info.requirements}
    for gate in summary["gates"]:
        metric = metrics.get(gate["requirement"])
        gate["kind"] = "requirement" if metric else _GATE_KINDS.get(gate["requirement"], "sound_judge")
        gate["metric"] = metric
    for pick in summary.get("best", {}).values():
        tied = [name for name, value in pick["candidates"].items() if value == pick["in_sample"]]
        pick |= {"tied": tied, "unscored": {}, "held_out": len(pick["picks"]) == 1}
    if comparison := summary.get("comparison"):
        comparison["all_checks"] = {}
        for change in comparison["checks"].values():
            change["declared"] = _declared(manifest.checks[change["check"]], change)
    return summary | {"format": FORMAT}


def _declared(info: CheckInfo, figures: dict[str, Any]) -> Any:
    return builtins({name: info.metric(name) for name in figures["metrics"]})
