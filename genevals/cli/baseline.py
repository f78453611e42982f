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

    It holds ids, verdicts, scores and checksums, and no text of a case or an output.
    """
    from genevals.api.decisions import save_baseline

    path = save_baseline(run, out)
    click.echo(f"Saved {path} ({path.stat().st_size / 1000:,.1f} kB). Use it with `genevals run --baseline {path}`.")
