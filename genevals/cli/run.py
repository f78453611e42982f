"""`genevals run`."""

from __future__ import annotations

import re
import signal
import threading
from pathlib import Path

import click

from genevals import api
from genevals.api.exports import write_ci_files
from genevals.cli.arguments import File, baseline_option, ci_file_options, load_suites
from genevals.cli.progress import Progress
from genevals.report.terminal import print_summary
from genevals.report.widgets import console
from genevals.runner import Means, count_calls
from genevals.store import folder_name
from genevals.suite import Selection, Suite
from genevals.targets import Policy


def _shard(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    if not (match := re.fullmatch(r"(\d+)/(\d+)", value)) or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("write I/N with I from 1 to N, as in 2/4")
    return int(match[1]), int(match[2])


@click.command()
@click.argument("paths", nargs=-1, required=True, type=File, metavar="SUITE_OR_FOLDER...")
@click.option("--out", type=File, help="The run's folder. Default: a new one under reports/SUITE/.")
@click.option("--target", "targets", multiple=True, metavar="NAME", help="Only this target. May be repeated.")
@click.option("-k", "keyword", metavar="EXPR", help="Only cases whose id or tags match, as in 'vpn and not slow'.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Only the first N cases.")
@baseline_option
@click.option("--offline", is_flag=True, help="Call no model: an answer that is not cached is an error.")
@click.option("--no-cache", is_flag=True, help="Neither read nor keep cached answers.")
@click.option("--resume", is_flag=True, help="Continue an interrupted run, keeping its results as they are.")
@click.option("--restart", is_flag=True, help="Set aside any unfinished run in the --out folder.")
@click.option("--dry-run", is_flag=True, help="Count the calls that are not cached, and make none.")
@click.option("--max-cost", type=click.FloatRange(min=0), metavar="USD", help="Stop once this much is spent.")
@click.option("--shard", callback=_shard, metavar="I/N", help="Only this part of the cases, for `genevals merge`.")
@click.option("--processes", type=click.IntRange(min=1), metavar="N", help="For heavy checks. Default: as pays.")
@click.option("--scheduler", metavar="ADDRESS", help="Send heavy checks to this Dask cluster.")
@ci_file_options
@click.pass_context
def run(
    ctx: click.Context,
    paths: tuple[Path, ...],
    out: Path | None,
    targets: tuple[str, ...],
    keyword: str | None,
    limit: int | None,
    baseline: Path | None,
    offline: bool,
    no_cache: bool,
    resume: bool,
    restart: bool,
    dry_run: bool,
    max_cost: float | None,
    shard: tuple[int, int] | None,
    processes: int | None,
    scheduler: str | None,
    junit: Path | None,
    markdown: Path | None,
) -> None:
    """Run suites, and print their tables.

    Exits with 0 if every gate holds, 1 if one fails, 2 if a suite or the call is invalid, and 3 if the result is
    undecided.
    """
    suites = load_suites(paths)
    selection = Selection(targets, keyword, limit, shard)
    folders = [out / folder_name(suite.name) if out and len(suites) > 1 else out for suite in suites]
    if len(suites) > 1 and baseline:
        raise click.UsageError("--baseline is a run of one suite; name only that suite")
    if out and len(set(folders)) < len(suites):
        raise click.UsageError("two suites have the same name, and would share a folder under --out")
    chosen = list(zip(suites, folders, strict=True))
    if len(suites) > 1:  # The selection need not match in every suite.
        chosen = [(suite, folder) for suite, folder in chosen if selection.matches(suite)] or chosen
    if dry_run:
        for suite, _ in chosen:
            _print_calls(suite, selection, Policy(cache=not no_cache))
        return
    if threading.current_thread() is threading.main_thread():  # CI cancels a job with SIGTERM.
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, usual))
    runs: list[api.Run] = []
    earlier = [api.finished(*pair, selection) if resume else None for pair in chosen]
    is_resumed = any(done is None for done in earlier)
    for (suite, folder), done in zip(chosen, earlier, strict=True):
        if done is None or not is_resumed:
            means = Means(Policy(cache=not no_cache, offline=offline, max_cost=max_cost), scheduler, processes)
            with (
                Progress() as bar,
                api.start(suite, selection, means, bar, folder, baseline, restart, resume) as started,
            ):
                done = started.finish()
        runs.append(done)
        print_summary(console(), done.findings, done.report)
        if done.findings.partial:
            break
        if max_cost is not None:
            max_cost -= sum(spending.spent or 0 for spending in done.findings.spending.values())
    write_ci_files(runs, junit, markdown)
    codes = [done.exit_code for done in runs]
    if len(chosen) > 1:
        passed, failed = codes.count(0), codes.count(1)
        click.echo(
            f"\n{len(chosen)} suites: {passed} passed, {failed} failed, {len(chosen) - passed - failed} undecided."
        )
    ctx.exit(1 if 1 in codes else max(codes))


def _print_calls(suite: Suite, selection: Selection, policy: Policy) -> None:
    calls = count_calls(suite, selection, policy)
    click.echo(f"{suite.name}: {sum(count.to_make for count in calls.values()):,} calls to make")
    for name, count in calls.items():
        click.echo(f"  {name}: {count.to_make:,} to make, {count.needed - count.to_make:,} cached")
    if suite.judges:
        click.echo("  Calls to judges depend on the answers, and come on top.")
