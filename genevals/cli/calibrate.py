"""`genevals calibrate`."""

from __future__ import annotations

import json
from pathlib import Path

import click

from genevals.api import calibration
from genevals.files import UTF_8
from genevals.report.calibration import print_calibration
from genevals.report.widgets import console

File = click.Path(path_type=Path)


@click.command()
@click.argument("run", type=File)
@click.option("--check", metavar="NAME", help="The check to calibrate. Default: the only judge.")
@click.option(
    "--labels",
    type=File,
    multiple=True,
    metavar="FILE",
    help="CSV, xlsx or JSONL with `case` and `label`. May be repeated; replaces the files given before.",
)
@click.option("--sheet", metavar="NAME", help="Which sheet of a workbook holds the labels.")
@click.option(
    "--encoding", default=UTF_8, metavar="NAME", help="Of the text files of labels, such as cp1252 or utf-16."
)
@click.option("--target", metavar="NAME", help="Only this target, which is also the one that the labels rate.")
@click.option("--min", "lowest", type=float, metavar="RATING", help="The lowest rating in the files that passes.")
@click.option("--rival", "rivals", multiple=True, metavar="NAME", help="Also rank this check on the same labels.")
@click.option("--out", type=File, metavar="FILE", help="Default: the check's `calibration`, else in the run's folder.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def calibrate(
    run: Path,
    check: str | None,
    labels: tuple[Path, ...],
    sheet: str | None,
    encoding: str,
    target: str | None,
    lowest: float | None,
    rivals: tuple[str, ...],
    out: Path | None,
    as_json: bool,
) -> None:
    """Measure a check against people's labels, and write its calibration.

    The labels come from the check's `gold`, from `genevals label`, and from files. No model is called.
    """
    report = calibration.calibrate(
        run, check, labels, target=target, min=lowest, rivals=rivals, out=out, sheet=sheet, encoding=encoding
    )
    if as_json:
        click.echo(json.dumps(report, indent=1))
    else:
        print_calibration(console(), report)
