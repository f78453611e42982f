"""`genevals merge`."""

from __future__ import annotations

from pathlib import Path

import click

from genevals.api import merging
from genevals.api.exports import write_ci_files
from genevals.cli.shared import File, baseline_option, ci_file_options
from genevals.report.terminal import console, print_summary


@click.command()
@click.argument("runs", nargs=-1, required=True, type=File, metavar="RUN...")
@click.option("--out", type=File, required=True, help="The folder for the whole run.")
@baseline_option
@ci_file_options
@click.pass_context
def merge(
    ctx: click.Context,
    runs: tuple[Path, ...],
    out: Path,
    baseline: Path | None,
    junit: Path | None,
    markdown: Path | None,
) -> None:
    """Join the shards of a run, and judge its gates.

    Exits as `genevals run` does. A missing, doubled or unfinished shard is an error.
    """
    run = merging.merge(runs, out, baseline)
    print_summary(console(), run.summary, run.report)
    write_ci_files([run], junit, markdown)
    ctx.exit(run.exit_code)
