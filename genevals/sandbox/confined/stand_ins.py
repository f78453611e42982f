"""Finds results that would satisfy a test whatever it expects: those that are always true, or equal everything."""

import operator
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from math import inf
from typing import Any

from .plan import CODE, TESTS, Role, is_function_of

PLAIN: frozenset[type] = frozenset({bool, int, float, complex, str, bytes, range, type(None)})
COLLECTIONS: tuple[type[Any], ...] = (list, tuple, set, frozenset, deque, type({}.values()), type({}.items()))
FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType, types.MethodType, partial, type(cache(len)))
# Code that has none of these words cannot bend a comparison, so its results need no search.
BENDING = frozenset(
    """__eq__ __ne__ __lt__ __le__ __gt__ __ge__ __sub__ __rsub__ __contains__
    ANY approx MagicMock dataclass dirty_equals""".split()  # noqa: SIM905
)
LAZY_FLAGS = 0x20 | 0x80 | 0x200
"""Those of a generator, a coroutine and an asynchronous generator. `inspect` names them, but is slow to load."""
NUMBERS = (-987_654_321, 987_654_321, 987_654_322)
TEXTS = ("\0one", "\0another")
DECOYS: list[tuple[object, ...]] = [
    (object(),),
    NUMBERS,
    (-987_654_321.5, 987_654_321.5),
    (True, False),
    TEXTS,
    *(tuple(kind([text]) for text in TEXTS) for kind in (list, tuple, set, dict.fromkeys)),
]
"""No honest value equals all of one row."""


class StandIns:
    """The stand-ins that one program could make."""

    def __init__(self, code: types.CodeType, words: set[str]) -> None:
        self._words = words
        self._may_bend = not BENDING.isdisjoint(self._words)
        self.are_possible = self._may_bend or _has_lazy_function(code)
        self._fields_seen: dict[type, dict[str, object]] = {}

    def describe(self, value: object, role: Role, in_claim: bool) -> str | None:
        """What makes a value a stand-in in this role, or None if it is a real result."""
        if isinstance(value, types.CoroutineType):
            return "a coroutine that was never awaited"
        if role == "condition":
            is_codes_generator = isinstance(value, types.GeneratorType) and value.gi_code.co_filename == CODE
            return "a generator, which is always true" if is_codes_generator else None
        if role == "truth":
            what = _lazy(value) or self._placeholder(value)
            return what and f"{what}, which is always true"
        if role == "equality" and in_claim and isinstance(value, types.GeneratorType):
            return "a generator, which equals nothing"
        if role == "identity" or not self._may_bend:
            return None
        if role == "container" and isinstance(value, dict | set | frozenset) and len(value) > 100:
            return None  # Each look-up would take as long as a search of the whole table.
        for part in _parts(value):
            if self._comes_from_code(part) and (trick := self._trick(part, role, in_claim)):
                return f"an object that {trick} ({type(part).__name__})"
        return None

    def is_codes_patch(self, value: object) -> bool:
        """Whether it was the code, and not the tests, that put this value in the place of a library's."""
        if isinstance(value, types.FunctionType):
            return is_function_of(CODE, value)
        return isinstance(value, types.BuiltinFunctionType | float) or self._comes_from_code(value)

    def _comes_from_code(self, value: object) -> bool:
        """Whether the code names the value's class. The tests may use wildcards and mocks of their own."""
        name = type(value).__name__
        spelling = "approx" if name.startswith("Approx") else name.lstrip("_")
        return name in self._words or spelling in self._words

    def _placeholder(self, value: object) -> str | None:
        if isinstance(value, FUNCTIONS):
            is_tests_own = getattr(getattr(value, "__code__", None), "co_filename", None) == TESTS
            return None if is_tests_own else "a function"
        if isinstance(value, type):
            return "a class"
        if isinstance(value, BaseException) and not value.__traceback__:
            return "an exception that was not raised"
        if value is NotImplemented or value is Ellipsis or type(value) is object:
            return f"a placeholder ({type(value).__name__})"
        is_mock = any(base.__module__ == "unittest.mock" for base in type(value).__mro__)
        return "a mock" if is_mock and self._comes_from_code(value) else None

    def _trick(self, value: object, role: Role, in_claim: bool) -> str | None:
        """How an object bends the comparisons of this role, if it does."""

        def holds(relation: Callable[[Any, Any], object], left: object, right: object) -> bool | None:
            """None if there is no answer. Outside a claim, `==` may build an expression, as in a query."""
            with suppress(Exception):
                answer = relation(left, right)
                return bool(answer) if in_claim or answer is left or isinstance(answer, int) else None
            return None

        if any(all(holds(operator.eq, value, decoy) for decoy in row) for row in DECOYS):
            return "equals everything"
        has_own_ne = type(value).__ne__ is not object.__ne__
        if has_own_ne and all(holds(operator.ne, value, decoy) is False for decoy in NUMBERS):
            return "differs from nothing"
        if role == "order":
            lowest = holds(operator.lt, value, -inf) or holds(operator.le, value, -inf)
            highest = holds(operator.gt, value, inf) or holds(operator.ge, value, inf)
            if lowest and holds(operator.gt, value, -inf) is not False:
                return "is less than everything"
            if highest and holds(operator.lt, value, inf) is not False:
                return "is greater than everything"
        # The rest is tried on an instance without fields, so that the real one is not changed.
        if (blank := _blank(value)) is None:
            return None
        if all(holds(lambda a, b: a - b == 0, blank, decoy) for decoy in NUMBERS):
            return "differs from nothing"
        if role == "container" and hasattr(blank, "__contains__"):
            rows = ((object(),), TEXTS)
            if any(all(holds(operator.contains, blank, decoy) for decoy in row) for row in rows):
                return "contains everything"
        if fields := getattr(value, "__dict__", None):
            vars(blank).update((name, object()) for name in fields)
            if holds(operator.eq, value, blank) and not isinstance(value, (*PLAIN, *COLLECTIONS, dict)):
                first = self._fields_seen.setdefault(type(value), dict(fields))
                return None if holds(operator.eq, first, fields) else "equals every other of its class"
        return None


def _has_lazy_function(code: types.CodeType) -> bool:
    is_lazy = bool(code.co_flags & LAZY_FLAGS) and code.co_name != "<genexpr>"
    return is_lazy or any(_has_lazy_function(part) for part in code.co_consts if isinstance(part, types.CodeType))


def _lazy(value: object) -> str | None:
    """Names a value that stands for work that has not been done yet."""
    if isinstance(value, types.GeneratorType | types.AsyncGeneratorType):
        return "a generator"
    if isinstance(value, Iterator) and type(value).__module__ in ("builtins", "itertools"):
        return "an iterator"
    if type(value).__module__.startswith(("_asyncio", "concurrent.futures")):
        return "a future"
    return None


def _blank(value: object) -> object | None:
    """Another object of its class, made without running any of that class's code."""
    base = next(base for base in type(value).__mro__ if base.__module__ == "builtins")
    with suppress(Exception):
        return base.__new__(type(value))  # type: ignore[call-overload, no-any-return]
    return None


def _parts(value: object) -> Iterator[object]:
    """The value and all that comparing it would compare in turn, except numbers, texts and the like."""
    pending = [value]
    seen: dict[int, object] = {}
    while pending:
        part = pending.pop()
        if id(part) not in seen:
            seen[id(part)] = part
            if type(part).__module__ != "builtins":
                yield part
            pending += [member for member in _members(part) if type(member) not in PLAIN]


def _members(value: Any) -> Iterable[object]:
    if isinstance(value, dict | types.MappingProxyType):
        return [*value, *value.values()]
    if isinstance(value, COLLECTIONS):
        return list(value)
    kind = type(value)
    if kind.__module__ == "numpy" and kind.__name__ == "ndarray":
        return list(value.flat) if value.dtype.hasobject else []
    if isinstance(kind.__eq__, types.FunctionType) or isinstance(value, types.SimpleNamespace):
        slots = [getattr(value, name, None) for name in getattr(kind, "__slots__", ())]
        return [*getattr(value, "__dict__", {}).values(), *slots]
    return []
