"""`genevals validate`."""

from __future__ import annotations

from pathlib import Path

import click

from genevals.cli.suites import load_suites
from genevals.report.wording import counted


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="SUITE_OR_FOLDER...")
def validate(paths: tuple[Path, ...]) -> None:
    """Report every mistake in suites, without calling a model."""
    for suite in load_suites(paths):
        sizes = ((suite.cases.count, "case"), (len(suite.subjects), "target"), (len(suite.checks), "check"))
        click.echo(f"{suite.path} is valid: {', '.join(counted(*size) for size in sizes)}.")
