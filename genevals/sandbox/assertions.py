"""Rewrites the tests' assertions so that each is counted as it runs, and a failed comparison shows its two sides."""

import ast
import re

from genevals.errors import InstrumentError
from genevals.sandbox.confined.program import ASSERTED, COUNTED, OPERAND

ASSERTING_CALL = re.compile(r"(?i)_*assert.*|raises|warns|deprecated_call")
LONGEST_QUOTE = 200


class Assertions:
    def __init__(self, source: str) -> None:
        self.lines = re.split(r"\r\n?|\n", source)
        self.sites: dict[int, str] = {}
        """The text of each assertion, by its line."""

    def instrument(self, statement: ast.stmt) -> tuple[bool, set[str]]:
        """Changes a statement in place. Returns whether it holds an assertion, and the names that it reads."""
        names: set[str] = set()
        found: list[ast.Assert | ast.If | ast.Try | ast.Call] = []
        pending: list[object] = [statement]
        while pending:  # Several times as fast as ast.walk.
            node = pending.pop()
            if isinstance(node, ast.Name):
                if isinstance(node.ctx, ast.Load):
                    names.add(node.id)
            elif isinstance(node, list):
                pending += node
            elif isinstance(node, ast.AST) and not isinstance(node, ast.Constant):
                pending += vars(node).values()
                if isinstance(node, ast.Assert | ast.If | ast.Try | ast.Call) and _asserts(node):
                    found.append(node)
        for site in found:
            self._mark(site)
        return bool(found), names

    def quote(self, node: ast.stmt | ast.expr) -> str:
        lines = [line.encode() for line in self.lines[node.lineno - 1 : node.end_lineno]]
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        text = b" ".join(line.strip() for line in lines).decode()
        return text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…"

    def _mark(self, site: ast.Assert | ast.If | ast.Try | ast.Call) -> None:
        self.sites[site.lineno] = self.quote(site)
        if isinstance(site, ast.Call):
            site.func = _through(COUNTED, site.func, site)
        elif isinstance(site, ast.Try):
            counted = _through(COUNTED, ast.copy_location(ast.Constant(True), site), site)
            site.body.insert(0, ast.copy_location(ast.Expr(counted), site))
        elif isinstance(site, ast.If):
            site.test = _through(COUNTED, site.test, site)
        else:
            test = site.test
            if isinstance(test, ast.Tuple) and test.elts:
                reason = f"the `assert` in line {site.lineno} of the tests is on a tuple, so it cannot fail"
                raise InstrumentError(reason, "broken_tests")
            if isinstance(test, ast.Compare) and len(test.ops) == 1:
                test.left, test.comparators[0] = (_through(OPERAND, e, site) for e in (test.left, *test.comparators))
            site.test = _through(ASSERTED, test, site)


def _asserts(node: ast.Assert | ast.If | ast.Try | ast.Call) -> bool:
    """Besides `assert`: calls such as `assertEqual` and `raises`, and a branch that ends in a failure."""
    if isinstance(node, ast.Call):
        return bool(ASSERTING_CALL.fullmatch(_callee(node)))
    if isinstance(node, ast.Assert):
        return True
    handlers = [handler.body for handler in node.handlers] if isinstance(node, ast.Try) else []
    return any(_fails(body[-1]) for body in (node.body, node.orelse, *handlers) if body)


def _fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assert):
        return isinstance(statement.test, ast.Constant) and not statement.test.value
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return _callee(statement.value) == "fail"
    return isinstance(statement, ast.Raise)


def _callee(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _through(hook: str, value: ast.expr, site: ast.stmt | ast.expr) -> ast.Call:
    """`hook(value, line)`, which returns the value."""
    line = site.lineno
    place = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
    return ast.Call(ast.Name(hook, ast.Load(), **place), [value, ast.Constant(line, **place)], [], **place)  # type: ignore[arg-type]
