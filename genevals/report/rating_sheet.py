"""A sample as a workbook, for a rater who has no terminal."""

from __future__ import annotations

import io
from pathlib import Path

from genevals.analysis.calibration.review import Review
from genevals.model.errors import InvalidInput, Place
from genevals.store import writing

_TO_FILL_IN = ("label", "rater", "note")


def write_sheet(path: Path, review: Review) -> None:
    """The columns that tell how an output was drawn are hidden, as they give the check's verdict away."""
    import xlsxwriter

    if path.suffix.casefold() != ".xlsx" or path.exists():
        cause = "exists, and may hold labels; name another file" if path.exists() else "needs to end in .xlsx"
        raise InvalidInput(cause, Place(str(path)))
    rows = []
    for item in review["items"]:
        outputs = {"output": item["outputs"][0]}
        if len(item["outputs"]) > 1:
            outputs = dict(zip(("output a", "output b"), item["outputs"], strict=True))
        material = {f"shown: {name}": content for name, content in item["material"].items()}
        rows.append({**material, "rubric": item["rubric"], **outputs, **item["row"], "a_is": item["labels"].get("a")})
    hidden = [*review["items"][0]["row"], "a_is"]
    shown = list(dict.fromkeys(name for row in rows for name in row if name not in hidden))
    columns, content = [*shown, *_TO_FILL_IN, *hidden], io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet, wrapped = book.add_worksheet("labels"), book.add_format({"text_wrap": True, "valign": "top"})
        sheet.set_column(0, len(shown) - 1, 60, wrapped)
        sheet.set_column(len(columns) - len(hidden), len(columns) - 1, options={"hidden": True})
        sheet.freeze_panes(1, 0)
        choices = {"validate": "list", "source": [choice["label"] for choice in review["choices"]]}
        sheet.data_validation(1, len(shown), len(rows), len(shown), choices | {"input_message": review["question"]})
        for at, row in enumerate([dict(zip(columns, columns, strict=True)), *rows]):
            for column, name in enumerate(columns):
                if row.get(name) is not None:
                    sheet.write_string(at, column, str(row[name]))  # Never a formula.
    with writing(path):
        path.write_bytes(content.getvalue())
