"""The user's Python, which runs in this process: loads a `file.py:name`, and keeps it from ending or moving the run."""

from __future__ import annotations

import hashlib
import importlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from genevals.config.files.text import read_text
from genevals.model.errors import describe, suggest

_folders: dict[Path, dict[str, ModuleType]] = {}
"""The folders that code was loaded from, each with its modules that another folder's have pushed aside."""
_exit = os._exit
_guarding: list[int] = []
"""The id of the process, once for each guard that is in force. A forked child may exit as it likes."""


def enter_folder(folder: Path) -> None:
    """Lets code import its neighbours in this folder, as a script can. Two folders may each have a `helper.py`."""
    neighbours = {path.name.removesuffix(".py") for path in folder.iterdir()}
    for name in [name for name in list(sys.modules) if name.partition(".")[0] in neighbours]:
        home = _imported_from(name)
        if home != folder and home in _folders:
            _folders[home][name] = sys.modules.pop(name)
    sys.modules.update(_folders.get(folder, {}))
    _folders[folder] = {}
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]


def _file_of(module: str) -> Path:
    return Path(getattr(sys.modules[module], "__file__", None) or "")


def _imported_from(module: str) -> Path | None:
    """The folder that a module was imported from, which is a level up for each package that it is in."""
    file = _file_of(module)
    packages = module.count(".") + (file.stem == "__init__")
    return file.parents[packages] if file.is_absolute() else None


def code_folders(files: Iterable[Path], beside: Path) -> list[Path]:
    """The folders that a suite with these files loaded code from."""
    candidates = dict.fromkeys((beside, *sorted(file.parent for file in files if file.suffix == ".py")))
    return [folder.resolve() for folder in candidates if folder.resolve() in _folders]


def code_digests(folders: Iterable[Path]) -> dict[str, str]:
    """A digest of each file under these folders that has been imported, by its path from there."""
    files = [file for file in map(_file_of, list(sys.modules)) if "site-packages" not in file.parts]
    return {
        file.relative_to(folder).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()[:16]
        for folder in folders
        for file in files
        if file.is_relative_to(folder) and file.is_file()
    }


def load_object(reference: str, folder: Path) -> Any:
    """Loads `file.py:name` from beside the suite, or `package.module:name`. Raises ValueError with the cause."""
    source, _, name = reference.rpartition(":")
    if not source or not name:
        raise ValueError(f"needs the form `file.py:name`, and got `{reference}`")
    is_file = source.endswith(".py")
    code = read_text(folder / source) if is_file else ""
    path = (folder / source).resolve()
    enter_folder(path.parent if is_file else folder.resolve())
    try:
        with guarded_process():
            module = _run_file(path, code) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot import {source}: {describe(error)}") from error
    if not hasattr(module, name):
        public = [known for known in vars(module) if not known.startswith("_")]
        raise ValueError(f"names `{name}`, which {source} does not define{suggest(name, public)}")
    return getattr(module, name)


@cache
def _run_file(path: Path, code: str) -> ModuleType:
    """The file as a module, run once for each version, so that a notebook sees an edit and two checks share it."""
    module = ModuleType(f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(code, path, "exec", dont_inherit=True), vars(module))
    return module


def _exit_unless_guarded(status: int) -> NoReturn:
    if status % 256 == 0 and os.getpid() in _guarding:
        raise SystemExit(status)
    _exit(status)


@contextmanager
def guarded_process() -> Iterator[None]:
    """Inside, `os._exit(0)` raises as `sys.exit(0)` does. Afterwards the working directory is what it was."""
    folder, process = Path.cwd(), os.getpid()
    os._exit = _exit_unless_guarded
    _guarding.append(process)
    try:
        yield
    finally:
        _guarding.remove(process)
        if not _guarding:
            os._exit = _exit
        with suppress(OSError):
            os.chdir(folder)
