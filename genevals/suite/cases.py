"""A suite's cases, in place or from files. Large files are read anew on each pass, so memory stays flat."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from genevals.case import Case
from genevals.errors import InvalidInput, Place, suggest
from genevals.files import read_rows
from genevals.options import Filled, Options, Truth
from genevals.parsing import Parser
from genevals.values import as_data, as_list, as_text, is_blank

KEEP_IN_MEMORY_BYTES = 8_000_000
MAX_COMPLAINTS = 20

Rows = Callable[[], Iterable[tuple[int | None, Mapping[str, Any]]]]


class Join(Options):
    """Adds the fields of the matching row of another file."""

    fixed: ClassVar = frozenset({"file", "key", "sheet"})

    file: Filled = Field(description="The other file.")
    key: Filled = Field("id", description="The field to match. On a side that lacks it, the id stands in.")
    sheet: Filled | None = Field(None, description="Which sheet of a workbook.")


class CaseFile(Options):
    """Cases from a CSV, TSV, JSON, JSONL, YAML, xlsx or Parquet file."""

    fixed: ClassVar = frozenset({"file", "id", "target", "output", "repeats", "sheet"})

    file: Filled = Field(description="Its format goes by its suffix.")
    id: Filled | None = Field(None, description="The field that identifies a case. Default: `id`, else the row number.")
    target: Filled | None = Field(None, description="Long form: the field that says whose output the row holds.")
    output: Filled = Field("output", description="The field with the recorded output, when there are no `targets`.")
    repeats: Truth = Field(False, description="Rows that share an id are samples of one case, even without `target`.")
    sheet: Filled | None = Field(None, description="Which sheet of a workbook.")
    join: Annotated[tuple[Join, ...], BeforeValidator(as_list, json_schema_input_type=Join | list[Join])] = Field(
        (), description="A join, or a list of them."
    )


@dataclass
class Cases:
    """Iterable any number of times. `survey` fills in what is known of them."""

    rows: Rows
    file: str
    id_field: str = "id"
    target_field: str | None = None
    output_field: str = "output"
    long_form: bool = False
    """Several rows may share an id."""
    joins: list[tuple[Join, dict[str, Mapping[str, Any]]]] = field(default_factory=list)
    small: bool = True

    count: int = 0
    """How many distinct ids."""
    fields: set[str] = field(default_factory=set)
    ids_by_target: Counter[str] = field(default_factory=Counter)
    most_repeats: int = 1
    _kept: list[Case] | None = None

    def __iter__(self) -> Iterator[Case]:
        return self._read() if self._kept is None else iter(self._kept)

    def survey(self, parser: Parser) -> None:
        """Reads every row once, so that a broken one stops the suite before any model is called."""
        kept: list[Case] = []
        lines: dict[str, int | None] = {}
        duplicates = 0
        for case in self._read():
            if not self.long_form and case.id in lines and (duplicates := duplicates + 1) <= MAX_COMPLAINTS:
                parser.complain(
                    f"the id `{case.id}` is also on line {lines[case.id]}; "
                    "if the rows are outputs for one case, give `cases` a `target` or `repeats: true`",
                    Place(self.file, case.line),
                )
            lines.setdefault(case.id, case.line)
            self.fields.update(case.vars)
            if case.target:
                self.ids_by_target[case.target] += not case.repeat
                self.most_repeats = max(self.most_repeats, case.repeat + 1)
            if self.small:
                kept.append(case)
        self.count = len(lines)
        self._kept = kept if self.small else None

    def row_of(self, target: str, case: Case) -> Case | None:
        """In long form, another target's row for the same case."""
        return self._by_target.get((target, case.id, case.repeat)) or self._by_target.get((target, case.id, 0))

    @cached_property
    def _by_target(self) -> dict[tuple[str | None, str, int], Case]:
        return {(case.target, case.id, case.repeat): case for case in self}

    def _read(self) -> Iterator[Case]:
        indexes: dict[str, int] = {}
        repeats: Counter[tuple[int, str]] = Counter()
        for number, (line, row) in enumerate(self.rows()):
            naming = row
            if "vars" in row and isinstance(row["vars"], Mapping):
                # An `id` beside `vars` names the case, and one inside is a field like any other.
                beside = {key: value for key, value in row.items() if key != "vars"}
                naming, row = {**row["vars"], **beside}, {**beside, **row["vars"]}
            if isinstance(row.get("checks"), list):
                raise InvalidInput("`checks` stand only in the suite: data is never code", Place(self.file, line))
            has_id = self.id_field in naming or self.id_field != "id"
            id_ = self._required(naming, self.id_field, line) if has_id else str(number + 1)
            for join, others in self.joins:
                row = {**self._joined(join, others, row, id_, line), **row}
            tags = _tags(naming.get("tags", row.get("tags"))) if "tags" in row else ()
            if not self.long_form:
                yield Case(id_, row, tags, number, line)
                continue
            target = self._required(row, self.target_field, line) if self.target_field else "recorded"
            index = indexes.setdefault(id_, len(indexes))
            yield Case(id_, row, tags, index, line, target, repeats[index, target])
            repeats[index, target] += 1

    def _required(self, row: Mapping[str, Any], name: str, line: int | None) -> str:
        if not (value := as_text(row.get(name)).strip()):
            cause = f"`{name}` is empty" if name in row else f"has no field `{name}`{suggest(name, row)}"
            raise InvalidInput(cause, Place(self.file, line))
        return value

    def _joined(
        self, join: Join, others: Mapping[str, Mapping[str, Any]], row: Mapping[str, Any], id_: str, line: int | None
    ) -> Mapping[str, Any]:
        key = as_text(row[join.key]).strip() if join.key != "id" and join.key in row else id_
        if join.key != "id" and join.key not in row and join.key not in (other := next(iter(others.values()), {})):
            hint = suggest(join.key, [*row, *other])
            raise InvalidInput(f"neither this row nor {join.file} has `{join.key}`{hint}", Place(self.file, line))
        if key not in others:
            raise InvalidInput(f"{join.file} has no row for `{key}`", Place(self.file, line))
        return others[key]


def cases_from_file(source: CaseFile, folder: Path, wanted: Collection[str], sampled: bool, parser: Parser) -> Cases:
    """`wanted` are the fields that the suite reads. `sampled`: it asks for pass@K, so ids may repeat."""
    path = folder / source.file
    parser.files.update([path, *(folder / join.file for join in source.join)])
    named = (source.id or "id", source.target, source.output, "tags", *(join.key for join in source.join))
    columns = {*wanted, *filter(None, named)}
    return Cases(
        rows=lambda: read_rows(path, columns, source.sheet),
        file=str(path),
        id_field=source.id or "id",
        target_field=source.target,
        output_field=source.output,
        long_form=bool(source.target or source.repeats or sampled),
        joins=[(join, _index(join, folder / join.file, columns)) for join in source.join],
        small=path.is_file() and path.stat().st_size <= KEEP_IN_MEMORY_BYTES and path.suffix.casefold() != ".parquet",
    )


def _index(join: Join, path: Path, columns: Collection[str]) -> dict[str, Mapping[str, Any]]:
    rows: dict[str, Mapping[str, Any]] = {}
    for line, row in read_rows(path, columns, join.sheet):
        if is_blank(key := row.get(join.key, row.get("id"))):
            raise InvalidInput(f"has no `{join.key}` to join by{suggest(join.key, row)}", Place(str(path), line))
        if rows.setdefault(as_text(key).strip(), row) is not row:
            raise InvalidInput(f"a second row for `{key}`; a joined file has one for each key", Place(str(path), line))
    return rows


def _tags(value: Any) -> tuple[str, ...]:
    data = as_data(value)
    items = data if isinstance(data, list | tuple) else re.split("[,;]", as_text(data))
    return tuple(dict.fromkeys(tag for item in items if (tag := as_text(item).strip())))
