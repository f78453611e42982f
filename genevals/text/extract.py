"""Finds code and JSON in what a model wrote. Nothing is repaired: what is broken stays broken."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from genevals.errors import InstrumentError, suggest
from genevals.text.fences import Block, fenced_blocks, find_code
from genevals.text.patterns import compile_pattern, search
from genevals.values import as_text

Extractor = Callable[[str], str | None]

MAX_DEPTH = 100
"""How deeply JSON may nest."""

# Near misses such as {'a': 1} and {a: 1} open a span too, or a valid part of them would be taken for the whole.
_OPENING = re.compile(
    r"""\{\s*+(?:["'}]|/[/*]|\w++\s*+:)|\[\s*+(?:["'\[\]{]|(?:-?\d[\d.eE+-]*+|true|false|null|NaN|-?Infinity)\s*+[,\]])"""
)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])', re.DOTALL)


class NotJson(ValueError):
    """Why a text is not JSON, and where: `position` counts characters from 0, `line` and `column` from 1."""

    def __init__(self, cause: str, text: str, position: int) -> None:
        self.position = position
        self.line = text.count("\n", 0, position) + 1
        self.column = position - text.rfind("\n", 0, position)
        super().__init__(f"{cause} at line {self.line}, column {self.column}")


def parse_json(text: str) -> Any:
    """The value of a text that is JSON as a whole, by RFC 8259: no NaN, comments or trailing commas. Raises NotJson."""
    if text.count("[") + text.count("{") > MAX_DEPTH:
        for depth, end in _depths(text, 0):
            if depth > MAX_DEPTH:
                raise NotJson(f"nesting deeper than {MAX_DEPTH} levels", text, end - 1)
    try:
        return msgspec.json.decode(text)
    except UnicodeEncodeError as error:
        raise NotJson("half of a surrogate pair", text, error.start) from None
    except msgspec.ValidationError:
        raise NotJson("a number too large to read, in the value", text, 0) from None
    except msgspec.DecodeError as error:
        if not (found := re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", str(error))):
            raise NotJson("the text ends too early", text, len(text)) from None
        raise NotJson(found[1], text, len(text.encode()[: int(found[2])].decode(errors="ignore"))) from None


def json_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each outermost stretch of text that sets out to be an object or a list, valid or not."""
    end = 0
    while opening := _OPENING.search(text, end):
        end = next((end for depth, end in _depths(text, opening.start()) if not depth), len(text))
        yield opening.start(), end


def find_json(text: str) -> str | None:
    """The JSON of an answer, as written: the whole text, else its first JSON block, else its longest object or list.

    If that is broken there is none: a valid fragment, or a `[1]` in the prose, never stands in for it.
    """
    if "```" in text or "~~~" in text:
        text = next(filter(None, map(_json_body, fenced_blocks(text))), text)
    if _is_json(text):
        return text.strip()
    start, end = max(json_spans(text), key=lambda span: span[1] - span[0], default=(0, 0))
    return text[start:end] if _is_json(text[start:end]) else None


def extractor(spec: str) -> Extractor:
    """The function for an `extract` option. It gives None when nothing is there. Raises ValueError for a bad spec."""
    kind, colon, argument = spec.partition(":")
    if spec == "json":
        return find_json
    if spec == "code":
        return find_code
    if kind == "json" and colon:
        return _json_picker(argument)
    if kind == "regex" and colon:
        return _pattern_picker(argument)
    raise ValueError(f"cannot be `{spec}`{suggest(spec, ('json', 'json:JMESPATH', 'code', 'regex:PATTERN'))}")


def _json_picker(path: str) -> Extractor:
    import jmespath
    from jmespath.exceptions import ArityError, JMESPathError, UnknownFunctionError

    try:
        expression = jmespath.compile(path)
    except (JMESPathError, RecursionError):
        raise ValueError(
            f'has `{path}`, which is not JMESPath; write a path such as `ticket.tags[0]` or `"odd-key"`'
        ) from None

    def pick(text: str) -> str | None:
        if (source := find_json(text)) is None:
            return None
        try:
            value = expression.search(parse_json(source))
        except (ArityError, UnknownFunctionError) as error:
            raise InstrumentError(f"cannot evaluate `{path}`: {error}", "bad_option") from None
        except (ValueError, TypeError, OverflowError):  # The output has another shape than the path supposes.
            return None
        return None if value is None else as_text(value)

    return pick


def _pattern_picker(source: str) -> Extractor:
    pattern = compile_pattern(source)

    def pick(text: str) -> str | None:
        """The first group that took part in the first match, or the whole match if the pattern has no group."""
        if not (match := search(pattern, text)):
            return None
        return next(filter(None, match.groups() or (match[0],)), None)

    return pick


def _depths(text: str, start: int) -> Iterator[tuple[int, int]]:
    """The depth of nesting after each bracket outside a string, and the position after that bracket."""
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        if token.lastindex:
            depth += 1 if token.lastindex == 1 else -1
            yield depth, token.end()


def _json_body(block: Block) -> str | None:
    return block.body if block.language == "json" or (not block.language and _is_json(block.body)) else None


def _is_json(text: str) -> bool:
    try:
        parse_json(text)
    except NotJson:
        return False
    return True
