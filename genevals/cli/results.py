"""The commands for the results of runs: `report`, `export` and `merge`."""

from __future__ import annotations

from pathlib import Path

import click

from genevals import api
from genevals.api import exports, merging
from genevals.api.exports import write_ci_files
from genevals.cli.arguments import File, baseline_option, ci_file_options
from genevals.report.terminal import print_summary
from genevals.report.widgets import console
from genevals.store import RunFolder


@click.command()
@click.argument("run", type=File)
@click.option("--open", "open_", is_flag=True, help="Open it in the browser.")
@ci_file_options
def report(run: Path, open_: bool, junit: Path | None, markdown: Path | None) -> None:
    """Rebuild a run's summary and HTML report, without calling a model.

    RUN is a run's folder, or a folder of runs, which stands for its newest.
    """
    rebuilt = api.conclude(RunFolder.open(run), marks_all=True)
    print_summary(console(), rebuilt.findings, rebuilt.report, exiting=False)
    write_ci_files([rebuilt], junit, markdown)
    if open_:
        click.launch(rebuilt.report.resolve().as_uri())


@click.command()
@click.argument("run", type=File)
@click.option("--out", type=File, required=True, metavar="FILE", help="A new .csv, .xlsx or .parquet file.")
def export(run: Path, out: Path) -> None:
    """Write a run's results as a table: a row for each output and check."""
    exports.export(api.load_run(run), out)
    click.echo(f"Wrote {out}.")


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
    print_summary(console(), run.findings, run.report)
    write_ci_files([run], junit, markdown)
    ctx.exit(run.exit_code)
