"""`genevals baseline`."""

from __future__ import annotations

from pathlib import Path

import click

from genevals.cli.shared import File


@click.command()
@click.argument("run", type=File)
@click.option("--out", type=File, required=True, metavar="FILE", help="Where to save it. Replaces an older baseline.")
def baseline(run: Path, out: Path) -> None:
    """Save a run as a small file to commit, for `genevals run --baseline`.

    It holds ids, verdicts, scores and checksums, and no text of a case or an output. A folder of runs means its
    newest whole run that passed; to accept a run that did not, name that run's own folder.
    """
    from genevals.analysis.comparison import baseline_source
    from genevals.api.decisions import save_baseline
    from genevals.store import RunFolder

    source = baseline_source(run)
    path = save_baseline(source, out)
    size = f"{path.stat().st_size / 1000:,.1f} kB"
    click.echo(f"Saved {source} as {path} ({size}). Use it with `genevals run --baseline {path}`.")
    if source != run and (newest := RunFolder.open(run).path) != source:
        click.echo(f"{newest} did not pass or is a selection. To accept it: `genevals baseline {newest} --out {path}`.")
