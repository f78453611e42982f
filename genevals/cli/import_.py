"""`genevals import`."""

from __future__ import annotations

from pathlib import Path

import click

from genevals.cli.shared import File, write_new
from genevals.errors import InvalidInput
from genevals.importers import import_promptfoo
from genevals.suite import load_suite
from genevals.text.printable import printable


@click.group("import")
def import_() -> None:
    """Write a suite from another tool's configuration."""


@import_.command()
@click.argument("config", type=File)
@click.option("--out", type=File, metavar="FILE", help="The new suite. Default: NAME.eval.yaml beside the CONFIG.")
@click.pass_context
def promptfoo(ctx: click.Context, config: Path, out: Path | None) -> None:
    """From a promptfoo configuration in YAML or JSON.

    What cannot be carried over is listed under `todo` in the suite, which cannot pass until that list is gone. The
    exit status is then 3.
    """
    suite, left = import_promptfoo(config)
    out = out or config.with_suffix(".eval.yaml")
    write_new(out, suite)
    click.echo(f"Wrote {out}.")
    try:
        load_suite(out)
    except InvalidInput as error:
        left += error.problems
    if left:
        click.echo("It cannot pass until you have dealt with these:")
        click.echo("\n".join(f"  {printable(str(problem))}" for problem in left))
        ctx.exit(3)
