import json
import os
import textwrap
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import settings

pytest_plugins = ["tests.servers"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has every model, server, browser and data set, so a skip there hides a fault."""
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of public outputs, human labels and published figures."""
    folder = os.environ.get("GENEVALS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("GENEVALS_DATA does not name the folder of public data")
    return Path(folder).resolve()


@pytest.fixture
def cli():
    """Runs `genevals ARGS` in this process. The result has `exit_code` and `output`."""

    def invoke(*args, input=None):
        from genevals.cli import cli

        return CliRunner().invoke(cli, [str(arg) for arg in args], input=input, catch_exceptions=False)

    return invoke


class Project:
    """An empty working directory in which to write suites and run them through the CLI."""

    def __init__(self, folder, cli):
        self.folder, self.cli, self.runs = folder, cli, 0

    def write(self, name, content):
        """Text is dedented; rows go to a .jsonl file, and other data to YAML."""
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n")
        elif name.endswith(".jsonl"):
            content = "".join(json.dumps(row) + "\n" for row in content)
        else:
            content = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
        return path

    def run(self, suite, *args):
        """`genevals run` on YAML text or a dict. Adds `folder`, `summary`, `results` and `check` to the result."""
        self.write("suite.yaml", suite)
        self.runs += 1
        folder = self.folder / f"run{self.runs}"
        done = self.cli("run", "suite.yaml", "--out", folder, *args)
        if (folder / "summary.json").exists():
            done.folder = folder
            done.summary = json.loads((folder / "summary.json").read_bytes())
            done.results = [json.loads(line) for line in (folder / "results.jsonl").read_bytes().splitlines()]
            targets = done.summary["targets"]
            done.check = lambda name, target=None: targets[target or next(iter(targets))]["checks"][name]
        return done

    def verdict(self, check, output, **fields):
        """What one check, written as in a suite, says of one recorded output."""
        self.write("case.jsonl", [{"output": output, **fields}])
        done = self.run({"cases": "case.jsonl", "checks": [check]})
        assert done.exit_code != 2, done.output
        return done.results[0]["checks"][0]


@pytest.fixture
def project(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GENEVALS_CACHE", raising=False)
    return Project(tmp_path, cli)
