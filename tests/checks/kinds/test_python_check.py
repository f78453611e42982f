import pytest


@pytest.mark.parametrize("prefix", ["", "async "])
@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        ("return output == case['city']", "pass", ""),
        ("return False", "fail", 'rejected "Oslo"'),
        ("import numpy; return numpy.float32(1) > 2", "fail", "rejected"),
        ("return 0.7", "pass", ""),
        ("return 0", "fail", "below the minimum"),
        ("return {'pass': False, 'score': 0.9, 'reason': 'rude'}", "fail", "rude"),
        ("return {'score': 0.1, 'reason': 'thin', 'details': {'seen': {1}, 'by': object}}", "fail", "thin"),
        ("from genevals import Verdict; return Verdict.skipped('later')", "skip", "later"),
        ("assert output == 'Bergen', 'wrong city'", "fail", "wrong city"),
        ("assert output == 'Bergen'", "fail", "assert output == 'Bergen'"),
        ("return case['nope']", "error", "KeyError: 'nope' (mine.py:2)"),
        ("raise SystemExit(0)", "error", "SystemExit"),
        ("pass", "error", "returned nothing"),
        ("return 'false'", "error", 'returned "false"'),
        ("return float('nan')", "error", "not a number"),
        ("return {'pass': 'no'}", "error", "true or false"),
        ("return {'pas': False, 'score': 1}", "error", "did you mean `pass`"),
    ],
)
def test_what_a_function_may_return(project, prefix, body, status, reason):
    project.write("mine.py", f"{prefix}def check(output, case):\n    {body}\n")
    verdict = project.verdict({"python": "mine.py:check", "min": 0.5}, "Oslo", city="Oslo")
    assert verdict["status"] == status
    assert reason in (verdict.get("reason") or "")


def test_a_score_that_nothing_bounds_is_not_green(project):
    project.write("mine.py", "def check(output, case):\n    return 0\n")
    assert project.run({"cases": [{"vars": {"output": "x"}}], "checks": [{"python": "mine.py:check"}]}).exit_code == 3


def test_one_scored_case_does_not_hide_three_that_raise(project):
    project.write("mine.py", "def check(output, case):\n    return 1 / int(output)\n")
    cases = [{"vars": {"output": output}} for output in "1000"]
    done = project.run({"cases": cases, "checks": [{"python": "mine.py:check", "min": 0.5}]})
    assert (done.check("python")["passed"], done.check("python")["errors"], done.exit_code) == (1, 3, 3)


def test_a_function_with_other_arguments_stops_the_load(project):
    project.write("mine.py", "def check(output):\n    return True\n")
    done = project.run({"cases": [{"vars": {"output": "x"}}], "checks": [{"python": "mine.py:check"}]})
    assert done.exit_code == 2
    assert "(output, case)" in done.output
