"""Values stay as they were typed until an option needs a number, a truth value or a list."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from operator import eq, ge, gt, le, lt, ne
from typing import Any, Self
from unicodedata import normalize

_TRUTHS = dict.fromkeys(("true", "yes", "y", "pass", "passed", "1", "1.0"), True) | dict.fromkeys(
    ("false", "no", "n", "fail", "failed", "0", "0.0"), False
)
_WRITTEN_NUMBER = re.compile(
    r"(?![-+]?[1-9]\d{0,2},\d{3}$)(?P<whole>[-+]?(?:\d+|[1-9]\d{0,2}(?P<group>[,. '])\d{3}(?:(?P=group)\d{3})*))"
    r"(?:(?!(?P=group))[.,](?P<fraction>\d+(?:[eE][-+]?\d+)?))?",
    re.ASCII,
)


class Spelled:
    """A YAML or JSON scalar that remembers a spelling which its value would lose, such as `1.10` or `007`."""

    spelling: str

    def spelled(self, spelling: str) -> Self:
        self.spelling = spelling
        return self

    def __str__(self) -> str:
        return self.spelling


class SpelledInt(Spelled, int):
    pass


class SpelledFloat(Spelled, float):
    pass


class SpelledBool(Spelled, int):
    pass


def read_float(spelling: str) -> float:
    value = float(spelling)
    return value if repr(value) == spelling else SpelledFloat(value).spelled(spelling)


def plain(value: Any) -> Any:
    """The value in built-in types only, as JSON data."""
    if isinstance(value, Spelled):
        return {SpelledInt: int, SpelledFloat: float, SpelledBool: bool}[type(value)](value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool | Mapping | list | tuple):
        return json.dumps(plain(value), ensure_ascii=False, default=str)
    return str(value)


def as_number(value: Any) -> float:
    """A decimal comma and grouped thousands are read too. `1,200` could be either, and is refused."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        written = isinstance(value, str) and _WRITTEN_NUMBER.fullmatch(normalize("NFKC", value).strip())
        number = float(f"{re.sub('[^-0-9]', '', written['whole'])}.{written['fraction'] or 0}") if written else math.nan
    if not math.isfinite(number):
        raise ValueError(f"needs a number, and got {excerpt(value)}")
    return number


def as_truth(value: Any) -> bool:
    truth = _TRUTHS.get(as_text(value).strip().casefold())
    if truth is None:
        raise ValueError(f"needs true/false, yes/no, pass/fail or 1/0, and got {excerpt(value)}")
    return truth


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[str, Any], bool]:
    def method(cell: str, other: Any) -> bool:
        read = as_truth if isinstance(other, bool) else as_number if isinstance(other, int | float) else str
        return compare(read(str(cell)), str(other) if isinstance(other, str) else other)

    return method


class Cell(str):
    """Text in a condition. It is the truth value or the number that the condition takes it for."""

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(_comparison, (eq, ne, lt, le, gt, ge))
    __hash__ = str.__hash__

    def __bool__(self) -> bool:
        return _TRUTHS.get(self.strip().casefold(), not is_blank(self))


def as_data(value: Any) -> Any:
    """A text cell that holds a JSON list or object, as that list or object. Any other value is unchanged."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, parse_float=read_float)
        if value.startswith(("['", "[{'", "{'")):  # As pandas writes a column of lists. Only literals are read.
            from ast import literal_eval

            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return json.loads(json.dumps(literal_eval(value)))
    return value


def as_list(value: Any) -> list[Any]:
    """One value or several. A text cell may hold a JSON list."""
    data = as_data(value)
    return list(data) if isinstance(data, list | tuple) else [value]


def excerpt(value: Any, limit: int = 80) -> str:
    """A value quoted on one line, for a reason or a message."""
    if value is None:
        return "nothing"
    text = as_text(value)
    short = text if len(text) <= limit else text[: limit - 1] + "…"
    return json.dumps(short, ensure_ascii=False) if isinstance(value, str) else short


def texts_in(data: Any) -> list[str]:
    """Every text and whole number in JSON data, keys included."""
    texts, waiting = [], [data]
    for item in waiting:
        if isinstance(item, str | int):
            texts.append(str(item))
        elif isinstance(item, dict):
            waiting += (*item, *item.values())
        elif isinstance(item, list | tuple):
            waiting += item
    return texts
