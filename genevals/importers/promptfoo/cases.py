"""promptfoo's tests as cases."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from genevals.config.files import place_of, read_rows, read_text, read_yaml
from genevals.config.templates import has_template
from genevals.importers.promptfoo.assertions import assertion_in, checks_of
from genevals.importers.promptfoo.config import FILE, Config
from genevals.model.errors import Place
from genevals.model.values import as_list, as_text, is_blank

Entry = dict[str, Any]

MAX_COMBINATIONS = 10_000
RECORDED = "provider_output"
"""The field that holds a test's `providerOutput`."""


def cases_of(node: Any, defaults: Mapping[str, Any], place: Place, source: Config) -> Iterator[tuple[Entry, Place]]:
    """`defaults` are the `vars` of `defaultTest`."""
    for test, where in _tests(node, place, source):
        source.leave_others(test, ("description", "vars", "assert", "metadata", "providerOutput"), where)
        own = test.get("vars") or {}
        if not isinstance(own, Mapping):
            source.leave("`vars` from a file are not carried over", place_of(test, ["vars"], where))
            continue
        checks = list(checks_of(test.get("assert"), place_of(test, ["assert"], where), source))
        metadata = test.get("metadata") or {}
        tags = [f"{key}={as_text(value)}" for key in metadata for value in as_list(metadata[key])]
        for fields in _combinations({**defaults, **own}, where, source):
            fields |= {RECORDED: test["providerOutput"]} if "providerOutput" in test else {}
            yield {"id": test.get("description"), "vars": fields, "tags": tags, "checks": checks}, where


def _tests(node: Any, place: Place, source: Config) -> Iterator[tuple[Mapping[str, Any], Place]]:
    for test, where in source.items(node, place):
        if isinstance(test, Mapping):
            yield test, where
            continue
        for path in source.files(as_text(test), where):
            if path.suffix.casefold() in (".csv", ".xlsx"):
                yield from _sheet_tests(path)
            elif path.suffix.casefold() == ".jsonl":
                yield from ((row, Place(str(path), line)) for line, row in read_rows(path))
            else:
                yield from _tests(read_yaml(path), Place(str(path), 1), source)


def _sheet_tests(path: Path) -> Iterator[tuple[Entry, Place]]:
    for line, row in read_rows(path, {"__expected", "__expected1", "__description"}):
        test: Entry = {"vars": {}, "assert": [], "metadata": {}}
        for column, cell in row.items():
            if not column.startswith("__"):
                test["vars"][column] = cell
            elif is_blank(cell) or column == "__metric":
                continue
            elif column.startswith("__expected"):
                test["assert"].append(assertion_in(as_text(cell).strip()))
            elif column.startswith("__metadata:"):
                test["metadata"][column.partition(":")[2].removesuffix("[]")] = cell
            else:
                test[column.removeprefix("__")] = cell
        yield test, Place(str(path), line)


def _combinations(fields: Mapping[str, Any], place: Place, source: Config) -> Iterator[Entry]:
    """A list of texts stands for a test with each of them."""
    choices = {}
    for name, value in fields.items():
        values = value if isinstance(value, list) and value and isinstance(value[0], str) else [value]
        choices[name] = [loaded for value in values for loaded in _loaded(value, place, source)]
        if has_template(choices[name]):
            source.leave(f"the var `{name}` holds a template, and a case's fields are never rendered", place)
    if prod(map(len, choices.values())) > MAX_COMBINATIONS:
        source.leave(f"this test stands for more than {MAX_COMBINATIONS:,} cases", place)
        return
    yield from (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))


def _loaded(value: Any, place: Place, source: Config) -> list[Any]:
    if isinstance(value, str) and value.startswith(FILE):
        return [read_text(path).strip() for path in source.files(value, place)]
    return [value]
