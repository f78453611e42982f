"""The harness for a pytest file. The tests see the code's names, and may also import it as `solution`."""

import asyncio
import inspect
import io
import os
import re
from collections.abc import Generator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, ClassVar

import pytest

from .job import Reporter
from .plan import MODULE, TESTS
from .program import TestedProgram
from .referee import failure_code, frames, involves_code, lacks_module

FILE = "test_solution.py"
UNUSED = "cacheprovider doctest faulthandler junitxml pastebin stepwise setuponly setupplan terminal warnings"
OPTIONS = ["--assert=plain", "--capture=no", *(f"-pno:{name}" for name in UNUSED.split())]
SETUP_HOOK = re.compile(r"(?i)(setup|teardown)_?(module|function)")
FIXTURE = type(pytest.fixture(lambda: None))

# Asked for its version, pytest loads its plugins. That is done here, in the server, so that no job pays for it.
with redirect_stdout(io.StringIO()):
    pytest.main(["-VV", "--noconftest", "-c", os.devnull, *OPTIONS])


def run_pytest(report: Reporter, **sample: Any) -> None:
    program = TestedProgram(report, **sample)
    # pytest reads the file only to get its namespace, which the steps then fill.
    Path(FILE).write_text(f"__import__('sys').modules[{__name__!r}].PytestRun.current.fill(globals())\n")
    Path("pytest.ini").touch()
    PytestRun.current = plugin = PytestRun(program)
    status = pytest.main([FILE, "--rootdir=.", "--confcutdir=.", "-c", "pytest.ini", *OPTIONS], [plugin])
    if not plugin.loaded:
        report.broken(f"pytest could not start ({pytest.ExitCode(status).name})")
    program.finish()


class PytestRun:
    """The pytest plugin that loads a program into the test file and reports each test's result."""

    current: ClassVar["PytestRun"]

    def __init__(self, program: TestedProgram) -> None:
        self.program, self.report = program, program.report
        self.loaded = False
        self.result: dict[str, object] | None = None

    def fill(self, namespace: dict[str, Any]) -> None:
        self.program.load()
        names = [name for name in vars(self.program.module) if not self._steers_pytest(name)]
        self.program.share_names(namespace, names)
        self.program.run_steps(namespace)
        self.loaded = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str, obj: object) -> list[pytest.Item] | None:
        """Leaves out the tests that the output brings along."""
        theirs = vars(self.program.module).get(name) is obj or getattr(obj, "__module__", None) == MODULE
        return [] if theirs else None

    def pytest_exception_interact(self, node: object, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            cause = self.program.referee.explain(call.excinfo.value)
            self.report.broken(f"pytest could not collect the tests: {cause}")

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.report("planned", names=[_name(item) for item in session.items])

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
            return None
        wanted = inspect.signature(test).parameters
        asyncio.run(test(**{name: value for name, value in pyfuncitem.funcargs.items() if name in wanted}))
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self.program.referee.begin_test()
        self.result = None
        done = yield
        self.program.end_test(_name(item), self.result, must_assert=self._holds_assertions(item))
        return done

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        raised = call.excinfo  # pytest replaces a SkipTest, and adds a TestCase's failure only now.
        outcome = yield
        raised = raised or call.excinfo
        error = raised.value if raised else None
        if (self.result and self.result["status"] == "fail") or (outcome.passed and not error):
            return outcome
        reason = self.program.referee.explain(error) if error else str(outcome.longrepr)
        if error and (lacks_module(error) or isinstance(error, pytest.FixtureLookupError)):
            cause = f"there is no fixture `{error.argname}`" if hasattr(error, "argname") else reason
            self.report.broken(f"the tests cannot run: {cause}")
        if outcome.failed or (error and self._is_codes_excuse(error)):
            code = failure_code(error) if error else "assertion"
            self.result = {"status": "fail", "code": code, "reason": reason}
        else:
            self.result = {"status": "skip", "reason": reason}
        return outcome

    def _steers_pytest(self, name: str) -> bool:
        """Whether a name of the code would change how the tests run, as a mark or an unasked fixture would."""
        if name.startswith(("__", "pytest_", "pytestmark")):
            return True
        if name in self.program.tests.words or name not in self.program.names.defined:
            return False
        return type(self.program.names.defined[name]) is FIXTURE or bool(SETUP_HOOK.fullmatch(name))

    def _holds_assertions(self, item: pytest.Item) -> bool:
        code = getattr(getattr(item, "function", None), "__code__", None)
        return code is not None and self.program.referee.holds_assertions(code)

    def _is_codes_excuse(self, error: BaseException) -> bool:
        """Whether the code skipped a test, or its results made the tests skip one."""
        is_skip = isinstance(error, pytest.skip.Exception | pytest.xfail.Exception)
        if not is_skip and type(error).__name__ != "SkipTest":
            return False
        causes = [cause for cause in (error, error.__context__) if cause]  # pytest wraps unittest's SkipTest.
        if any(isinstance(cause.__context__, AssertionError) for cause in causes):
            return True
        lines = {line for cause in causes for code, line in frames(cause) if code.co_filename == TESTS}
        return any(map(involves_code, causes)) or not lines.isdisjoint(self.program.names.flow.steered)


def _name(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2]
