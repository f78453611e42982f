"""Keeps secrets out of everything that a run writes."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from genevals.checks import Check
from genevals.suite import Suite

MASK = "[secret]"
FRAGMENT = 10
"""A reason may quote a secret cut short or in lower case, so any this many characters of one are masked too."""

_STRUCTURE = frozenset({"target", "case", "status", "name", "code", "kind", "signature", "formula", "role", "metric"})


def secret_finders(suite: Suite) -> list[Check]:
    rules = (*suite.all_rules(), *(relation.rule for relation in suite.relations))
    return list({rule.signature: rule.check for rule in rules if rule.traits.finds_secrets}.values())


def texts_in(data: Any) -> list[str]:
    texts, waiting = [], [data]
    for item in waiting:
        if isinstance(item, str):
            texts.append(item)
        elif isinstance(item, dict):
            waiting += (*item, *item.values())
        elif isinstance(item, list | tuple):
            waiting += item
    return texts


class Mask:
    def __init__(self, secrets: Collection[str]) -> None:
        self.secrets = sorted(secrets, key=len, reverse=True)
        lowered = [secret.lower() for secret in secrets]
        self.fragments = {s[i : i + FRAGMENT] for s in lowered for i in range(len(s) - FRAGMENT + 1)}

    def record(self, record: dict[str, Any]) -> dict[str, Any]:
        """A result or a check's description, without touching the names that hold it together."""
        return {
            key: value
            if key in _STRUCTURE
            else [self.record(check) for check in value]
            if key == "checks"
            else self.data(value, quoting=key in ("reason", "details", "error"))
            for key, value in record.items()
        }

    def data(self, data: Any, quoting: bool = False) -> Any:
        if isinstance(data, dict):
            return {self.data(key): self.data(value, quoting) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.data(item, quoting) for item in data]
        if isinstance(data, int) and str(data) in self.secrets:
            return MASK
        if not isinstance(data, str):
            return data
        for secret in self.secrets:
            data = data.replace(secret, MASK)
        return self._without_fragments(data) if quoting else data

    def _without_fragments(self, text: str) -> str:
        pieces: list[str] = []
        kept_from = 0
        for start in range(len(text) - FRAGMENT + 1):
            if text[start : start + FRAGMENT].lower() in self.fragments:
                if start > kept_from or not pieces:
                    pieces += [text[kept_from:start], MASK]
                kept_from = start + FRAGMENT
        return "".join(pieces) + text[kept_from:]
