"""Compiles the user's Python tests into a job, once for all outputs. The model's code is only parsed in the sandbox."""

import __future__

import ast
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from types import CodeType
from typing import Any, TypeGuard

from genevals.errors import InstrumentError, describe
from genevals.sandbox.assertions import Assertions
from genevals.sandbox.confined.program import SETUP, TESTS
from genevals.sandbox.job import Job

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
NO_ASSERTION = "the tests run no assertion"


def python_job(blocks: Sequence[str], tests: str, setup: str = "", files: Mapping[str, str] | None = None) -> Job:
    """Raises InstrumentError if the tests or the setup could not tell right code from wrong."""
    with warnings.catch_warnings(action="ignore"):  # The compiler's, such as for an unknown escape.
        needs_pytest, plan = _plan(tests)
        arguments = {"blocks": list(blocks), "setup": _setup(setup), **plan}
    return Job("pytests" if needs_pytest else "asserts", arguments, files or {})


@lru_cache(maxsize=1024)
def _plan(tests: str) -> tuple[bool, dict[str, Any]]:
    """Each top-level statement becomes a step, so that the tests go on after one has failed."""
    try:
        statements = ast.parse(tests, TESTS).body
        needs_pytest = _has_uncalled_tests([s for s in statements if not _is_main_guard(s)])
        statements = [s for s in _under_main_guard(statements, run=not needs_pytest) if not _starts_runner(s)]
        assertions = Assertions(tests)
        steps = list(_steps(statements, assertions))
    except (SyntaxError, ValueError, RecursionError) as error:
        raise _broken("tests", error) from None
    if not assertions.sites:
        raise InstrumentError(NO_ASSERTION, "no_assertion")
    if not needs_pytest and not any(name for _, name, _ in steps):
        uncalled = [s.name for s in statements if isinstance(s, DEFINITIONS)]
        hint = f": they define `{uncalled[-1]}` and never call it" if uncalled else ""
        raise InstrumentError(NO_ASSERTION + hint, "no_assertion")
    return needs_pytest, {"steps": steps, "sites": assertions.sites}


def _steps(statements: list[ast.stmt], assertions: Assertions) -> Iterator[tuple[CodeType, str | None, bool]]:
    """For each statement: its code, its name if it is a test, and whether it runs without the output."""
    flags = 0
    own: set[str] = set()
    asserting: set[str] = set()
    untouched = True
    scanned = [(statement, *assertions.instrument(statement)) for statement in statements]
    for _ in range(2):  # A function may call one that is defined below it.
        for statement, asserts, used in scanned:
            if isinstance(statement, DEFINITIONS) and (asserts or used & asserting):
                asserting.add(statement.name)
    for statement, asserts, used in scanned:
        if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
            flags |= __future__.annotations.compiler_flag
        code = compile(ast.Module([statement], []), TESTS, "exec", flags, dont_inherit=True, optimize=0)
        defines = isinstance(statement, DEFINITIONS)
        is_test = not defines and bool(asserts or used & asserting)
        if untouched and not defines:
            own |= set(code.co_names) - used
            untouched = not is_test and used <= own and "solution" not in own
        yield code, assertions.quote(statement) if is_test else None, untouched and not defines


def _has_uncalled_tests(statements: list[ast.stmt]) -> bool:
    """A script that calls all its test functions itself needs no pytest."""
    tests = {s.name: s for s in statements if isinstance(s, DEFINITIONS) and _is_collected(s)}
    if not tests or any(isinstance(s, ast.ClassDef) and _is_test_case(s) for s in tests.values()):
        return bool(tests)
    others = (node for s in statements for node in ast.walk(s))
    return bool(tests.keys() - {node.id for node in others if isinstance(node, ast.Name)})


def _is_collected(statement: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    if isinstance(statement, ast.ClassDef):
        return statement.name.startswith("Test") or _is_test_case(statement)
    return statement.name.startswith("test")


def _is_test_case(statement: ast.ClassDef) -> bool:
    return any("TestCase" in ast.unparse(base) for base in statement.bases)


def _starts_runner(statement: ast.stmt) -> bool:
    call = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(call, ast.Call) and ast.unparse(call.func) in ("unittest.main", "pytest.main")


def _is_main_guard(statement: ast.stmt) -> TypeGuard[ast.If]:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def _under_main_guard(statements: list[ast.stmt], run: bool) -> Iterator[ast.stmt]:
    for statement in statements:
        if _is_main_guard(statement):
            yield from statement.body if run else statement.orelse
        else:
            yield statement


@lru_cache(maxsize=1024)
def _setup(setup: str) -> tuple[CodeType, str] | None:
    """The setup's code, and the text of a last definition that an output may continue."""
    if not setup.strip():
        return None
    lines = setup.rstrip().split("\n")
    indent = lines[-1][: len(lines[-1]) - len(textwrap.dedent(lines[-1]))]
    failures = []
    for closing in ("", f"\n{indent}    pass"):
        try:
            tree = ast.parse(setup + closing, SETUP)
            code = compile(tree, SETUP, "exec", dont_inherit=True, optimize=0)
        except (SyntaxError, ValueError, RecursionError) as error:
            failures.append(error)
            continue
        if not tree.body or not isinstance(last := tree.body[-1], DEFINITIONS):
            return code, ""
        start = min(node.lineno for node in (last, *last.decorator_list))
        return code, "\n".join(lines[start - 1 :]) + "\n"
    raise _broken("setup", failures[0])


def _broken(option: str, error: Exception) -> InstrumentError:
    cause = f"line {error.lineno}: {error.msg}" if isinstance(error, SyntaxError) else describe(error)
    return InstrumentError(f"`{option}` is not valid Python ({cause})", "broken_tests")
