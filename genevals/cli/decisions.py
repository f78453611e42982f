"""The commands that decide from finished runs: `compare`, `baseline` and `threshold`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from genevals.cli.arguments import File, print_record
from genevals.report.decisions import print_comparison, print_threshold
from genevals.store.folder import RunFolder, baseline_source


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

    comparison = decisions.comparison_of(before, after, targets=targets)
    print_record(comparison, print_comparison, as_json)
    if not any(check.paired for check in comparison.checks.values()):
        ctx.exit(3)


@click.command()
@click.argument("run", type=File)
@click.option("--out", type=File, required=True, metavar="FILE", help="Where to save it. Replaces an older baseline.")
def baseline(run: Path, out: Path) -> None:
    """Save a run as a small file to commit, for `genevals run --baseline`.

    It holds ids, verdicts, scores and checksums, and no text of a case or an output. A folder of runs means its
    newest whole run that passed; to accept a run that did not, name that run's own folder.
    """
    from genevals.api.decisions import save_baseline

    source = baseline_source(run)
    path = save_baseline(source, out)
    size = f"{path.stat().st_size / 1000:,.1f} kB"
    click.echo(f"Saved {source} as {path} ({size}). Use it with `genevals run --baseline {path}`.")
    if source != run and (newest := RunFolder.open(run).path) != source:
        click.echo(f"{newest} did not pass or is a selection. To accept it: `genevals baseline {newest} --out {path}`.")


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

    print_record(decisions.best_threshold(run, **options), print_threshold, as_json)
