"""`genevals export`."""

from __future__ import annotations

from pathlib import Path

import click

from genevals import api
from genevals.api import exports
from genevals.cli.shared import File


@click.command()
@click.argument("run", type=File)
@click.option("--out", type=File, required=True, metavar="FILE", help="A new .csv, .xlsx or .parquet file.")
def export(run: Path, out: Path) -> None:
    """Write a run's results as a table: a row for each output and check."""
    exports.export(api.load_run(run), out)
    click.echo(f"Wrote {out}.")
