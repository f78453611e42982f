"""A table of results as CSV, xlsx or Parquet, in which no text becomes a formula."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Any

from genevals.model.errors import InvalidInput, Place, suggest

if TYPE_CHECKING:
    from pandas import DataFrame

XLSX_ROWS = 1_048_575
XLSX_CELL = 32_767
_CUT = " […cut]"


def write_table(frame: DataFrame, path: Path) -> None:
    writers = {".csv": _csv, ".xlsx": _xlsx, ".parquet": _parquet}
    if (suffix := path.suffix.casefold()) not in writers:
        raise InvalidInput(f"`{suffix}` is not a format to export to{suggest(suffix, writers)}", Place(str(path)))
    writers[suffix](frame, path)


def _parquet(frame: DataFrame, path: Path) -> None:
    frame.to_parquet(path, index=False)


def _inert(value: Any) -> Any:
    """A spreadsheet computes a CSV cell that starts with one of these, unless an apostrophe comes first."""
    is_formula = isinstance(value, str) and (
        value.lstrip().startswith(tuple("=+-@＝＋－＠")) or value[:1] in ("\t", "\r")
    )
    return f"'{value}" if is_formula else value


def _csv(frame: DataFrame, path: Path) -> None:
    # Quoting all text keeps it in one cell where the separator is a semicolon; the BOM tells Excel that it is UTF-8.
    frame.map(_inert).to_csv(path, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)


def _xlsx(frame: DataFrame, path: Path) -> None:
    from xlsxwriter import Workbook

    if len(frame) > XLSX_ROWS:
        raise InvalidInput(f"a sheet holds {XLSX_ROWS:,} rows, and there are {len(frame):,}; export CSV or Parquet")
    with path.open("wb") as file, Workbook(file, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet("results")
        sheet.freeze_panes(1, 0)
        for row, values in enumerate((tuple(frame.columns), *frame.itertuples(index=False, name=None))):
            for column, value in enumerate(values):
                if isinstance(value, str):  # `write` would guess formulas and links.
                    sheet.write_string(
                        row, column, value if len(value) <= XLSX_CELL else value[: XLSX_CELL - len(_CUT)] + _CUT
                    )
                elif value is not None and value == value:
                    sheet.write(row, column, value)
