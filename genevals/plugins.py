"""Finds the class behind a name in a suite, and imports only that one."""

from __future__ import annotations

from functools import cache
from pkgutil import resolve_name
from typing import Generic, TypeVar, cast

T = TypeVar("T")


class Registry(Generic[T]):
    """Built-in classes by `module:Class`, and other packages' through an entry point group."""

    def __init__(self, group: str, builtin: dict[str, str]) -> None:
        self.group = group
        self.builtin = builtin

    def names(self) -> list[str]:
        return [*self.builtin, *_installed(self.group)]

    def __contains__(self, name: object) -> bool:
        return name in self.builtin or name in _installed(self.group)

    def __getitem__(self, name: str) -> type[T]:
        return cast(type[T], resolve_name(self.builtin.get(name) or _installed(self.group)[name]))


@cache
def _installed(group: str) -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=group)}
