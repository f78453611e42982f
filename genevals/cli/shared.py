"""What several commands have in common."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from genevals.errors import InvalidInput, Place

Command = TypeVar("Command", bound=Callable[..., Any])

File = click.Path(path_type=Path)


def baseline_option(command: Command) -> Command:
    says = "Gate on a regression from this run or baseline file, or from a folder's newest whole run that passed."
    return click.option("--baseline", type=File, metavar="RUN", help=says)(command)


def ci_file_options(command: Command) -> Command:
    command = click.option("--markdown", type=File, metavar="FILE", help="Also append a Markdown summary.")(command)
    return click.option("--junit", type=File, metavar="FILE", help="Also write JUnit XML.")(command)


def write_new(path: Path, content: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(content)
    except OSError as error:
        cause = "exists already, and is left as it is" if path.is_file() else f"cannot be written: {error.strerror}"
        raise InvalidInput(cause, Place(str(path))) from None
