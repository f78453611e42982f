"""Loads the `file.py:name` that a suite refers to."""

from __future__ import annotations

import hashlib
import importlib
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from genevals.config.files.process import guarded_process
from genevals.config.files.text import read_text
from genevals.model.errors import describe, suggest

_folders: dict[Path, dict[str, ModuleType]] = {}
"""The folders that code was loaded from, each with its modules that another folder's have pushed aside."""


def enter_folder(folder: Path) -> None:
    """As for a script, code may import its neighbours. Two suites' folders may each have a `helper.py`."""
    neighbours = {path.name.removesuffix(".py") for path in folder.iterdir()}
    for name in [name for name in list(sys.modules) if name.partition(".")[0] in neighbours]:
        file = Path(getattr(sys.modules[name], "__file__", None) or "")
        # The folder that it was imported from is a level up for each package that it is in.
        home = file.parents[name.count(".") + (file.stem == "__init__")] if file.is_absolute() else None
        if home != folder and home in _folders:
            _folders[home][name] = sys.modules.pop(name)
    sys.modules.update(_folders.get(folder, {}))
    _folders[folder] = {}
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]


def code_folders(files: Iterable[Path], beside: Path) -> list[Path]:
    """Those that a suite with these files loaded code from."""
    candidates = dict.fromkeys((beside, *sorted(file.parent for file in files if file.suffix == ".py")))
    return [folder.resolve() for folder in candidates if folder.resolve() in _folders]


def load_object(reference: str, folder: Path) -> Any:
    """`file.py:name` beside the suite, or `package.module:name`. Raises ValueError with the cause."""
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
    """Once for each version of the file, so that a notebook sees an edit and two checks share one module."""
    module = ModuleType(f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(code, path, "exec", dont_inherit=True), vars(module))
    return module
