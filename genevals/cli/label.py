"""`genevals label`."""

from __future__ import annotations

import getpass
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click
from rich.console import Console

from genevals.analysis.calibration.review import DEFAULT_SIZE, Choice, Review, ToRate
from genevals.api.calibration import Rating
from genevals.report.calibration import print_to_rate
from genevals.report.rating_sheet import write_sheet
from genevals.report.widgets import console, heading, metrics_table, text
from genevals.report.wording import counted

File = click.Path(path_type=Path)

_COMMANDS = [Choice(label=word, key=word[0], text=word) for word in ("note", "skip", "undo", "quit")]


def _user() -> str:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return "rater"


@click.command()
@click.argument("run", type=File)
@click.option("--check", metavar="NAME", help="The check to collect labels for. Default: the only judge.")
@click.option("-n", type=click.IntRange(min=1), default=DEFAULT_SIZE, show_default=True, help="The sample's size.")
@click.option("--target", metavar="NAME", help="Whose outputs to rate, if the run has several targets.")
@click.option("--rater", metavar="NAME", default=_user, help="Who is rating. Default: your login name.")
@click.option("--sheet", type=File, metavar="FILE.xlsx", help="Write the sample to a workbook, to be rated there.")
def label(run: Path, check: str | None, n: int, target: str | None, rater: str, sheet: Path | None) -> None:
    """Rate a sample of a run's outputs, blind to the check's verdicts.

    The sample is drawn to narrow the corrected pass rate most. Each answer is saved at once: run the command again to
    go on, with a larger -n to add to the sample, or with another --rater for a second opinion on the same outputs.
    """
    rating, out = Rating(run, check, target, rater), console()
    command = ["genevals", "calibrate", str(rating.folder.path), "--check", rating.info.name]
    if sheet:
        write_sheet(sheet, review := rating.draw(n))
        advice = f"Wrote {counted(len(review['items']), 'output')} to {sheet}. Fill in the column `label`, then run:"
        command += ["--labels", str(sheet)]
    else:
        saved = _rate(out, rating, min(n, len(rating.population.items)))
        metrics = rating.finish().summary["targets"][rating.target]["checks"][rating.info.name]["metrics"]
        heading(out, f"Saved {counted(saved, 'new label')}.")
        out.print(metrics_table(metrics, ("pass_rate", "corrected_pass_rate", "kappa"), 1))
        advice = "For the whole picture, run:"
    out.print(text(f"{advice} {shlex.join(command)}"), soft_wrap=True)


def _rate(out: Console, rating: Rating, n: int) -> int:
    """Returns how many outputs got a label."""
    ahead, saved = rating.unrated(n), set()
    behind: list[tuple[int, Review, ToRate]] = []
    again: list[tuple[int, Review, ToRate]] = []
    with suppress(EOFError, KeyboardInterrupt, click.Abort):
        while current := again.pop() if again else next(ahead, None):
            place, review, item = current
            out.clear()
            print_to_rate(out, f"{review['check']}: {place} of {n}", item)
            note = ""
            while (answer := _ask(out, review["question"], review["choices"])) == "note":
                note = click.prompt("Note", default="", show_default=False)
            if answer == "quit":
                break
            if answer == "undo":
                again += [current, *behind[-1:]]
                del behind[-1:]
                continue
            behind.append(current)
            if answer != "skip":
                rating.answer(item, answer, note)
                saved.add(place)
    return len(saved)


def _ask(out: Console, question: str, choices: Sequence[Choice]) -> str:
    """One key in a terminal; a line, when the answers are piped in."""
    keys = ["  ".join(f"[{one['key']}]{one['text'][1:]}" for one in group) for group in (choices, _COMMANDS)]
    out.print(text(f"{question}  {keys[0]}", "bold") + text(f"    {keys[1]}", "dim"))
    known = {spelling: one["label"] for one in (*choices, *_COMMANDS) for spelling in (one["key"], one["label"])}
    while True:
        typed = click.getchar() if sys.stdin.isatty() else input()
        if answer := known.get(typed.strip().casefold()):
            return answer
        if not sys.stdin.isatty():  # Passing over it would put every later answer on the wrong output.
            raise click.UsageError(f"{typed!r} is no answer; give one of {', '.join(known)} on each line")
