"""The one reader of tables: cases and labels, from CSV, TSV, JSON, JSONL, YAML, xlsx and Parquet."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from genevals.errors import InvalidInput, Place, suggest
from genevals.files.sheets import Row, csv_rows, spelling_key, workbook_rows
from genevals.files.text import open_text, read_text, require_file
from genevals.files.yaml import MAX_DEPTH, place_of, read_yaml
from genevals.values import excerpt, read_float

_JSON = json.JSONDecoder(parse_float=read_float)
_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def read_rows(path: Path, wanted: Collection[str] = (), sheet: str | None = None) -> Iterator[Row]:
    """Each row with its line. `wanted` names the columns of interest: they tell the header from a title above it,
    and a column whose name differs from one of them only in case or spacing takes its spelling."""
    require_file(path)
    suffix = path.suffix.casefold()
    rows: Iterable[tuple[int, Any]]
    if suffix in (".csv", ".tsv", ".txt"):
        rows = csv_rows(path, wanted)
    elif suffix in (".xlsx", ".xlsm", ".xls"):
        rows = workbook_rows(path, wanted, sheet)
    elif suffix in _READERS:
        rows = _READERS[suffix](path)
    else:
        formats = [".csv", ".tsv", ".xlsx", *_READERS]
        raise InvalidInput(f"`{suffix}` is not a known format{suggest(suffix, formats)}", Place(str(path)))
    return _respelled(rows, wanted, path)


def _respelled(rows: Iterable[tuple[int, Any]], wanted: Collection[str], path: Path) -> Iterator[Row]:
    spellings = {spelling_key(name): name for name in wanted}
    right: set[str] = set(wanted)
    for line, row in rows:
        if not isinstance(row, dict):
            raise InvalidInput(f"a row needs named fields, and got {excerpt(row)}", Place(str(path), line))
        if not row.keys() <= right:
            right.update(name for name in row if spelling_key(name) not in spellings)
            for name in sorted(row.keys() - right):
                if (spelling := spellings[spelling_key(name)]) not in row:
                    row = {spelling if key == name else key: value for key, value in row.items()}
        if row:
            yield line, row


def _parse(text: str, path: Path, line: int) -> Any:
    try:
        value = _JSON.decode(text)
        if text.count("[") + text.count("{") > MAX_DEPTH and _too_deep(value):
            raise RecursionError
    except RecursionError:
        raise InvalidInput(f"is nested more than {MAX_DEPTH} levels deep", Place(str(path), line)) from None
    except json.JSONDecodeError as error:
        place = Place(str(path), line + error.lineno - 1)
        raise InvalidInput(f"is not valid JSON: {error.msg} (column {error.colno})", place) from None
    except ValueError:
        raise InvalidInput("holds a number with too many digits", Place(str(path), line)) from None
    return value


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        children = (item for node in level for item in (node.values() if isinstance(node, dict) else node))
        if not (level := [item for item in children if isinstance(item, dict | list)]):
            return False
    return True


def _jsonl_rows(path: Path) -> Iterator[tuple[int, Any]]:
    with open_text(path) as file:
        for line, text in enumerate(file, 1):
            if not text.isspace():
                yield line, _parse(text.rstrip(), path, line)


def _json_rows(path: Path) -> Iterator[tuple[int, Any]]:
    text = read_text(path)
    if re.search(r"\}[ \t]*\n\{", text) and not text.lstrip().startswith("["):
        yield from _jsonl_rows(path)  # As pandas and many exporters write under this suffix.
        return
    rows = _listed(_parse(text, path, 1), path)
    if not text.lstrip().startswith("["):
        yield from ((1, row) for row in rows)
        return
    line, seen, end = 1, 0, text.index("[") + 1
    for row in rows:
        start = _BETWEEN_ITEMS.match(text, end).end()  # type: ignore[union-attr]
        line, seen, end = line + text.count("\n", seen, start), start, _JSON.raw_decode(text, start)[1]
        yield line, row


def _yaml_rows(path: Path) -> Iterator[tuple[int, Any]]:
    rows = _listed(read_yaml(path) or [], path)
    return ((place_of(rows, [number], Place("")).line or 1, row) for number, row in enumerate(rows))


def _listed(document: Any, path: Path) -> list[Any]:
    """The rows of a file that is a list, or has one under its only key."""
    if isinstance(document, Mapping) and len(document) == 1:
        (document,) = document.values()
    if not isinstance(document, list):
        raise InvalidInput("needs a list of rows", Place(str(path), 1))
    return document


def _parquet_rows(path: Path) -> Iterator[tuple[int, Any]]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            batches = file.iter_batches(batch_size=256)
            yield from enumerate((row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict")), 1)
    except (pyarrow.ArrowException, OSError) as error:
        raise InvalidInput(f"is not a readable Parquet file: {error}", Place(str(path))) from None


_READERS: dict[str, Callable[[Path], Iterable[tuple[int, Any]]]] = {
    ".jsonl": _jsonl_rows,
    ".ndjson": _jsonl_rows,
    ".json": _json_rows,
    ".yaml": _yaml_rows,
    ".yml": _yaml_rows,
    ".parquet": _parquet_rows,
}
