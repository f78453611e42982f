"""The code under test and the tests' steps, run in one namespace, and the reasons for what goes wrong there."""

import builtins
import linecache
import random
import re
import sys
import textwrap
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any, TypeVar

from .job import Reporter

T = TypeVar("T")
Step = tuple[CodeType, str | None, bool]

MODULE, CODE, SETUP, TESTS = "solution", "<code>", "<setup>", "<tests>"
ASSERTED, COUNTED, OPERAND = "@asserted", "@counted", "@operand"  # No Python source can use or replace these names.
DEFINITION = re.compile(r"^[ \t]*(?:async +def|def|class) +(\w+)", re.MULTILINE)


class Program:
    """Reports `test` for each result, `stopped` if the code keeps the tests from running, `broken` if the tests do."""

    def __init__(self, report: Reporter, sites: dict[int, str]) -> None:
        self.report, self.sites = report, sites
        self.module = sys.modules[MODULE] = ModuleType(MODULE)
        self.assertions = 0
        self.hooks = {ASSERTED: self._asserted, COUNTED: self._counted, OPERAND: self._operand}
        self._operands: dict[int, list[object]] = {}
        self._refuted: dict[int, str] = {}
        self._preamble = 0

    def load(self, blocks: list[str], setup: tuple[CodeType, str] | None) -> bool:
        random.seed(0)
        vars(self.module)["__builtins__"] = builtins
        try:
            if setup:
                exec(setup[0], vars(self.module))
        except BaseException as error:
            self.report("broken", reason=f"`setup` raised {self.explain(error)}")
            return False
        try:
            code = self._compile(blocks, setup[1] if setup else "")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            self.report("stopped", code="syntax", reason=self._explain_syntax(error))
            return False
        try:
            exec(code, vars(self.module))
        except BaseException as error:
            self.report("stopped", code=kind(error), reason=f"the code did not load: {self.explain(error)}")
            return False
        return True

    def run_steps(self, steps: list[Step], namespace: dict[str, Any]) -> bool:
        namespace.update(self.hooks)
        for code, name, independent in steps:
            self.begin_test()
            try:
                exec(code, namespace)
            except BaseException as error:
                if (independent and not involves_code(error)) or lacks_module(error):
                    self.report("broken", reason=f"the tests raised {self.explain(error)}")
                    return False
                if name is None:
                    self.report("stopped", code=kind(error), reason=self.explain(error))
                    return False
                self.report("test", name=name, status="fail", code=kind(error), reason=self.explain(error))
            else:
                if name is not None:
                    idle = {"status": "skip", "reason": "ran no assertion"}
                    self.report("test", name=name, **self.quiet_result() if self.assertions else idle)
        return True

    def begin_test(self) -> None:
        self.assertions = 0
        self._refuted.clear()

    def quiet_result(self) -> dict[str, object]:
        """For a test that raised nothing. An `assert` may still have failed, in a thread or under an `except`."""
        if self._refuted:
            return {"status": "fail", "code": "assertion", "reason": self._failed(next(iter(self._refuted)))}
        return {"status": "pass", "assertions": self.assertions}

    def explain(self, error: BaseException) -> str:
        """The failed assertion with its values, or the exception with the line that raised it."""
        places = [place for place in _frames(error) if place[0] in (CODE, SETUP, TESTS)]
        file, line = places[-1] if places else ("", 0)
        message = _shown(error, str)
        if isinstance(error, AssertionError) and file == TESTS and line in self.sites:
            return self._failed(line) + (message and f": {message}")
        line -= self._preamble if file == CODE else 0
        where = f" (line {line} of the {file.strip('<>')})" if line > 0 else ""
        return f"{type(error).__name__}{message and f': {message}'}{where}"

    def _failed(self, line: int) -> str:
        return f"`{self.sites[line]}` failed{self._refuted.get(line, '')}"

    def _compile(self, blocks: list[str], opening: str) -> CodeType:
        if len(blocks) > 1:  # Such as a shell command or a sample of output, in a fence without a language.
            blocks = [block for block in blocks if DEFINITION.search(block) or _parses(block)] or blocks
            blocks = [textwrap.dedent(block) for block in blocks] if not opening else blocks
        failures = []
        for preamble, code in _readings("\n".join(blocks), opening):
            self._preamble = preamble.count("\n")
            source = preamble + code
            try:
                compiled = compile(source, CODE, "exec", dont_inherit=True)
            except SyntaxError as error:
                failures.append((self._preamble, error))
                continue
            linecache.cache[CODE] = (len(source), None, source.splitlines(keepends=True), CODE)
            return compiled
        self._preamble, first = failures[0]
        raise first

    def _explain_syntax(self, error: BaseException) -> str:
        if isinstance(error, SyntaxError) and error.lineno:
            text = f": `{(error.text or '').strip()[:100]}`" if (error.text or "").strip() else ""
            return f"syntax error in line {max(1, error.lineno - self._preamble)}: {error.msg}{text}"
        return f"syntax error: {_shown(error, str) or 'the code is nested too deeply'}"

    def _operand(self, value: T, line: int) -> T:
        self._operands.setdefault(line, []).append(value)
        return value

    def _counted(self, value: T, line: int) -> T:
        self.assertions += 1
        return value

    def _asserted(self, value: object, line: int) -> bool:
        operands = self._operands.pop(line, [])
        if not (holds := bool(value)):
            self._refuted[line] = (
                f" (left {_shown(operands[-2])}, right {_shown(operands[-1])})" if operands[1:] else ""
            )
        return self._counted(holds, line)


def _readings(code: str, opening: str) -> Iterator[tuple[str, str]]:
    """Ways to read the output, likeliest first: as a whole program, or as the rest of the setup's last definition."""
    flush = textwrap.dedent(code)
    opened = DEFINITION.search(opening)
    restated = opened and any(
        found[1] == opened[1] and found[0][0] not in " \t" for found in DEFINITION.finditer(flush)
    )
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


def _frames(error: BaseException) -> list[tuple[str, int]]:
    places, trace = [], error.__traceback__
    while trace:
        places.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno or 0))
        trace = trace.tb_next
    return places


def kind(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "memory"
    if isinstance(error, SystemExit):
        return "exited"
    if isinstance(error, PermissionError) and _frames(error)[-1][0].endswith("multiprocessing/synchronize.py"):
        return "shared_memory"
    return "assertion" if isinstance(error, AssertionError) else "exception"


def lacks_module(error: BaseException) -> bool:
    """Whether the tests themselves import something that is not installed."""
    return isinstance(error, ModuleNotFoundError) and not involves_code(error) and MODULE not in (error.name or "")


def involves_code(error: BaseException) -> bool:
    return any(file == CODE for file, _ in _frames(error))


def _shown(value: object, show: Any = repr) -> str:
    try:
        text = " ".join(str(show(value)[:301]).splitlines())
    except BaseException:
        return f"<{type(value).__name__}>"
    return text if len(text) <= 300 else text[:300] + "…"
