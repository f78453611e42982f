"""Gathers what a run has to say. Most have little, so each part, and numpy with it, is imported only if it applies."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

from genevals.analysis.decisions.layout import Layout
from genevals.analysis.sections import Study, merged


def section(study: Study) -> dict[str, Any]:
    manifest, layout = study.manifest, Layout(study.run, study.observed)
    checks = [observed for target in study.observed.values() for observed in target.checks.values()]
    truths = [observed for observed in checks if observed.columns.keys() & {"classes", "gold"}]
    kinds = [target.kind for target in manifest.targets.values()]
    applies = {
        "cuts": any("score" in observed.columns for observed in truths),
        "baselines": "baseline" in kinds or any("classes" in observed.columns for observed in truths),
        "picking": len(layout.contenders) > 1,
        "generalising": layout.split or "python" in kinds,
        "leakage": layout.split or any(target.prompt for target in manifest.targets.values()),
    }
    patch: dict[str, Any] = {}
    for part in filter(applies.get, applies):
        for addition in resolve_name(f"genevals.analysis.decisions.{part}:findings")(study, layout):
            patch = merged(patch, addition)
    return patch
