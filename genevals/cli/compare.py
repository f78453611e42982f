"""`genevals compare`."""

from __future__ import annotations

import json
from pathlib import Path

import click

from genevals.cli.shared import File


class _ManyTargets(click.Command):
    """Reads `--targets A B` as `--targets A --targets B`, since click has no option of any length."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        for arg in args:
            spread += ["--targets", arg] if spread[-2:-1] == ["--targets"] and not arg.startswith("-") else [arg]
        return super().parse_args(ctx, spread)


@click.command(cls=_ManyTargets)
@click.argument("before", type=File, metavar="RUN_A")
@click.argument("after", type=File, required=False, metavar="[RUN_B]")
@click.option("--targets", multiple=True, metavar="A B...", help="Of one run, which to compare. Of two, one of each.")
@click.option("--json", "as_json", is_flag=True, help="Print the comparison as JSON.")
@click.pass_context
def compare(ctx: click.Context, before: Path, after: Path | None, targets: tuple[str, ...], as_json: bool) -> None:
    """Say whether a change is real: two runs, or targets of one run, paired by case.

    Exits with 0 whatever the verdict, and with 3 if nothing pairs. To gate on it, use `genevals run --baseline`.
    """
    from genevals.api import decisions
    from genevals.report.comparison import print_comparison
    from genevals.report.widgets import console

    comparison = decisions.compare(before, after, targets=targets)
    if as_json:
        click.echo(json.dumps(comparison, indent=1))
    else:
        print_comparison(console(), comparison)
    if not any(check["paired"] for check in comparison["checks"].values()):
        ctx.exit(3)
