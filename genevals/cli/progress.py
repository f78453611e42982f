"""A progress bar that appears only on a terminal, and only once a run has taken a moment."""

from __future__ import annotations

import sys
import threading
from collections import Counter
from pathlib import Path
from typing import Self

import click

from genevals.api import Watcher
from genevals.store import Manifest, Result

APPEARS_AFTER_SECONDS = 0.7


class Progress(Watcher):
    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.over = threading.Event()
        self.drawing: threading.Thread | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.over.set()
        if self.drawing:
            self.drawing.join()

    def begin(self, manifest: Manifest, folder: Path) -> None:
        if manifest.resumed:
            kept = f"{manifest.resumed:,} of {manifest.planned:,} results"
            click.echo(f"Resuming the interrupted run in {folder}, which has {kept}.", err=True)
        if sys.stderr.isatty():
            self.drawing = threading.Thread(target=self._draw, args=(manifest,), daemon=True)
            self.drawing.start()

    def result(self, result: Result) -> None:
        self.statuses[result.status] += 1

    def _draw(self, manifest: Manifest) -> None:
        if self.over.wait(APPEARS_AFTER_SECONDS):
            return
        from rich import progress
        from rich.console import Console

        columns = (
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            "{task.description}",
        )
        with progress.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
            task = bar.add_task("", total=manifest.planned)
            while not self.over.wait(0.1):
                counts = Counter(dict(self.statuses))
                tally = f"[red]{counts['fail']:,} failed[/]  [yellow]{counts['error']:,} errors[/]"
                bar.update(task, completed=manifest.resumed + counts.total(), description=tally, refresh=True)
