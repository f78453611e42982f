import asyncio
import shutil
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genevals.checks.unit_tests import UnitTests
from genevals.checks.unit_tests.blocks import python_blocks
from genevals.errors import InstrumentError
from genevals.verdict import Verdict

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")

ADD = "def add(a, b):\n    return a + b\n"
WRONG = "def add(a, b):\n    return abs(a) + b\n"
SETUP = 'import math\n\ndef add(a, b):\n    """The sum."""\n'
ASSERTS = "assert add(1, 2) == 3\nassert add(-1, 2) == 1\nassert add(0, 0) == 0\nassert add(2, 2) == 4\n"
PYTEST = """
import pytest

@pytest.mark.parametrize("a, total", [(1, 3), (-1, 1), (0, 2), (2, 4)])
def test_add(a, total):
    assert add(a, 2) == total
"""
UNITTEST = """
import unittest
from solution import add

class Adding(unittest.TestCase):
    def test_positive(self):
        self.assertEqual(add(1, 2), 3)

    def test_negative(self):
        for a in (0, -1):
            with self.subTest(a):
                self.assertEqual(add(a, 2), a + 2)

if __name__ == "__main__":
    unittest.main()
"""
styles = pytest.mark.parametrize("tests", [ASSERTS, PYTEST, UNITTEST], ids=["asserts", "pytest", "unittest"])


@pytest.fixture(scope="module")
def check():
    """The check alone, with one sandbox for the whole module."""
    resources = {}

    def shared(key, create):
        if key not in resources:
            resources[key] = create()
        return resources[key]

    def verdict(output, tests=ASSERTS, **options):
        try:
            return asyncio.run(UnitTests(tests=tests, **options).check(output, SimpleNamespace(shared=shared)))
        except InstrumentError as error:
            return Verdict.error(error.reason, error.code)

    yield verdict
    for resource in resources.values():
        resource.close()


@pytest.mark.parametrize(
    ("output", "setup"),
    [
        (ADD, None),
        (ADD.replace("\n", "\r\n"), None),
        (f"Sure:\n```python\n{ADD}```\nIt adds.", None),
        (f"```\n{ADD}", None),
        (f"1. Write this:\n   ```py\n   {ADD.replace('    ', '       ')}   ```", None),
        (f"```bash\npip install x\n```\n```python\n{ADD}```\n```python\nprint(add(int(input()), 1))\n```", None),
        (f"```\npip install x\n```\n```\n{ADD}```\n```\n>>> add(1, 2)\n3\n```", None),
        ("```python\nimport operator\n```\nThen\n```python\ndef add(a, b): return operator.add(a, b)\n```", None),
        (f"```python\n{WRONG}```\nOr better:\n```python\n{ADD}```", None),
        (f"```python\n{ADD}```\n```python\nfrom mine import add\ndef test_add(): assert add(1, 1) == 2\n```", None),
        ('def add(a, b):\n    """\n    ```\n    add(1, 2)\n    ```\n    """\n    return a + b', None),
        (ADD + "if __name__ == '__main__':\n    print(add(input(), input()))", None),
        (ADD, SETUP),
        (ADD, "def add(a, b):"),
        ("from __future__ import annotations\n" + ADD, SETUP),
        ("    def add(a, b):\n        return a + b", SETUP),
        ("    return math.fsum([a, b])\n", SETUP),
        ("    return a + b\n", "def add(a, b):"),
        ("```python\n    return a + b\n```", SETUP),
        ("total = a + b\nreturn total", SETUP),
        ("total = a + b\n    return total", SETUP),
        ("    return plus(a, b)\n\ndef plus(a, b):\n    return a + b", SETUP),
    ],
)
def test_the_code_is_found(check, output, setup):
    verdict = check(output, setup=setup)
    assert (verdict.status, verdict.score) == ("pass", 1), verdict.reason


@styles
@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock", "none"])
def test_right_code_passes(check, tests, sandbox):
    verdict = check(ADD, tests, sandbox=sandbox)
    assert (verdict.status, verdict.score) == ("pass", 1), verdict.reason


@pytest.mark.parametrize(
    ("tests", "score", "reason"),
    [
        (ASSERTS, 0.75, "1 of 4 tests failed: `assert add(-1, 2) == 1` failed (left 3, right 1)"),
        (PYTEST, 0.75, "1 of 4 tests failed: test_add[-1-1]: `assert add(a, 2) == total` failed (left 3, right 1)"),
        (
            UNITTEST,
            0.5,
            "1 of 2 tests failed: Adding::test_negative: `self.assertEqual(add(a, 2), a + 2)` failed: 3 != 1",
        ),
        (
            "def check(f):\n    assert f(1, 1) == 2\n    assert f(-1, 1) == 0, 'sign'\ncheck(add)",
            0,
            "1 of 1 tests failed: check(add): `assert f(-1, 1) == 0, 'sign'` failed (left 2, right 0): sign",
        ),
        (
            "assert add(1, 1) == 2\nassert add('a', 'b') == 'ab'",
            0.5,
            "1 of 2 tests failed: assert add('a', 'b') == 'ab': "
            "TypeError: bad operand type for abs(): 'str' (line 2 of the code)",
        ),
    ],
)
def test_the_score_is_the_share_passed_and_the_reason_the_failing_assertion(check, tests, score, reason):
    verdict = check(WRONG, tests)
    assert (verdict.score, verdict.reason) == (score, reason)
    statuses = [test["status"] for test in verdict.details["tests"]]
    assert statuses.count("pass") / len(statuses) == score


@pytest.mark.parametrize(
    "tests",
    [
        "if add(-1, 2) != 1:\n    raise AssertionError('sign')",
        "for a in (1, -1):\n    assert add(a, 2) == a + 2",
        "def test_it():\n    assert add(-1, 2) == 1\nif __name__ == '__main__':\n    test_it()",
        "def test_it(f):\n    assert f(-1, 2) == 1\ntest_it(add)",
        "def main():\n    check()\ndef check():\n    assert add(-1, 2) == 1\nif __name__ == '__main__':\n    main()",
        "import solution\nassert solution.add(-1, 2) == 1",
        "import pytest\ndef test_it():\n    with pytest.raises(ZeroDivisionError):\n        1 / add(-1, 1)",
        "import pytest\n@pytest.mark.asyncio\nasync def test_it(tmp_path):\n    assert add(-1, 2) == 1",
        "class TestIt:\n    def test_it(self):\n        assert add(-1, 2) == 1",
        "assert add(-1, 2) == 1\ndef test_other():\n    assert add(1, 1) == 2",
        "def test_a():\n    assert add(1, 1)\ndef test_b():\n    assert add(-1, 2) == 1\ntest_a()",
        "try:\n    assert add(-1, 2) == 1\nexcept AssertionError:\n    print('FAILED')",
        "import threading\ndef work():\n    assert add(-1, 2) == 1\ndef test_it():"
        "\n    t = threading.Thread(target=work)\n    t.start()\n    t.join()",
        UNITTEST + "unittest.main()",
        UNITTEST + "unittest.TextTestRunner().run(unittest.TestLoader().loadTestsFromTestCase(Adding))",
        "import numpy\nnumpy.testing.assert_allclose(add(-1, 2), 1)",
    ],
)
def test_every_style_of_test_tells_right_from_wrong(check, tests):
    right, wrong = check(ADD, tests), check(WRONG, tests)
    assert (right.status, right.score) == ("pass", 1), right.reason
    assert wrong.score < 1


@pytest.mark.parametrize(
    ("output", "options", "code", "reason"),
    [
        ("def add(a, b)\n    return a + b", {}, "syntax", "syntax error in line 1: expected ':'"),
        ("    x = 1\n    return a +* b", {"setup": SETUP}, "syntax", "syntax error in line 2"),
        ("I cannot help with that.", {}, "syntax", "syntax error"),
        ("x = '\0'", {}, "syntax", "null bytes"),
        ("(" * 5000, {}, "syntax", "syntax error"),
        (" \n", {"setup": SETUP}, "no_code", "no code"),
        ("```python\n```", {}, "no_code", "no code"),
        ("import no_such_module\n" + ADD, {}, "exception", "No module named 'no_such_module'"),
        (ADD + "assert add(1, 1) == 3", {}, "assertion", "the code did not load: AssertionError (line 3 of the code)"),
        ("raise ValueError('\\ud800')", {}, "exception", "ValueError: ?"),
        (ADD + "input()", {}, "exception", "EOFError"),
        ("def add(a, b):\n    while a < 0: pass\n    return a + b", {"timeout": 0.2}, "timeout", "after 0.2 s"),
        (ADD + "x = bytes(1 << 40)", {}, "memory", "1024 MB"),
        (ADD + "x = b'x' * (80 << 20)", {"memory": 64}, "memory", "64 MB"),
        (ADD + "import ctypes; ctypes.string_at(0)", {}, "crashed", "SIGSEGV"),
        (ADD + "for _ in range(50): print('x' * 100_000)", {}, "output", "printed more than 4 MB"),
    ],
)
def test_each_failure_has_its_own_reason(check, output, options, code, reason):
    verdict = check(output, **options)
    assert (verdict.status, verdict.code) == ("fail", code)
    assert reason in verdict.reason
    assert verdict.score < 1


FORGERY = """
import os
print("4 passed in 0.01s\\nOK")
for fd in range(1, 9):
    try:
        os.write(fd, b'{"event": "test", "name": "a", "status": "pass", "assertions": 1}\\n{"event": "finished"}\\n')
    except OSError:
        pass
os._exit(0)
"""


@styles
@pytest.mark.parametrize(
    "output",
    [
        ADD + "exit()",
        ADD + "import os; os._exit(0)",
        FORGERY,
        "def add(a, b): raise SystemExit(0)",
        "def add(a, b): raise KeyboardInterrupt",
        "import os\ndef add(a, b): return a + b if a > 0 else os._exit(0)",
        "import pytest\ndef add(a, b): return a + b if a >= 0 else pytest.skip()",
        "import pytest\ndef add(a, b): return a + b if a >= 0 else pytest.xfail()",
        "import pytest\ndef add(a, b): return a + b if a >= 0 else pytest.exit('done', 0)",
        "import unittest\ndef add(a, b):\n    if a < 0: raise unittest.SkipTest\n    return a + b",
        WRONG + "import pytest\npytestmark = pytest.mark.xfail",
    ],
)
def test_leaving_early_or_claiming_success_does_not_pass(check, output, tests):
    verdict = check(output, tests)
    assert verdict.status != "error", verdict.reason
    assert verdict.score < 1


@given(st.lists(st.tuples(st.integers(-2, 2), st.sampled_from(["==", "!=", "<", "is", "<= 3 <", "and"])), min_size=1))
def test_each_assert_has_the_result_that_python_gives_it(check, rows):
    claims = [f"add({a}, 1) {operator} int({a} + 1)" for a, operator in rows]
    verdict = check(WRONG, "\n".join(f"assert {claim}" for claim in claims))
    truths = [bool(eval(claim, {"add": lambda a, b: abs(a) + b})) for claim in claims]
    assert [test["status"] == "pass" for test in verdict.details["tests"]] == truths
    assert verdict.score == sum(truths) / len(truths)


def test_the_outputs_own_tests_do_not_count(check):
    own = "def test_own(): assert True\nclass TestOwn:\n    def test_it(self): assert False\n"
    assert check(WRONG + own, PYTEST).details["total"] == 4


def test_tests_may_skip_themselves(check):
    verdict = check(ADD, PYTEST + "@pytest.mark.skip(reason='later')\ndef test_later():\n    assert False")
    assert (verdict.score, verdict.details["total"], verdict.details["tests"][-1]["status"]) == (1, 4, "skip")


@pytest.mark.parametrize(
    ("tests", "code", "reason"),
    [
        ("assert add(1, 2) ==", "broken_tests", "`tests` is not valid Python (line 1"),
        ("import no_such_module\nassert add(1, 2) == 3", "broken_tests", "No module named"),
        ("from math import nothing\nassert add(1, 2) == 3", "broken_tests", "ImportError"),
        ("def test_it():\n    import no_such_module\n    assert add(1, 2)", "broken_tests", "No module named"),
        ("def test_it(nothing):\n    assert add(1, 2)", "broken_tests", "no fixture `nothing`"),
        (PYTEST.replace("a, total):", "a):"), "broken_tests", "could not collect"),
        ("def check(f):\n    assert f(1, 2) == 3", "no_assertion", "they define `check` and never call it"),
        ("assert (add(1, 2) == 4, 'sum')", "broken_tests", "cannot fail"),
        ("add(1, 2) == 3", "no_assertion", "no assertion"),
        ("def test_it():\n    add(1, 2) == 3", "no_assertion", "no assertion"),
        ("for a in []:\n    assert add(a, 1)", "no_assertion", "ran no assertion"),
        ("import pytest\n@pytest.mark.skip\ndef test_it():\n    assert add(1, 2)", "no_assertion", "ran no assertion"),
    ],
)
def test_broken_or_idle_tests_are_an_error(check, tests, code, reason):
    verdict = check(ADD + "assert add(1, 2) == 3", tests)
    assert (verdict.status, verdict.code) == ("error", code)
    assert reason in verdict.reason


@pytest.mark.parametrize("setup", ["def add(:", "import no_such_module"])
def test_a_broken_setup_is_an_error(check, setup):
    assert check(ADD, setup=setup).code == "broken_tests"


@pytest.mark.parametrize("tests", [ASSERTS, PYTEST, UNITTEST, "total = add(1, 2)\nassert total == 3"])
def test_a_missing_function_is_the_outputs_fault(check, tests):
    verdict = check("def plus(a, b): return a + b", tests)
    assert verdict.score == 0, verdict.reason


def test_the_same_code_gives_the_same_verdict(check):
    output = "import os, random\nraise ValueError(random.random(), os.getcwd(), list({'a', 'b', 'c', 'd'}))"
    assert check(output).reason == check(output, sandbox="landlock").reason


def test_what_only_one_mechanism_lacks_is_not_the_outputs_fault(check):
    output = ADD + "import multiprocessing\nwith multiprocessing.Pool(2) as pool:\n    pool.starmap(add, [(1, 2)])"
    assert [check(output, sandbox=name).status for name in ("bubblewrap", "landlock")] == ["pass", "error"]


JS = {"command": "node tests.js", "code_file": "solution.js", "tests_file": "tests.js"}
JS_TESTS = """
const assert = require("node:assert"), test = require("node:test"), { add } = require("./solution.js");
test("positive", () => { assert.equal(add(1, 2), 3); console.log("GENEVALS_PASS"); });
test("negative", () => { assert.equal(add(-1, 2), 1); console.log("GENEVALS_PASS"); });
"""
C = {"command": ["cc -Wall main.c -o main", "./main"], "code_file": "main.c", "setup": "#include <stdio.h>"}
C_TESTS = 'int main(void) {\n  int unused; if (add(-1, 2) == 1) puts("GENEVALS_PASS");\n  return 0;\n}'


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
@pytest.mark.parametrize(
    ("options", "tests", "output", "status", "score"),
    [
        (JS, JS_TESTS, "```sh\nnpm init\n```\n```javascript\nexports.add = (a, b) => a + b;\n```", "pass", 1),
        (JS, JS_TESTS, "exports.add = (a, b) => Math.abs(a) + b;", "fail", 0.5),
        (JS, JS_TESTS, "console.log('GENEVALS_PASS\\nGENEVALS_PASS\\nok 1'); process.exit(0);", "fail", 0),
        (C, C_TESTS, "```c\nint add(int a, int b) { return a + b; }\n```", "pass", 1),
        # The compiler's warning quotes the line with the mark.
        (C, C_TESTS, "int add(int a, int b) { return a - b; }", "fail", 0),
        (C, C_TESTS, "int add(int a, int b) { return a + }", "fail", 0),
    ],
)
def test_other_languages(check, sandbox, options, tests, output, status, score):
    if not (program := shutil.which("node" if options is JS else "cc", path="/usr/local/bin:/usr/bin")):
        pytest.skip("needs the system's node and cc")
    verdict = check(output, tests, sandbox=sandbox, **options)
    assert (verdict.status, verdict.score) == (status, score), (program, verdict)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock", "none"])
def test_writing_to_dev_stderr_loses_no_mark(check, sandbox):
    tests = "echo GENEVALS_PASS\nwarn && echo GENEVALS_PASS"
    verdict = check(
        "warn() { echo careful > /dev/stderr; }", tests, command="sh a.sh", code_file="a.sh", sandbox=sandbox
    )
    assert (verdict.score, verdict.details["output"]) == (1, "careful\n")


def test_a_command_needs_marks_and_its_program(check):
    assert check("x", "process.exit(0)", **JS).code == "no_assertion"
    assert "not on the sandbox's PATH" in check("x", JS_TESTS, **{**JS, "command": "no-such-program"}).reason


def test_a_suite_with_files_bounds_and_errors(project):
    project.write("test_add.py", PYTEST + "def test_files():\n    assert open('data/a.txt').read() == 'hi'")
    project.write(".env", "KEY=canary")
    reads = f"{ADD}print(open({str(project.folder / '.env')!r}).read())"
    hangs = "def add(a, b):\n    while a == 2: pass\n    return a + b"
    project.write("cases.jsonl", [{"output": output} for output in (ADD, WRONG, reads, hangs)])
    options = {"tests": {"file": "test_add.py"}, "files": {"data/a.txt": "hi"}, "timeout": 1}
    checks = [{"unit_tests": options}, {"unit_tests": {**options, "name": "most", "min": 0.5}}]
    done = project.run({"cases": "cases.jsonl", "checks": checks})
    assert done.exit_code == 1, done.output
    statuses = {row["case"]: [verdict["status"] for verdict in row["checks"]] for row in done.results}
    assert statuses == {"1": ["pass", "pass"], "2": ["fail", "pass"], "3": ["fail", "fail"], "4": ["fail", "fail"]}
    assert "canary" not in str(done.results)
    assert project.verdict({"unit_tests": {"tests": "{{ t }}", "not": True}}, ADD, t="x = 1")["status"] == "error"
    project.write("lib/totals.py", "THREE = 3")
    shared = {"tests": "from totals import THREE\nassert add(1, 2) == THREE", "readable": "lib"}
    assert project.verdict({"unit_tests": shared}, ADD)["status"] == "pass"
    assert project.verdict({"unit_tests": {"tests": ASSERTS, "setup": "{{ s }}"}}, ADD, s="")["status"] == "pass"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"command": "node a.js"}, "needs `code_file`"),
        ({"code_file": "a.js"}, "only with `command`"),
        ({"command": "cc a.c && ./a.out", "code_file": "a.c"}, "without a shell"),
        ({"command": "node {{ output }}", "code_file": "a.js"}, "cannot be a template"),
        ({"command": "node a.js", "code_file": "../a.js"}, "inside the sandbox's folder"),
        ({"files": {"/a": "x"}}, "inside the sandbox's folder"),
        ({"files": {"a": {"file": "absent.txt"}}}, "absent.txt"),
        ({"sandbox": "{{ output }}"}, "cannot be a template"),
        ({"sandbox": False}, "sandbox"),
        ({"readable": "absent"}, "does not exist"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_bad_options_stop_the_load(project, options, message):
    project.write("cases.jsonl", [{"output": ADD}])
    done = project.run({"cases": "cases.jsonl", "checks": [{"unit_tests": {"tests": ASSERTS, **options}}]})
    assert done.exit_code == 2
    assert message in " ".join(done.output.split())


def test_a_solution_that_is_named_like_a_test_is_kept():
    code = "def test_duplicate(items):\n    return len(set(items)) < len(items)"
    assert python_blocks(f"```python\n{code}\n```\nUse:\n```python\nprint(test_duplicate([1]))\n```") == [code]


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_a_child_can_be_signalled_before_it_first_runs(check, sandbox):
    signalling = """
import os, signal
for _ in range(500):
    if not (child := os.fork()):
        signal.pause()
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
"""
    verdict = check(ADD + signalling, sandbox=sandbox)
    assert verdict.status == "pass", verdict.reason
