"""The arguments and options that several commands have."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click
from msgspec import Struct
from rich.console import Console

from genevals import store
from genevals.model.errors import InvalidInput, Place, Problem
from genevals.report.widgets import console
from genevals.suite import Suite, load_suite

Command = TypeVar("Command", bound=Callable[..., Any])
Record = TypeVar("Record", bound=Struct)

File = click.Path(path_type=Path)


def baseline_option(command: Command) -> Command:
    says = "Gate on a regression from this run or baseline file, or from a folder's newest whole run that passed."
    return click.option("--baseline", type=File, metavar="RUN", help=says)(command)


def ci_file_options(command: Command) -> Command:
    command = click.option("--markdown", type=File, metavar="FILE", help="Also append a Markdown summary.")(command)
    return click.option("--junit", type=File, metavar="FILE", help="Also write JUnit XML.")(command)


def write_new(path: Path, content: str) -> None:
    if path.is_file():
        raise InvalidInput("exists already, and is left as it is", Place(str(path)))
    with store.writing(path), path.open("x", encoding="utf-8") as file:
        file.write(content)


def print_record(record: Record, draw: Callable[[Console, Record], None], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(store.as_json(record), indent=1))
    else:
        draw(console(), record)


PATTERNS = ("*.eval.yaml", "*.eval.yml")


def load_suites(paths: Sequence[Path]) -> list[Suite]:
    """All of them, or the mistakes in all of them."""
    suites: list[Suite] = []
    problems: list[Problem] = []
    for file in dict.fromkeys(file for path in paths for file in _suite_files(path)):
        try:
            suites.append(load_suite(file))
        except InvalidInput as error:
            problems += error.problems
    if problems:
        raise InvalidInput(problems)
    return suites


def _suite_files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    found = sorted(file for pattern in PATTERNS for file in path.rglob(pattern))
    if not (visible := [file for file in found if not any(p.startswith(".") for p in file.relative_to(path).parts)]):
        raise InvalidInput(f"has no suite named like {PATTERNS[0]}", Place(str(path)))
    yield from visible
