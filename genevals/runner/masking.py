"""Keeps secrets out of everything that a run writes."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import msgspec

from genevals.checks import Check
from genevals.checks.rule import Rule
from genevals.config.templates import Scope
from genevals.model.values import texts_in
from genevals.store import Result, builtins, encode

MASK = "[secret]"
FRAGMENT = 10
"""A reason may quote a secret cut short or in lower case, so any this many characters of one are masked too."""

_NAMES = ("target", "case", "repeat", "index", "status", "own_checks", "usage")
"""What a result is found and counted by. Any other field is masked."""
_GROUPING = ("slices", "tags", "cluster")


def secret_finders(rules: Iterable[Rule]) -> list[Check]:
    return list({rule.signature: rule.check for rule in rules if rule.traits.finds_secrets}.values())


def find_secrets(finders: Sequence[Check], data: Any, scope: Scope) -> set[str]:
    texts = texts_in(data)
    together = "\n".join(texts)
    # Most results have none, and one search shows that. Only in a text by itself does a match end where the text does.
    suspicious = [check for check in finders if check.secrets(together, scope)]
    return {secret for check in suspicious for text in texts for secret in check.secrets(text, scope)}


class Masker:
    """Masks the run's own keys, and what its checks find, in each result."""

    def __init__(self, keys: Collection[str], rules: Iterable[Rule]) -> None:
        self.keys = {key: encode(key)[1:-1] for key in keys}
        """How each would look in a result's line."""
        self.finders = secret_finders(rules)

    def __call__(self, result: Result, own: Sequence[Rule], scope: Scope) -> Result:
        finders = [*self.finders, *secret_finders(own)] if own else self.finders
        line = encode(result) if self.keys else b""
        keys = {key for key, written in self.keys.items() if written in line}
        if not keys and not finders:
            return result
        record = builtins(result)
        if not (secrets := keys | find_secrets(finders, record, scope)):
            return result
        mask = SecretMask(secrets)

        def alone(group: Any) -> Any:
            """A class or a slice must read the same in every result, whatever else that result holds."""
            return SecretMask(keys | find_secrets(self.finders, group, {})).data(group)

        record |= {key: mask.data(record[key]) for key in record.keys() - {*_NAMES, *_GROUPING, "checks"}}
        record |= {key: alone(record[key]) for key in _GROUPING if key in record}
        record["error"] = mask.data(result.error, quoting=True)
        for check in record["checks"]:
            check |= {key: mask.data(check[key], quoting=True) for key in ("reason", "details")}
            check["classes"] = alone(check.get("classes"))
        return msgspec.convert(record, Result)


class SecretMask:
    def __init__(self, secrets: Collection[str]) -> None:
        spellings = {*secrets, *(json.dumps(secret, ensure_ascii=False)[1:-1] for secret in secrets)}
        self.secrets = sorted(spellings, key=len, reverse=True)
        lowered = [secret.lower() for secret in spellings]
        self.fragments = {s[i : i + FRAGMENT] for s in lowered for i in range(len(s) - FRAGMENT + 1)}

    def data(self, data: Any, quoting: bool = False) -> Any:
        if isinstance(data, dict):
            return {self.data(key): self.data(value, quoting) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.data(item, quoting) for item in data]
        if isinstance(data, int) and not quoting and str(data) in self.secrets:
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
