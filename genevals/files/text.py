"""Opens a user's text file, which is UTF-8."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from genevals.errors import InvalidInput, Place, suggest

MAX_WHOLE_FILE_MB = 200
"""For formats that are read in one piece. CSV, TSV, JSONL and Parquet are streamed and have no limit."""


def require_file(path: Path, limit_mb: int | None = None) -> None:
    if not path.is_file():
        siblings = [sibling.name for sibling in path.parent.glob(f"*{path.suffix}")]
        cause = "is a folder, not a file" if path.is_dir() else f"no such file{suggest(path.name, siblings)}"
        raise InvalidInput(cause, Place(str(path)))
    if limit_mb and path.stat().st_size > limit_mb * 1_000_000:
        raise InvalidInput(
            f"is larger than {limit_mb} MB, the limit for this format; JSONL, CSV and Parquet have none",
            Place(str(path)),
        )


@contextmanager
def open_text(path: Path, limit_mb: int | None = None, newline: str | None = None) -> Iterator[TextIO]:
    require_file(path, limit_mb)
    try:
        with path.open(encoding="utf-8-sig", newline=newline) as file:
            yield file
    except UnicodeDecodeError:
        with path.open(encoding="utf-8", errors="replace") as file:
            line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), None)
        raise InvalidInput("is not UTF-8 text; save it as UTF-8", Place(str(path), line)) from None
    except OSError as error:
        raise InvalidInput(f"cannot be read: {error.strerror}", Place(str(path))) from None


def read_text(path: Path) -> str:
    with open_text(path, MAX_WHOLE_FILE_MB) as file:
        return file.read()
