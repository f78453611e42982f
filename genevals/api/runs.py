"""A finished run, as programs see it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from genevals.analysis import summarize
from genevals.model.errors import InvalidInput, Place
from genevals.report.html import write_report
from genevals.store import BASELINE, REPORT, SUMMARY, Result, RunFolder, builtins, write_json

if TYPE_CHECKING:
    from pandas import DataFrame

StrPath = str | os.PathLike[str]

_RESULT_COLUMNS = ("target", "case", "repeat", "output", "latency", "cost", "cached")
_CHECK_COLUMNS = ("status", "score", "reason", "code", "gold")


@dataclass(frozen=True)
class Run:
    folder: RunFolder = field(repr=False)
    summary: dict[str, Any] = field(repr=False)
    """The content of `summary.json`."""

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def report(self) -> Path:
        return self.path / REPORT

    @property
    def exit_code(self) -> int:
        """0: every gate holds. 1: a gate failed. 3: none failed, but the result is undecided."""
        return int(self.summary["exit_code"])

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        """So that `assert genevals.run(...)` is never green by accident."""
        return self.ok

    def __repr__(self) -> str:
        return f"<Run {self.path}: {self.summary['status']}, {self.summary['reason']}>"

    def __fspath__(self) -> str:
        return str(self.path)

    def results(self) -> Iterator[Result]:
        """The lines of `results.jsonl`, in the order in which they arrived."""
        return self.folder.results()

    def to_frame(self) -> DataFrame:
        """A row for each target, case, repeat and check, in the suite's order. Slice fields are `by.FIELD`."""
        import pandas

        rows = [
            {
                **{name: getattr(result, name) for name in _RESULT_COLUMNS},
                "check": check.name,
                **{name: getattr(check, name) for name in _CHECK_COLUMNS},
                **dict(zip(("expected", "predicted"), check.classes or (None, None), strict=True)),
                "tags": ", ".join(result.tags),
                **{f"by.{name}": value for name, value in result.slices.items()},
            }
            for result in sorted(self.results(), key=lambda result: (result.index, result.target, result.repeat))
            for check in result.checks
        ]
        first = ["target", "case", "repeat", "check", *_CHECK_COLUMNS[:3], "output"]
        return pandas.DataFrame(rows, columns=list(dict.fromkeys([*first, *(rows[0] if rows else ())])))


def conclude(folder: RunFolder, baseline: Any = None) -> Run:
    """Analyses a run's results, and writes its summary and report."""
    try:
        if baseline is not None:  # Kept, so that a rebuilt summary has its gate too.
            baseline.write(folder.path / BASELINE)
        summary = builtins(summarize(folder))
        write_json(folder.path / SUMMARY, summary)
        write_report(folder, summary)
    except OSError as error:
        cause = f"cannot write the summary and report: {error.strerror}; the results are kept for `genevals report`"
        raise InvalidInput(cause, Place(str(folder.path))) from None
    return Run(folder, summary)


def load_run(path: StrPath) -> Run:
    """Opens a run's folder, or the newest run in a folder of runs. It writes nothing."""
    folder = RunFolder.open(path)
    try:
        summary = json.loads((folder.path / SUMMARY).read_bytes())
    except (OSError, ValueError):
        summary = None
    is_current = summary is not None and folder.manifest.state == "finished" and not summary["partial"]
    return Run(folder, summary if is_current else builtins(summarize(folder)))
