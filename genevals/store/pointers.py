"""Evidence shows texts that its result already has, so a stored line points to them instead of repeating them."""

from __future__ import annotations

from functools import reduce
from operator import getitem
from typing import Any

import msgspec

from genevals.store.encoding import encode
from genevals.store.records import Result

SHORTEST = 50
"""A shorter text takes less room than its pointer."""
DEEPEST = 8

_HOMES = ("output", "vars", "sources", "prompt", "messages")

Keys = tuple[str | int, ...]


def with_pointers(result: Result) -> Result | dict[str, Any]:
    if not any(check.evidence for check in result.checks):
        return result
    record: dict[str, Any] = msgspec.json.decode(encode(result))  # With the keys that a reader will find.
    homes: dict[str, Keys] = {}
    _find_homes({field: record[field] for field in _HOMES if field in record}, (), homes)
    for number, check in enumerate(record["checks"]):
        if "evidence" in check:
            _find_homes({"details": check["details"]}, ("checks", number), homes)
            check["evidence"] = _pointing(check["evidence"], ("checks", number, "evidence"), homes)
    return record


def _find_homes(data: Any, keys: Keys, homes: dict[str, Keys]) -> None:
    items = data.items() if isinstance(data, dict) else enumerate(data)
    for key, item in items:
        if isinstance(item, str):
            if len(item) >= SHORTEST:
                homes.setdefault(item, (*keys, key))
        elif isinstance(item, (dict, list)) and len(keys) < DEEPEST:
            _find_homes(item, (*keys, key), homes)


def _pointing(data: Any, keys: Keys, homes: dict[str, Keys]) -> Any:
    """The data with a pointer for each text that has a home. Any other text gets its home here."""
    if isinstance(data, str):
        home = homes.setdefault(data, keys) if len(data) >= SHORTEST else keys
        return data if home is keys else {"at": home}
    if isinstance(data, dict):
        return data if _is_pointer(data) else {key: _pointing(data[key], (*keys, key), homes) for key in data}
    if isinstance(data, list):
        return [_pointing(item, (*keys, place), homes) for place, item in enumerate(data)]
    return data


def _is_pointer(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("at"), list)


def followed(text: Any, record: dict[str, Any]) -> str:
    """A text of a stored result's evidence. A pointer leads to nothing if the record was cut short."""
    try:
        return str(reduce(getitem, text["at"], record) if _is_pointer(text) else text)
    except (LookupError, TypeError):
        return ""
