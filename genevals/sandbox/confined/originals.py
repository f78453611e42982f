"""The builtins and the parts of libraries that the tests rely on, as they were before the code could patch them."""

import builtins
import importlib
import importlib.util
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import ModuleType
from typing import Any

BUILTINS = {name: value for name, value in vars(builtins).items() if not name.startswith("_")}


class Originals:
    """A record of them, taken before the code runs."""

    def __init__(self, imports: Iterable[str], given: Iterable[object], words: frozenset[str]) -> None:
        """Of what the tests import or are `given`, it keeps the parts that their `words` name."""
        self._modules = {name: module for name in imports if (module := _library(name))}
        self._parts: list[tuple[Any, str, object]] = [
            (builtins, name, BUILTINS[name]) for name in words if name in BUILTINS
        ]
        seen: list[object] = [sys, builtins]  # Code is expected to replace parts of `sys`, such as its streams.
        pending: list[Any] = [*self._modules.values(), *(value for value in given if isinstance(value, ModuleType))]
        while pending:
            owner = pending.pop()
            if owner in seen:
                continue
            seen.append(owner)
            if "testing" in words:
                getattr(owner, "testing", None)  # numpy imports it on first use.
            names = words & vars(owner).keys() if isinstance(owner, ModuleType) else vars(owner)
            for name in names:
                value = vars(owner)[name]
                if isinstance(value, ModuleType | type):
                    pending.append(value)
                if callable(value) or isinstance(value, ModuleType | float):
                    self._parts.append((owner, name, value))

    def restore(self) -> None:
        """Puts back all that was replaced."""
        self.revert(lambda _: True)
        sys.modules.update(self._modules)

    def revert(self, is_unwanted: Callable[[object], bool]) -> list[str]:
        """Puts back what was replaced by something unwanted. Returns its names."""
        reverted = []
        for owner, name, value in self._parts:
            current = owner.__dict__.get(name)
            if current is not value and is_unwanted(current):
                setattr(owner, name, value)
                reverted.append(f"{owner.__name__}.{name}")
        return reverted


def _library(name: str) -> ModuleType | None:
    """A standard or installed module. The user's own are left alone, since they may import the code."""
    root = name.partition(".")[0]
    with suppress(Exception):  # The tests will meet the same error, and report it.
        if root in sys.stdlib_module_names or "-packages" in str(importlib.util.find_spec(root)):
            return importlib.import_module(name)
    return None
