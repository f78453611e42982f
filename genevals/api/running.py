"""Composes a run: suite, results, summary, report."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from genevals.api.runs import Run, StrPath, conclude, load_run
from genevals.model.errors import InvalidInput, Place
from genevals.runner import Execution, Means, plan_run
from genevals.store import MANIFEST, Manifest, Result, RunFolder, is_same, record_run
from genevals.suite import Selection, Suite, load_suite
from genevals.targets import Policy

if TYPE_CHECKING:
    from genevals.analysis.comparison.snapshot import Snapshot

REPORTS = Path("reports")


class Watcher:
    """Follows a run. `result` is called in the run's own thread."""

    def begin(self, manifest: Manifest, folder: Path) -> None:
        pass

    def result(self, result: Result) -> None:
        pass


@dataclass(frozen=True)
class Started:
    """A run that is under way."""

    execution: Execution
    finish: Callable[[], Run]
    """Waits for its end, and writes the summary and the report."""


def load_baseline(path: StrPath | None) -> Snapshot | None:
    if path is None:
        return None
    from genevals.analysis.comparison import snapshot  # Only a baseline pays for importing numpy.

    return snapshot.load_baseline(path)


def finished(suite: Suite, folder: Path | None, selection: Selection) -> Run | None:
    """The finished run of this very suite and selection, if the folder holds one."""
    if folder is None or not (folder / MANIFEST).is_file():
        return None
    earlier = RunFolder.open(folder).manifest
    return load_run(folder) if earlier.state == "finished" and is_same(earlier, plan_run(suite, selection)) else None


@contextmanager
def start(
    suite: Suite,
    selection: Selection,
    means: Means,
    watcher: Watcher,
    out: StrPath | None = None,
    baseline: StrPath | None = None,
    restart: bool = False,
    resume: bool = False,
    reports: Path = REPORTS,
) -> Iterator[Started]:
    if restart and resume:
        raise InvalidInput("--restart and --resume exclude each other")
    manifest = plan_run(suite, selection)
    earlier = load_baseline(baseline)  # Before any model is called.
    with record_run(manifest, Path(out) if out else None, reports, restart, resume) as recorder:
        watcher.begin(recorder.manifest, recorder.path)
        execution = Execution(suite, selection, means, recorder, watcher.result)

        def finish() -> Run:
            try:
                execution.wait()
            except OSError as error:
                cause = f"cannot write the run: {error.strerror}; --resume continues it"
                raise InvalidInput(cause, Place(str(recorder.path))) from None
            return conclude(recorder.folder, earlier)

        execution.start()
        yield Started(execution, finish)


def run(
    suite: StrPath | Mapping[str, Any] | Suite,
    *,
    out: StrPath | None = None,
    targets: Sequence[str] = (),
    keyword: str | None = None,
    limit: int | None = None,
    shard: tuple[int, int] | None = None,
    baseline: StrPath | None = None,
    offline: bool = False,
    cache: bool = True,
    max_cost: float | None = None,
    restart: bool = False,
    resume: bool = False,
    processes: int | None = None,
    scheduler: str | None = None,
    watcher: Watcher | None = None,
) -> Run:
    """Runs a suite: a file, a mapping with the same keys, or one from `load_suite`.

    `keyword` is `-k`; the other options are as in `genevals run`. Raises InvalidInput where that exits with 2.
    """
    loaded = suite if isinstance(suite, Suite) else load_suite(suite)
    selection = Selection((targets,) if isinstance(targets, str) else tuple(targets), keyword, limit, shard)
    means = Means(Policy(cache=cache, offline=offline, max_cost=max_cost), scheduler, processes)
    with start(loaded, selection, means, watcher or Watcher(), out, baseline, restart, resume) as started:
        return started.finish()
