"""Evidence shows texts that its result already has, so a stored line points to them instead of repeating them."""

from __future__ import annotations

from functools import reduce
from operator import getitem
from typing import Any

from genevals.store.encoding import builtins
from genevals.store.records import Result

SHORTEST = 50
"""A shorter text takes less room than its pointer."""

Keys = tuple[str | int, ...]


def with_pointers(result: Result) -> Result | dict[str, Any]:
    if not any(check.evidence for check in result.checks):
        return result
    record: dict[str, Any] = builtins(result)
    homes: dict[str, Keys] = {}
    for field in ("output", "vars", "sources", "prompt", "messages"):
        _pointing(record.get(field), (field,), homes)
    for number, check in enumerate(record["checks"]):
        if "evidence" in check:
            _pointing(check["details"], ("checks", number, "details"), homes)
            check["evidence"] = _pointing(check["evidence"], ("checks", number, "evidence"), homes)
    return record


def _pointing(data: Any, keys: Keys, homes: dict[str, Keys]) -> Any:
    """The data with a pointer for each text that has a home. Any other text gets its home here."""
    if isinstance(data, str):
        home = homes.setdefault(data, keys) if len(data) >= SHORTEST else keys
        return data if home is keys else {"at": home}
    if isinstance(data, dict) and not _is_pointer(data):
        return {key: _pointing(value, (*keys, key), homes) for key, value in data.items() if isinstance(key, str)}
    if isinstance(data, list | tuple):
        return [_pointing(item, (*keys, place), homes) for place, item in enumerate(data)]
    return data


def _is_pointer(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("at"), list | tuple)


def followed(text: Any, record: dict[str, Any]) -> str:
    """A text of a stored result's evidence. A pointer leads to nothing if the record was cut short."""
    try:
        return str(reduce(getitem, text["at"], record) if _is_pointer(text) else text)
    except (LookupError, TypeError):
        return ""
