"""`run.json` of format 1."""

from typing import Any

_ROLES = {"baseline": "baseline", "in_sample": "in_sample"}
_EXPECTS = {"label": "class", "number": "number", "equals": "text", "json": "json", "python": "anything"}
_EXPECTS["unit_tests"] = "code"
_RECORDED_OPTIONS = {"label": "score", "score": "value"}


def manifest_from_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """What targets and checks now declare then went by the names of their kinds."""
    for target in manifest["targets"].values():
        target["role"] = _ROLES.get(target["kind"], "contender")
        target["reads_case"] = target["kind"] in ("python", "command", "http")
    for check in manifest["checks"].values():
        kind = check["kind"]
        check["traits"] |= {"expects": _EXPECTS.get(kind), "recorded_option": _RECORDED_OPTIONS.get(kind)}
    return manifest
