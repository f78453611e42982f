"""Grids with a header, as people and spreadsheets save them: any separator, a title on top, empty rows."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from genevals.errors import InvalidInput, Place, suggest
from genevals.files.text import MAX_WHOLE_FILE_MB, open_text, require_file
from genevals.values import as_text, is_blank

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

Row = tuple[int, dict[str, Any]]
Cells = tuple[int, Sequence[Any]]

HEADER_WITHIN = 30
"""The header is looked for among this many rows."""
MAX_CELL_CHARACTERS = 100_000_000


def spelling_key(name: Any) -> str:
    return re.sub(r"[\s_-]+", "_", str(name)[:500].strip().casefold())


def csv_rows(path: Path, wanted: Collection[str]) -> Iterator[Row]:
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    with open_text(path, newline="") as file:
        head = list(islice(file, HEADER_WITHIN))

        def header_with(separator: str) -> tuple[tuple[int, ...], list[str]]:
            rows = list(csv.reader(head, delimiter=separator)) or [[]]
            position, matches = _find_header(list(enumerate(rows)), wanted)
            width = len(rows[position])
            return (matches > 0, width > 1 or matches > 0, -position, matches, width), rows[position]

        separator = max("\t,;|" if path.suffix.casefold() == ".tsv" else ",;\t|", key=lambda s: header_with(s)[0])
        # A space after each of the header's separators is the file's style, not part of its cells.
        later_names = header_with(separator)[1][1:]
        spaced = bool(later_names) and all(name.startswith(" ") for name in later_names)
        reader = csv.reader(chain(head, file), delimiter=separator, strict=True, skipinitialspace=spaced)
        yield from _named(_csv_cells(reader, path), wanted, path)


def _csv_cells(reader: Any, path: Path) -> Iterator[Cells]:
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = f'this row is broken ({error}); a cell that starts with " must end with one, and doubles those inside'
        raise InvalidInput(cause, Place(str(path), line)) from None


def workbook_rows(path: Path, wanted: Collection[str], sheet: str | None) -> Iterator[Row]:
    from zipfile import BadZipFile, ZipFile

    from python_calamine import CalamineError, CalamineWorkbook

    place = Place(str(path))
    require_file(path, MAX_WHOLE_FILE_MB)
    with suppress(BadZipFile), ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > 5 * MAX_WHOLE_FILE_MB * 1_000_000:
            raise InvalidInput(f"unpacks to more than {5 * MAX_WHOLE_FILE_MB} MB; save it as CSV", place)
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            if sheet is not None and sheet not in workbook.sheet_names:
                raise InvalidInput(f"has no sheet `{sheet}`{suggest(sheet, workbook.sheet_names)}", place)
            names = [sheet] if sheet else workbook.sheet_names
            grids = {name: _grid(workbook.get_sheet_by_name(name, load_merged_cells=True)) for name in names}
    except CalamineError as error:
        raise InvalidInput(f"is not a readable workbook: {error}", place) from None
    fits = {name: _find_header(grid[:HEADER_WITHIN], wanted)[1] for name, grid in grids.items() if grid}
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise InvalidInput(f"the sheets {' and '.join(best)} could each hold the rows; choose with `sheet`", place)
    filled = ((line, row) for name in best for line, row in grids[name] if not all(map(is_blank, row)))
    return _named(((line, [_cell(value) for value in row]) for line, row in filled), wanted, path)


def _grid(sheet: CalamineSheet) -> list[Cells]:
    """A cell that is merged over several rows belongs to each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return list(enumerate(rows, 1))


def _cell(value: Any) -> Any:
    """A workbook keeps every number as a float; a whole one was typed without a point."""
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    return value if isinstance(value, str | int) else str(value)


def _find_header(rows: Sequence[Cells], wanted: Collection[str]) -> tuple[int, int]:
    """The header's position, and how many wanted columns it names. With none, it is the first row of several cells."""
    keys = {spelling_key(name) for name in wanted}
    candidates, widest = [], 0
    for position, (_, cells) in enumerate(rows):
        names = [spelling_key(cell) for cell in cells if not is_blank(cell)]
        matches = len(keys.intersection(names))
        # A title is narrower than the header. One cell that looks like a name, such as the language `id`, is data.
        if len(names) > widest or matches > 1:
            candidates.append((matches, len(names) > 1, -position))
        widest = max(widest, len(names))
    matches, _, place = max(candidates, default=(0, False, 0))
    return -place, matches


def _named(rows: Iterator[Cells], wanted: Collection[str], path: Path) -> Iterator[Row]:
    # A row that is only `""` is the empty cell of a file with one column.
    filled = (row for row in rows if not all(map(is_blank, row[1])) or row[1] == [""])
    head = list(islice(filled, HEADER_WITHIN))
    if all(cells == [""] for _, cells in head):
        return
    position = _find_header(head, wanted)[0]
    header_line, header_cells = head[position]
    header = [as_text(cell).strip() for cell in header_cells]
    while not header[-1]:
        header.pop()
    if twice := [name for number, name in enumerate(header) if name and name in header[:number]]:
        raise InvalidInput(f"the header has two columns named `{twice[0]}`", Place(str(path), header_line))
    width = len(header)
    for line, cells in chain(head[position + 1 :], filled):
        if len(cells) != width and (len(cells) < width or not all(map(is_blank, cells[width:]))):
            raise InvalidInput(
                f"this row has {len(cells)} cell{'s' * (len(cells) > 1)}, and the header on line {header_line} has "
                f"{width}; a cell that holds the separator or a line break needs quotes",
                Place(str(path), line),
            )
        if cells != header_cells or width == 1:  # Files that were joined end to end repeat their header.
            yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name}
