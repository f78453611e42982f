"""Writes a run in other programs' formats."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from genevals.api.runs import Run, StrPath
from genevals.model.errors import InvalidInput, Place
from genevals.report.junit import junit_xml
from genevals.report.markdown import markdown
from genevals.report.spreadsheets import write_table
from genevals.store import writing


def write_ci_files(runs: Sequence[Run], junit: Path | None, markdown_file: Path | None) -> None:
    """The Markdown is appended, as a GitHub step summary expects."""
    if junit:
        with writing(junit):
            junit.write_bytes(junit_xml((run.folder, run.findings) for run in runs))
    if markdown_file:
        with writing(markdown_file), markdown_file.open("a", encoding="utf-8") as file:
            file.writelines(markdown(run.findings) for run in runs)


def export(run: Run, path: StrPath) -> None:
    """By the file's suffix: .csv, .xlsx or .parquet. A file that exists is refused, lest it be the user's cases."""
    path = Path(path)
    if path.exists():
        raise InvalidInput("exists already; choose another name, or delete it first", Place(str(path)))
    with writing(path):
        write_table(run.to_frame(), path)
