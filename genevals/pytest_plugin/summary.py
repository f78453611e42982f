"""Closes the session's runs, and shows their tables in pytest's summary."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from rich.console import Console

from genevals import api
from genevals.api.asserting import SUITE_NAME, gather_assertions
from genevals.api.running import REPORTS
from genevals.model.errors import InvalidInput
from genevals.pytest_plugin.runs import begun, out_folder
from genevals.pytest_plugin.spool import spool_of
from genevals.report.terminal import print_summary

PIPED_WIDTH = 140


class Tables:
    def __init__(self, runs: list[api.Run], problems: list[str]) -> None:
        self.runs, self.problems = runs, problems

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("genevals")
        width = None if terminalreporter.hasmarkup else PIPED_WIDTH
        out = Console(
            markup=False, highlight=False, emoji=False, force_terminal=terminalreporter.hasmarkup, width=width
        )
        with out.capture() as drawn:
            for run in self.runs:
                print_summary(out, run.findings, Path(os.path.relpath(run.report)), exiting=False)
        terminalreporter.write(drawn.get())
        for problem in self.problems:
            terminalreporter.line(problem, red=True)


def end_session(session: pytest.Session) -> None:
    config = session.config
    for run in config.stash.get(begun, {}).values():
        if run.started and run.ended is None:
            # After `-x` people change their code, so those answers must not be carried into the next run.
            if session.shouldfail or session.shouldstop:
                run.started.execution.interrupt("pytest stopped early", resumable=False)
            elif session.exitstatus == pytest.ExitCode.INTERRUPTED:
                run.started.execution.interrupt()
            with suppress(InvalidInput):
                run.finished()
    if hasattr(config, "workerinput"):
        return
    spool, problems = spool_of(config), []
    runs = [api.load_run(pointer.read_text(encoding="utf-8")) for pointer in spool.glob("*.run")]
    runs.sort(key=lambda run: run.folder.manifest.path)
    if session.exitstatus == pytest.ExitCode.OK and not all(run.ok for run in runs):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED  # The gates' tests were deselected, and all the cases ran.
    try:
        asserted = gather_assertions(spool, out_folder(config, SUITE_NAME), config.invocation_params.dir / REPORTS)
        runs += [] if asserted is None else [asserted]
    except InvalidInput as error:
        problems.append(str(error))
    shutil.rmtree(spool)
    if runs or problems:
        config.pluginmanager.register(Tables(runs, problems))
