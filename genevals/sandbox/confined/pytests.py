"""The harness for a pytest file. The tests see the code's names, and may also import it as `solution`."""

import asyncio
import importlib
import inspect
from collections.abc import Generator
from pathlib import Path
from types import CodeType
from typing import Any, ClassVar

import pytest

from .job import Reporter
from .program import MODULE, Program, Step, involves_code, kind, lacks_module

FILE = "test_solution.py"
UNUSED = "cacheprovider doctest faulthandler junitxml pastebin stepwise setuponly setupplan terminal warnings"
ARGUMENTS = ["--assert=plain", "--capture=no", "--rootdir=.", "--confcutdir=.", "-c", "pytest.ini"]
ARGUMENTS += [f"-pno:{name}" for name in UNUSED.split()]

# Loaded here, in the server, so that no job pays for it.
for _plugin in importlib.import_module("_pytest.config").default_plugins:
    importlib.import_module(f"_pytest.{_plugin}")


def run(
    report: Reporter, blocks: list[str], setup: tuple[CodeType, str] | None, steps: list[Step], sites: dict[int, str]
) -> None:
    report("planned", names=[name for _, name, _ in steps if name])
    program = Program(report, sites)
    # pytest reads the file only to get its namespace, which the steps then fill.
    Path(FILE).write_text(f"__import__('sys').modules[{__name__!r}].Session.current.fill(globals())\n")
    Path("pytest.ini").touch()
    Session.current = session = Session(program, blocks, setup, steps)
    status = pytest.main([FILE, *ARGUMENTS], [session])
    if not session.loaded:
        report("broken", reason=f"pytest could not start ({pytest.ExitCode(status).name})")


class Session:
    """A pytest plugin."""

    current: ClassVar["Session"]

    def __init__(self, program: Program, blocks: list[str], setup: tuple[CodeType, str] | None, steps: list[Step]):
        self.program, self.report = program, program.report
        self.blocks, self.setup, self.steps = blocks, setup, steps
        self.loaded = self.runnable = False
        self.result: dict[str, object] = {}

    def fill(self, namespace: dict[str, Any]) -> None:
        self.loaded = True
        if self.program.load(self.blocks, self.setup):
            names = vars(self.program.module).items()
            namespace.update((name, value) for name, value in names if not _steers_pytest(name))
            self.runnable = self.program.run_steps(self.steps, namespace)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str, obj: object) -> list[pytest.Item] | None:
        """Leaves out the tests that the output brings along."""
        theirs = vars(self.program.module).get(name) is obj or getattr(obj, "__module__", None) == MODULE
        return [] if theirs or not self.runnable else None

    def pytest_exception_interact(self, node: object, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            cause = self.program.explain(call.excinfo.value)
            self.report("broken", reason=f"pytest could not collect the tests: {cause}")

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
        self.program.begin_test()
        self.result = {}
        done = yield
        self.report("test", name=_name(item), **self.result or self.program.quiet_result())
        return done

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        raised = call.excinfo  # pytest replaces a SkipTest, and adds a TestCase's failure only now.
        outcome = yield
        raised = raised or call.excinfo
        error = raised.value if raised else None
        if self.result.get("status") == "fail" or (outcome.passed and not error):
            return outcome
        reason = self.program.explain(error) if error else str(outcome.longrepr)
        if error and (lacks_module(error) or isinstance(error, pytest.FixtureLookupError)):
            cause = f"there is no fixture `{error.argname}`" if hasattr(error, "argname") else reason
            self.report("broken", reason=f"the tests cannot run: {cause}")
        elif outcome.failed or (error and _excuses_itself(error)):
            self.result = {"status": "fail", "code": kind(error) if error else "assertion", "reason": reason}
        else:
            self.result = {"status": "skip", "reason": reason}
        return outcome


def _name(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2]


def _steers_pytest(name: str) -> bool:
    return name.startswith(("__", "pytest_", "pytestmark"))


def _excuses_itself(error: BaseException) -> bool:
    """Only the tests may skip a test. unittest's SkipTest comes wrapped in pytest's."""
    causes = [cause for cause in (error, error.__context__) if cause]
    excuse = isinstance(error, pytest.skip.Exception | pytest.xfail.Exception) or type(error).__name__ == "SkipTest"
    return excuse and any(map(involves_code, causes))
