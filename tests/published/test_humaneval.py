"""HumanEval (Chen et al. 2021), and four models' completions from LDB (Zhong et al. 2024)."""

import json
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")

CHECK = {"setup": "{{ prompt }}", "tests": "{{ test }}\ncheck({{ entry_point }})"}
# It is right, and needs a little over the 3 s that the recorded results allowed.
SLOW = ("HumanEval/129", "gpt-4-1106-preview")


def rows(data, name):
    return [json.loads(line) for line in (data / "humaneval" / name).read_text(encoding="utf-8").splitlines()]


def verdicts(project, cases, check):
    project.write("cases.jsonl", cases)
    done = project.run({"cases": "cases.jsonl", "checks": [{"unit_tests": check}]})
    assert done.exit_code != 2, done.output
    return {row["case"]: row["checks"][0] for row in done.results}


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_every_canonical_solution_passes(project, data, sandbox):
    cases = [{**row, "output": row["canonical_solution"]} for row in rows(data, "problems.jsonl")]
    found = verdicts(project, cases, {**CHECK, "sandbox": sandbox})
    assert [verdict["status"] for verdict in found.values()] == ["pass"] * 164


def test_completions_agree_with_a_process_for_each(project, data):
    problems = {row["id"]: row for row in rows(data, "problems.jsonl")}
    cases = [{**problems[row["task_id"]], **row, "output": row["code"]} for row in rows(data, "completions.jsonl")]
    found = verdicts(project, cases, {**CHECK, "timeout": 3})
    assert len(found) == 656
    for case in cases:
        verdict = found[case["id"]]
        result = "timeout" if verdict.get("code") == "timeout" else verdict["status"]
        expected = {"pass", "timeout"} if (case["task_id"], case["model"]) == SLOW else {case["result_here"]}
        assert result in expected, (case["id"], verdict)


def test_the_tests_as_published_call_nothing_and_are_an_error(project, data):
    cases = [{**row, "output": row["canonical_solution"]} for row in rows(data, "problems.jsonl")]
    found = verdicts(project, cases, {**CHECK, "tests": "{{ test }}"})
    assert [(verdict["status"], verdict["code"]) for verdict in found.values()] == [("error", "no_assertion")] * 164
