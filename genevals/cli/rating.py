"""Rating outputs in the terminal, a key for each."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress

import click
from rich.console import Console

from genevals.analysis.calibration.review import Choice, Review, ToRate
from genevals.api.calibration import Rating
from genevals.report.calibration import print_to_rate
from genevals.report.widgets import text

_COMMANDS = [Choice(label=word, key=word[0], text=word) for word in ("note", "skip", "undo", "quit")]


def rate(out: Console, rating: Rating, n: int) -> int:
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
