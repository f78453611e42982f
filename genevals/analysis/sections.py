"""Parts of a summary that only some runs have. Each looks at the run and returns what to add."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from genevals.analysis.columns import ObservedTarget
from genevals.store import BASELINE, Manifest, RunFolder


@dataclass(frozen=True)
class Study:
    run: RunFolder
    observed: Mapping[str, ObservedTarget]
    summary: Mapping[str, Any]
    """With the additions of the sections before."""

    @property
    def manifest(self) -> Manifest:
        return self.run.manifest


Section = Callable[[Study], Mapping[str, Any]]


def _lazy(reference: str, wanted: Callable[[Study], object]) -> Section:
    """Most runs need none of these modules, and do not pay for importing them."""
    return lambda study: resolve_name(f"genevals.analysis.{reference}")(study) if wanted(study) else {}


def _has_relations(study: Study) -> bool:
    return any(info.kind == "relation" for info in study.manifest.checks.values())


def _has_judges_or_labels(study: Study) -> bool:
    checks = study.manifest.checks.values()
    labelled = any(info.traits.judges or info.has_gold or info.calibration_file for info in checks)
    return labelled or any(study.run.path.glob("labels*"))


def _has_decisions(study: Study) -> bool:
    truths = any(info.traits.classifies or info.has_gold for info in study.manifest.checks.values())
    prompted = any(target.prompt for target in study.manifest.targets.values())
    return truths or prompted or len(study.observed) > 1 or bool(study.manifest.settings.get("split"))


SECTIONS: tuple[Section, ...] = (
    _lazy("relations:section", _has_relations),
    _lazy("calibration:section", _has_judges_or_labels),
    _lazy("decisions:section", _has_decisions),
    _lazy("comparison:section", lambda study: (study.run.path / BASELINE).exists()),
)


def merged(base: Mapping[str, Any], addition: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge, `notes` and `gates` grow, and any other value is replaced."""
    result = dict(base)
    for key, value in addition.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            value = merged(base[key], value)
        elif key in ("notes", "gates") and isinstance(value, list):
            value = [*base.get(key, ()), *value]
        result[key] = value
    return result
