"""One sample: the setup, the code under test and the steps of the tests, run in this order."""

import builtins
import linecache
import random
import re
import sys
import textwrap
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from .job import Reporter
from .names import AmbiguousNames, Names
from .originals import BUILTINS, Originals
from .plan import CODE, MODULE, WARY, Setup, Tests, words_in
from .referee import Referee, brief, frames
from .stand_ins import StandIns

DEFINITION = re.compile(r"^[ \t]*(?:async +def|def|class) +(\w+)", re.MULTILINE)


class TestedProgram:
    """Runs a sample and reports on it.

    The events are `planned` with the names of tests, `test` with the result of one, `stopped` if the code keeps the
    tests from running, `broken` if the tests do, and `idle` if an assertion never ran.
    """

    names: Names
    originals: Originals

    def __init__(self, report: Reporter, blocks: list[str], setup: tuple[Any, ...] | None, tests: tuple[Any, ...]):
        self.report, self.blocks = report, blocks
        self.setup = Setup(*setup) if setup else None
        self.tests = Tests(*tests)
        self.referee = Referee(self.tests)
        self.module = sys.modules[MODULE] = ModuleType(MODULE)
        self.tools: dict[str, Any] = {}
        """What the tests get in place of the code's names; see `Names.tools`."""
        self._failed = False
        self._namespace: dict[str, Any] = {}
        report("planned", names=[name for _, name, _ in self.tests.steps if name])

    def load(self) -> bool:
        """Runs the setup and the code. Returns whether the tests can run."""
        namespace = vars(self.module)
        namespace["__builtins__"] = builtins
        random.seed(0)
        try:
            # Before the code, or `from math import *` would replace its `factorial`.
            for module in self.tests.star_imports:
                exec(f"from {module} import *", namespace)
            if self.setup:
                exec(self.setup.code, namespace)
        except BaseException as error:
            self.report("broken", reason=f"`setup` raised {self.referee.explain(error)}")
            return False
        given = dict(namespace)
        if not self._run_code(given):
            return False
        self.names = Names(self.tests, self.setup, given, namespace)
        try:
            self.tools = self.names.tools()
        except AmbiguousNames as error:
            listed = " and ".join(f"`{name}`" for name in error.args)
            advice = "import those that they test with `from solution import ...`"
            self.report("broken", reason=f"the code redefines {listed}, and the tests could mean either; {advice}")
            return False
        if assertion := self._uncalled_function():
            self.report("broken", reason=f"`{assertion}` does not call the function, so it cannot fail")
            return False
        return True

    def share_names(self, namespace: dict[str, Any], names: list[str]) -> None:
        """Gives tests with a namespace of their own these names of the code, also through `import *`."""
        shared = {name: vars(self.module)[name] for name in names if name not in self.tools}
        vars(self.module)["__all__"] = list(shared)
        namespace.update(shared | self.tools)
        if self.tools:
            namespace.update(self.names.helpers(namespace))

    def run_steps(self, namespace: dict[str, Any]) -> bool:
        """Returns whether they ran to the end."""
        namespace.update(self.referee.hooks.items())
        namespace[WARY] = self.referee.stand_ins.are_possible
        self._namespace = namespace
        for code, name, independent in self.tests.steps:
            self.referee.begin_test()
            try:
                exec(code, namespace)
            except BaseException as error:
                reason = self.referee.explain(error)
                if (independent and not involves_code(error)) or lacks_module(error):
                    self.report("broken", reason=f"the tests raised {reason}")
                    return False
                if code is not self.tests.steps[-1][0] or not _is_own_clean_exit(error):
                    if name is None:
                        self.report("stopped", code=failure_code(error), reason=reason)
                        return False
                    self.end_test(name, {"status": "fail", "code": failure_code(error), "reason": reason})
                    continue
            if name is not None:
                self.end_test(name, None, must_assert=True)
            elif objection := self._objection():
                self.report("stopped", code="assertion", reason=objection)
                return False
        return True

    def end_test(self, name: str, result: dict[str, object] | None, must_assert: bool = False) -> None:
        """Reports a test. `result` is None if it raised nothing, which does not yet make it a pass."""
        objection = self._objection()
        if result is None:
            if objection:
                result = {"status": "fail", "code": "assertion", "reason": objection}
            elif must_assert and not self.referee.assertions:
                result = {"status": "skip", "reason": "ran no assertion", "idle": True}
            else:
                result = {"status": "pass", "assertions": self.referee.assertions}
        self._failed |= result["status"] == "fail"
        self.report("test", name=name, **result)

    def finish(self) -> None:
        """Where no test has failed, makes sure that the code was really put to the test."""
        if self._failed:
            return
        for line, *others in self.tests.required:
            if self.referee.reached.isdisjoint([line, *others]):
                reason = f"`{self.tests.sites[line]}` (line {line} of the tests) never ran"
                if line in self.names.flow.steered:
                    self.report("stopped", code="assertion", reason=f"{reason}, because of what the code returned")
                else:
                    self.report("idle", reason=reason)
                return
        if self.names.are_untouched():
            self._report_untouched()
            return
        for line, name in self.tests.lone_builtins.items():
            if name in self.tests.unbound and name not in vars(self.module):
                self.report("idle", reason=f"`{self.tests.sites[line]}` tests Python's `{name}`; the code defines none")

    def _report_untouched(self) -> None:
        """It is the output's fault if the tests found a builtin or a stub where its function should be."""
        reason = "the tests use nothing that the code defines"
        stubs = self.setup.stubs if self.setup else frozenset()
        replaced = self.names.defined.keys() & (self.tests.words - self.tests.unbound)
        if functions := sorted(name for name in replaced if _is_codes_function(self.names.defined[name])):
            self.report("idle", reason=f"{reason}: they have their own `{functions[0]}`")
        elif self.tests.unbound & (BUILTINS.keys() | stubs) or self.tests.star_imports:
            self.report("stopped", code="no_code", reason=reason)
        else:
            self.report("idle", reason=reason)

    def _objection(self) -> str | None:
        """What speaks against a test that raised nothing. The tests' own patches are left in place."""
        patched = self.originals.revert(self._comes_from_code)
        for name in self.tests.unbound:
            if name in BUILTINS and name not in self.names.defined and _is_codes_function(self._namespace.get(name)):
                patched.append(name)
        return f"the code replaced `{patched[0]}`" if patched else self.referee.objection

    def _comes_from_code(self, value: object) -> bool:
        if isinstance(value, FunctionType):
            return _is_codes_function(value)
        return isinstance(value, BuiltinFunctionType | float) or self.referee.stand_ins.comes_from_code(value)

    def _uncalled_function(self) -> str | None:
        """The text of an assertion that names a function of the code and forgets to call it."""
        for text in self.tests.sites.values():
            name = text.removeprefix("assert ").partition(",")[0]
            if _is_codes_function(self.names.defined.get(name)):
                return text
        return None

    def _run_code(self, given: dict[str, Any]) -> bool:
        try:
            code = self._compile()
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            self.report("stopped", code="syntax", reason=self._explain_syntax(error))
            return False
        code_words = words_in(code)
        self.referee.stand_ins = StandIns(code, code_words)
        words = self.tests.words | (words_in(self.setup.code) if self.setup else set())
        if not code_words.isdisjoint(["builtins", "__builtins__"]):
            words = words.union(BUILTINS)  # The tests' libraries use them too.
        self.originals = Originals(self.tests.imports | (words & {"math"}), given.values(), words)
        try:
            exec(code, vars(self.module))
        except BaseException as error:
            reason = f"the code did not load: {self.referee.explain(error)}"
            self.report("stopped", code=failure_code(error), reason=reason)
            return False
        self.originals.restore()
        return True

    def _compile(self) -> CodeType:
        blocks, opening = self.blocks, self.setup.opening if self.setup else ""
        if len(blocks) > 1:  # One may be a shell command or a sample of output, in a fence without a language.
            blocks = [block for block in blocks if DEFINITION.search(block) or _parses(block)] or blocks
            if not opening:
                blocks = [textwrap.dedent(block) for block in blocks]
        failures = []
        for preamble, code in _readings("\n".join(blocks), opening):
            self.referee.preamble = preamble.count("\n")
            source = preamble + code
            try:
                compiled = compile(source, CODE, "exec", dont_inherit=True)
            except SyntaxError as error:
                failures.append((self.referee.preamble, error))
                continue
            linecache.cache[CODE] = (len(source), None, source.splitlines(keepends=True), CODE)
            return compiled
        self.referee.preamble, first = failures[0]
        raise first

    def _explain_syntax(self, error: BaseException) -> str:
        if isinstance(error, SyntaxError) and error.lineno:
            text = (error.text or "").strip()[:100]
            quote = f": `{text}`" if text else ""
            return f"syntax error in line {max(1, error.lineno - self.referee.preamble)}: {error.msg}{quote}"
        return f"syntax error: {brief(error, str) or 'the code is nested too deeply'}"


def _readings(code: str, opening: str) -> Iterator[tuple[str, str]]:
    """Ways to read the output, likeliest first: as a whole program, or as the rest of the setup's last definition."""
    flush = textwrap.dedent(code)
    opened = DEFINITION.search(opening)
    top_level = {found[1] for found in DEFINITION.finditer(flush) if not found[0][0].isspace()}
    restated = opened and opened[1] in top_level
    if opening and not restated and code.lstrip("\r\n").startswith((" ", "\t")):
        yield opening, code
    yield "", flush
    if opening:
        indent = found[1] if (found := re.search(r":\s*\n([ \t]+)\S", opening)) else "    "
        yield opening, textwrap.indent(flush, indent)
        yield opening, indent + code.lstrip()  # Whoever stored the output stripped it.


def _parses(block: str) -> bool:
    try:
        compile(textwrap.dedent(block), CODE, "exec", dont_inherit=True)
    except SyntaxError:
        return False
    return True


def failure_code(error: BaseException) -> str:
    """The `code` of the verdict that an exception leads to."""
    if isinstance(error, MemoryError):
        return "memory"
    if isinstance(error, SystemExit):
        return "exited"
    if isinstance(error, PermissionError) and _files(error)[-1].endswith("multiprocessing/synchronize.py"):
        return "shared_memory"
    return "assertion" if isinstance(error, AssertionError) else "exception"


def lacks_module(error: BaseException) -> bool:
    """Whether the tests themselves import something that is not installed."""
    return isinstance(error, ModuleNotFoundError) and not involves_code(error) and MODULE not in (error.name or "")


def involves_code(error: BaseException) -> bool:
    """Whether an exception passed through the code under test."""
    return CODE in _files(error)


def _is_own_clean_exit(error: BaseException) -> bool:
    """Whether it is the `sys.exit(0)` with which a script of tests may end."""
    return isinstance(error, SystemExit) and not error.code and not involves_code(error)


def _is_codes_function(value: object) -> bool:
    return isinstance(value, FunctionType) and value.__code__.co_filename == CODE


def _files(error: BaseException) -> list[str]:
    return [code.co_filename for code, _ in frames(error)]
