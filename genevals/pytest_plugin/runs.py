"""One run for each suite in a pytest session, whose results the tests wait for."""

from __future__ import annotations

import threading
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import pytest
from filelock import FileLock

from genevals import api
from genevals.api.running import REPORTS
from genevals.config.parser import signature
from genevals.model.errors import InvalidInput
from genevals.pytest_plugin.spool import spool_of
from genevals.runner import Means
from genevals.store import Manifest, Result, RunFolder, folder_name
from genevals.suite import Selection, Suite
from genevals.targets import Policy

begun = pytest.StashKey[dict[str, "SuiteRun"]]()


def out_folder(config: pytest.Config, suite: str) -> Path | None:
    out = config.getoption("genevals_out")
    return config.invocation_params.dir / out / folder_name(suite) if out else None


class SuiteRun(api.Watcher):
    manifest: Manifest

    def __init__(self, pointer: Path) -> None:
        self.pointer = pointer
        """Once the run has ended, this file in the spool names its folder."""
        self.results: dict[tuple[str, str], list[Result]] = defaultdict(list)
        self.arrival = threading.Condition()
        self.resources = ExitStack()
        self.started: api.Started | None = None
        self.ended: api.Run | InvalidInput | None = None

    @classmethod
    def launch(cls, suite: Suite, selection: Selection, config: pytest.Config, name: str) -> SuiteRun:
        spool_of(config).mkdir(mode=0o700, exist_ok=True)
        run = cls(spool_of(config) / f"{signature(name)}.run")
        if (first := config.stash.setdefault(begun, {}).setdefault(name, run)) is not run:
            return first  # A file that is named twice is collected twice.
        try:
            if not hasattr(config, "workerinput"):
                run._start(suite, selection, config)
                return run
            # Under xdist, the first worker to get here runs the suite for all of them.
            with FileLock(run.pointer.with_suffix(".lock")):
                if run.pointer.exists():
                    run.ended = earlier = api.load_run(run.pointer.read_text(encoding="utf-8"))
                    run.begin(earlier.folder.manifest, earlier.path)
                else:
                    run._start(suite, selection, config)
                    run.finished()
        except InvalidInput as error:
            run.ended = error
        return run

    def _start(self, suite: Suite, selection: Selection, config: pytest.Config) -> None:
        option = config.option
        policy = Policy(not option.genevals_no_cache, option.genevals_offline, option.genevals_max_cost)
        out, reports = out_folder(config, suite.name), config.invocation_params.dir / REPORTS
        baseline, restart, resume = option.genevals_baseline, option.genevals_restart, option.genevals_resume
        self.started = self.resources.enter_context(
            api.start(suite, selection, Means(policy), self, out, baseline, restart, resume, reports)
        )
        self.started.execution.ended.add_done_callback(lambda _: self._wake())

    def begin(self, manifest: Manifest, folder: Path) -> None:
        self.manifest = manifest
        if manifest.resumed or self.ended is not None:
            for result in RunFolder(folder, manifest).results():
                self.result(result)

    def result(self, result: Result) -> None:
        self.results[result.target, result.case].append(result)
        self._wake()

    def _wake(self) -> None:
        with self.arrival:
            self.arrival.notify()

    def results_of(self, target: str, case: str, repeats: int) -> list[Result]:
        """Waits for them. There are fewer than `repeats` only if the run was stopped."""
        if isinstance(self.ended, InvalidInput):
            raise self.ended
        results, started = self.results[target, case], self.started
        with self.arrival:
            self.arrival.wait_for(lambda: len(results) >= repeats or not started or started.execution.ended.done())
        return sorted(results, key=lambda result: result.repeat)

    def finished(self) -> api.Run:
        if self.ended is None and self.started:
            with self.resources:
                try:
                    self.ended = self.started.finish()
                    self.pointer.write_text(str(self.ended.path), encoding="utf-8")
                except InvalidInput as error:
                    self.ended = error
        if not isinstance(self.ended, api.Run):
            raise self.ended or InvalidInput("the run did not start")
        return self.ended
