"""Finds the class behind a name in a suite, and imports only that one."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import TYPE_CHECKING, Generic, TypeVar, cast

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

T = TypeVar("T")


class Registry(Generic[T]):
    """The kinds of check or target: a module for each in `package`, and other packages' in an entry point group."""

    def __init__(self, base: type, package: ModuleType, group: str) -> None:
        self.base, self.package, self.group = base, package, group
        self.builtin = [module.name for module in iter_modules(package.__path__)]

    def names(self) -> list[str]:
        return [*self.builtin, *_installed(self.group)]

    def __contains__(self, name: object) -> bool:
        return name in self.builtin or name in _installed(self.group)

    @cache  # noqa: B019  A registry lasts as long as the process.
    def __getitem__(self, name: str) -> type[T]:
        if name not in self.builtin:
            return cast(type[T], _installed(self.group)[name].load())
        members = vars(import_module(f"{self.package.__name__}.{name}")).values()
        kinds = [member for member in members if isinstance(member, type) and issubclass(member, self.base)]
        return cast(type[T], kinds[-1])


@cache
def _installed(group: str) -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=group)}
