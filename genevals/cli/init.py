"""`genevals init`."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path

import click

from genevals.cli.shared import File, write_new

STARTER = "example.eval.yaml"


@click.command()
@click.argument("path", type=File, default=".")
def init(path: Path) -> None:
    """Write a small suite that runs at once.

    PATH is the new file, or the folder to put it in.
    """
    path = path if path.suffix in (".yaml", ".yml") else path / STARTER
    write_new(path, files("genevals.cli").joinpath(STARTER).read_text(encoding="utf-8"))
    click.echo(f"Wrote {path}. Run it with:\n\n  genevals run {path}")
