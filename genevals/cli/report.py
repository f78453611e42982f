"""`genevals report`."""

from __future__ import annotations

from pathlib import Path

import click

from genevals import api
from genevals.api.exports import write_ci_files
from genevals.cli.shared import File, ci_file_options
from genevals.report.terminal import console, print_summary
from genevals.store import RunFolder


@click.command()
@click.argument("run", type=File)
@click.option("--open", "open_", is_flag=True, help="Open it in the browser.")
@ci_file_options
def report(run: Path, open_: bool, junit: Path | None, markdown: Path | None) -> None:
    """Rebuild a run's summary and HTML report, without calling a model.

    RUN is a run's folder, or a folder of runs, which stands for its newest.
    """
    rebuilt = api.conclude(RunFolder.open(run))
    print_summary(console(), rebuilt.summary, rebuilt.report, exiting=False)
    write_ci_files([rebuilt], junit, markdown)
    if open_:
        click.launch(rebuilt.report.resolve().as_uri())
