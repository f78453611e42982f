"""Whole runs against servers that fail, and runs that are killed."""

import json
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

RUN = [sys.executable, "-m", "genevals", "run", "suite.yaml"]


def suite(project, target, cases):
    project.write("cases.jsonl", [{"id": f"c{number}", "n": number} for number in range(cases)])
    checks = [{"equals": "ANSWER: case {{ n }}"}, {"regex": {"value": "[0-6]$", "gate": {"pass_rate": 0.5}}}]
    return {"prompt": "case {{ n }}", "targets": {"t": target}, "cases": "cases.jsonl", "checks": checks}


def read_run(folder):
    results = [json.loads(line) for line in Path(folder, "results.jsonl").read_bytes().splitlines()]
    checks = json.loads(Path(folder, "summary.json").read_bytes())["targets"]["t"]["checks"]
    return sorted((result["case"], result["output"], result["status"]) for result in results), checks


def test_two_thousand_cases_through_a_flaky_server(project, endpoint):
    endpoint.fault_rate = 0.1
    done = project.run(suite(project, endpoint.openai(concurrency=64, timeout=4, retries=6), 2000))
    assert done.exit_code == 0, done.output
    assert Counter(result["case"] for result in done.results) == {f"c{number}": 1 for number in range(2000)}
    assert done.check("equals")["passed"] == 2000
    assert endpoint.answered == {f"case {number}": 1 for number in range(2000)}
    assert len(endpoint.faults) == 5
    assert endpoint.faults.total() > 150


def test_a_server_that_is_down_leaves_the_run_undecided(project, dead_url):
    done = project.run(suite(project, {"openai": "fake", "base_url": dead_url}, 2000))
    assert done.exit_code == 3
    assert done.check("equals")["errors"] == 2000
    assert f"cannot connect to {dead_url}" in done.output


@pytest.mark.parametrize("kind", ["openai", "http"])
def test_a_killed_run_repeats_only_what_was_in_flight(project, endpoint, kind):
    cases, concurrency, chance = 600, 8, random.Random(kind)
    target = endpoint.openai() if kind == "openai" else {"http": endpoint.url}
    project.write("suite.yaml", suite(project, target | {"concurrency": concurrency}, cases))
    endpoint.latency = 0.01
    before = set()
    resume = ["--resume"] if kind == "http" else []  # A model's answers are in the cache.
    for _ in range(3):
        start, moment = len(endpoint.requests), chance.randrange(20, 130)
        with subprocess.Popen([*RUN, "--out", "broken", *resume], stdout=subprocess.DEVNULL) as run:
            while len(endpoint.requests) < start + moment:
                assert run.poll() is None
                time.sleep(0.001)
            time.sleep(chance.random() * 0.01)
            run.kill()
        sent = [request.prompt for request in endpoint.requests[start:]]
        assert len(before.intersection(sent)) <= concurrency
        before.update(sent)
    last = subprocess.run([*RUN, "--out", "broken", *resume], capture_output=True, text=True)
    assert last.returncode == 0, last.stderr
    assert cases <= len(endpoint.requests) <= cases + 3 * concurrency

    endpoint.latency = 0
    assert project.cli("run", "suite.yaml", "--out", "unbroken", "--no-cache").exit_code == 0
    assert read_run("broken") == read_run("unbroken")


def imports_of_a_run():
    done = subprocess.run([sys.executable, "-X", "importtime", *RUN[1:]], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


def test_a_cached_run_imports_no_sdk(project, endpoint):
    project.run(suite(project, endpoint.openai("gpt-5-mini"), 3))
    imported = imports_of_a_run()
    assert "sqlite3" in imported
    assert not imported & {"openai", "anthropic", "aiohttp", "genai_prices"}
    assert len(endpoint.requests) == 3


def test_a_recorded_run_opens_no_cache(project):
    project.write(".env", "A=b")
    project.write("suite.yaml", {"cases": [{"vars": {"output": "1"}}], "checks": ["json"]})
    assert not imports_of_a_run() & {"sqlite3", "dotenv", "openai", "anthropic", "aiohttp"}
    assert not Path(".genevals").exists()
