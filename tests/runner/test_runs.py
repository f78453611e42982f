"""Results are streamed, kept, resumed and never overwritten."""

import asyncio
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest

import genevals

GENEVALS = [sys.executable, "-m", "genevals"]
RECORDED = {"cases": [{"vars": {"output": "1"}}, {"vars": {"output": "x"}}], "checks": ["json"]}
WAITING_APP = """
    import os, time

    def answer(prompt, case):
        while int(case.id) > 5 and not os.path.exists("go"):
            time.sleep(0.01)
        with open("calls", "a") as calls:
            print(case.id, file=calls)
        return case.id
"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def stuck_run(project):
    """A run in another process that has five of its ten results, and goes on once the file `go` exists."""
    project.write("app.py", WAITING_APP)
    project.write(
        "suite.yaml", {"targets": {"app": {"python": "app.py:answer"}}, "cases": [{}] * 10, "checks": ["json"]}
    )
    with subprocess.Popen([*GENEVALS, "run", "suite.yaml"], stdout=subprocess.PIPE, text=True) as process:
        wait_for(lambda: sum(f.read_text().count("\n") for f in project.folder.glob("reports/*/*/results.jsonl")) == 5)
        yield process
        process.kill()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_is_partial_and_is_resumed(project, stuck_run, stop):
    stuck_run.send_signal(stop)
    said = stuck_run.communicate(timeout=60)[0]
    if stop != signal.SIGKILL:
        assert stuck_run.returncode == 3
        assert "the run is partial, with 5 of 10 results" in said
    partial = genevals.load_run("reports/suite")
    assert (partial.summary["partial"], partial.exit_code, len(partial.to_frame())) == (True, 3, 5)

    with (partial.path / "results.jsonl").open("a") as results:
        results.write('{"target": "app", "case": "6", "rep')
    project.write("go", "")
    done = project.cli("run", "suite.yaml", "--resume")
    assert (done.exit_code, "Resuming the interrupted run" in done.output) == (0, True)
    finished = genevals.load_run("reports/suite")
    assert finished.path == partial.path
    assert sorted(map(int, (project.folder / "calls").read_text().split())) == list(range(1, 11))
    assert sorted(int(result.case) for result in finished.results()) == list(range(1, 11))


def test_two_runs_never_share_a_folder(project, stuck_run):
    (folder,) = project.folder.glob("reports/suite/*")
    assert "another run is writing" in project.cli("run", "suite.yaml", "--out", folder).output
    assert "another run is writing" in project.cli("run", "suite.yaml", "--out", folder, "--restart").output


def test_a_changed_suite_does_not_resume_and_restart_loses_nothing(project, stuck_run):
    stuck_run.kill()
    stuck_run.wait()
    (folder,) = project.folder.glob("reports/suite/*")
    project.write("app.py", "def answer(prompt, case):\n    return 'x'\n")
    assert project.cli("run", "suite.yaml", "--out", folder).exit_code == 2
    assert project.cli("run", "suite.yaml", "--out", folder, "--restart").exit_code == 1
    assert [len(list(genevals.load_run(path).results())) for path in (folder, folder / "superseded-1")] == [10, 5]


def test_a_finished_run_and_the_users_files_are_never_overwritten(project):
    done = project.run(RECORDED)
    assert (done.folder / ".gitignore").read_text() == "*\n"
    for arguments in ([], ["--restart"]):
        assert "holds a finished run" in project.cli("run", "suite.yaml", "--out", done.folder, *arguments).output
    mine = project.write("mine/summary.json", "mine")
    assert project.cli("run", "suite.yaml", "--out", mine.parent).exit_code == 2
    assert mine.read_text() == "mine"
    ignore = project.write(".gitignore", "*.pyc")
    assert project.cli("run", "suite.yaml", "--out", ".").exit_code == 1
    assert ignore.read_text().split()[:3] == ["*.pyc", "run.json", "results.jsonl"]


def test_one_raising_case_does_not_stop_the_others(project):
    project.write("app.py", "def answer(prompt, case):\n    return str(6 // (int(case.id) - 2))\n")
    done = project.run({"targets": {"app": {"python": "app.py:answer"}}, "cases": [{}] * 3, "checks": ["json"]})
    assert {r["case"]: r["status"] for r in done.results} == {"1": "pass", "2": "error", "3": "pass"}
    assert "ZeroDivisionError" in done.output


def test_a_slow_check_does_not_stall_the_requests(project):
    project.write(
        "app.py",
        """
        import threading

        answered, all_answered = [], threading.Event()

        def answer(prompt, case):
            answered.append(case.id)
            if len(answered) == 200:
                all_answered.set()
            return "x"

        def check(output, case):
            return all_answered.wait(30)
        """,
    )
    suite = {"targets": {"app": {"python": "app.py:answer", "concurrency": 2}}, "cases": [{}] * 200}
    assert project.run(suite | {"checks": [{"python": "app.py:check"}]}).exit_code == 0


def test_the_api_works_inside_a_running_event_loop(project):
    async def cell():
        return genevals.run(RECORDED)

    run = asyncio.run(cell())
    assert not run.ok
    assert run.summary == genevals.load_run(run.path).summary
    assert run.to_frame()[["case", "check", "status"]].values.tolist() == [["1", "json", "pass"], ["2", "json", "fail"]]


def test_the_api_takes_functions(project):
    suite = {"targets": {"app": {"python": lambda prompt, case: "7"}}, "cases": [{}]}
    assert genevals.run(suite | {"checks": [{"python": lambda output, case: output == "7"}]}).ok


def test_a_full_disk_loses_nothing(project):
    project.write("cases.jsonl", [{"output": f'"{"x" * 1000}"'}] * 200)
    project.write("suite.yaml", {"cases": "cases.jsonl", "checks": ["json"]})
    full = subprocess.run(
        [*GENEVALS, "run", "suite.yaml"],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert full.returncode in (2, 3)
    assert "cannot write" in full.stdout + full.stderr
    assert "Traceback" not in full.stderr
    assert "Resuming" in project.cli("run", "suite.yaml", "--resume").output
    assert genevals.load_run("reports/suite").summary["targets"]["recorded"]["passed"] == 200


def test_a_folder_that_cannot_be_written(project):
    project.write("suite.yaml", RECORDED)
    done = project.cli("run", "suite.yaml", "--out", "suite.yaml/run")
    assert (done.exit_code, "cannot write the run here" in done.output) == (2, True)


def test_damage_inside_the_results_is_named(project):
    results = project.run(RECORDED).folder / "results.jsonl"
    results.write_text("\0\0\0\n" + results.read_text())
    assert "results.jsonl:1: is damaged" in project.cli("report", results.parent).output


def test_a_finished_run_that_lost_results_is_not_green(project):
    results = project.run(RECORDED).folder / "results.jsonl"
    results.write_text(results.read_text().splitlines(keepends=True)[0])
    assert "has 1 of its 2 results" in project.cli("report", results.parent).output


@pytest.mark.parametrize(
    ("output", "stored"),
    [
        ("a\ud800b", "a\ufffdb"),
        ("a\0b\u2028", "a\0b\u2028"),
        pytest.param("[" * 100_000, "[" * 100_000, id="deep"),
        pytest.param("a b. " * 2_000_000, "a b. " * 2_000_000, id="10 MB"),
    ],
)
def test_awkward_outputs(project, output, stored):
    project.write("cases.jsonl", [{"output": output, "note": output[:9], "tags": [output[:9]]}])
    checks = ["json", "no_secrets", {"contains": "zz"}, {"number": 1}, {"label": "a"}, {"regex": "z$"}]
    done = project.run(
        {"cases": "cases.jsonl", "checks": checks, "by": "note"}, "--junit", "j.xml", "--markdown", "m.md"
    )
    assert done.exit_code == 1
    assert done.results[0]["output"] == stored
    assert [check["status"] for check in done.results[0]["checks"]] == ["fail", "pass", *["fail"] * 4]


def test_a_run_on_recorded_outputs_opens_no_connection_and_imports_nothing_heavy(project):
    project.write("suite.yaml", RECORDED)
    script = """if True:
        import json, sys
        events = []
        sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and events.append(event))
        from genevals.cli import cli
        cli(["run", "suite.yaml"], standalone_mode=False)
        print(json.dumps([events, sorted({"numpy", "pandas", "scipy", "openai", "aiohttp"} & sys.modules.keys())]))
    """
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert json.loads(printed.splitlines()[-1]) == [[], []]


def test_each_suite_gets_its_own_neighbours(project):
    for name, answer in (("a", "1"), ("b", "x")):
        project.write(f"{name}/own_helper.py", f"ANSWER = {answer!r}\n")
        project.write(
            f"{name}/app.py",
            """
            import own_helper as early

            def answer(case):
                import own_helper
                return early.ANSWER + own_helper.ANSWER
            """,
        )
        suite = {"targets": {"app": {"python": "app.py:answer"}}, "cases": [{"id": name}], "checks": ["json"]}
        project.write(f"{name}/{name}.eval.yaml", suite)
    assert project.cli("run", ".", "--out", "all").exit_code == 1
    assert [next(genevals.load_run(f"all/{name}").results()).output for name in "ab"] == ["11", "xx"]
    assert project.cli("run", ".", "-k", "a").exit_code == 0
    assert "holds a finished run" in project.cli("run", ".", "--out", "all").output
    shutil.rmtree("all/b")
    assert "2 suites: 1 passed, 1 failed" in project.cli("run", ".", "--out", "all", "--resume").output


@pytest.mark.parametrize("same_folder", [False, True])
def test_results_of_your_own_code_are_not_reused_unasked(project, stuck_run, same_folder):
    stuck_run.kill()
    stuck_run.wait()
    (folder,) = project.folder.glob("reports/suite/*")
    project.write("go", "")
    done = project.cli("run", "suite.yaml", *(["--out", folder] if same_folder else []))
    assert (done.exit_code, "Resuming" in done.output) == (0, False)
    assert len((project.folder / "calls").read_text().split()) == 5 + 10


@pytest.mark.parametrize("raised", ["pytest.fail.Exception('no')", "asyncio.CancelledError()", "SystemExit(0)"])
def test_whatever_an_async_check_raises_is_that_cases_error(project, raised):
    project.write("c.py", f"import asyncio, pytest\nasync def f(output, case):\n    raise {raised}\n")
    done = project.run(RECORDED | {"checks": [{"python": "c.py:f"}]})
    assert (done.summary["partial"], done.check("python")["errors"]) == (False, 2)
