"""`genevals threshold`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from genevals.cli.shared import File


@click.command()
@click.argument("run", type=File)
@click.option("--check", metavar="NAME", help="A `label` check with a `score`, or a scored check with `gold`.")
@click.option("--target", metavar="NAME", help="Needed if several targets have that score.")
@click.option("--miss-cost", type=float, metavar="COST", help="What a missed positive costs.")
@click.option("--false-alarm-cost", type=float, metavar="COST", help="What a false alarm costs. Either defaults to 1.")
@click.option("--min-recall", type=float, metavar="SHARE", help="The best precision with at least this recall.")
@click.option("--min-precision", type=float, metavar="SHARE", help="The best recall with at least this precision.")
@click.option("--beta", type=float, help="The best F-beta. The default goal is F1.")
@click.option("--prevalence", type=float, metavar="SHARE", help="The real share of positives, such as 0.01.")
@click.option("--volume", type=float, metavar="N", help="How many real cases to project the counts to.")
@click.option("--folds", type=int, metavar="K", help="Default: the suite's `folds`.")
@click.option("--json", "as_json", is_flag=True, help="Print the choice as JSON.")
def threshold(run: Path, as_json: bool, **options: Any) -> None:
    """Find the best threshold for what mistakes cost, and what it will do on new cases."""
    from genevals.api import decisions
    from genevals.report.threshold import print_threshold
    from genevals.report.widgets import console

    choice = decisions.threshold(run, **options)
    if as_json:
        click.echo(json.dumps(choice, indent=1))
    else:
        print_threshold(console(), choice)
