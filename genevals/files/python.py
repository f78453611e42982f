"""Loads the `file.py:name` that a suite refers to."""

from __future__ import annotations

import hashlib
import importlib
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from genevals.errors import describe, suggest
from genevals.files.text import read_text


def load_object(reference: str, folder: Path) -> Any:
    """`file.py:name` beside the suite, or `package.module:name`. Raises ValueError with the cause."""
    source, _, name = reference.rpartition(":")
    if not source or not name:
        raise ValueError(f"needs the form `file.py:name`, and got `{reference}`")
    is_file = source.endswith(".py")
    code = read_text(folder / source) if is_file else ""
    path = (folder / source).resolve()
    if (beside := str(path.parent if is_file else folder.resolve())) not in sys.path:
        sys.path.insert(0, beside)  # As for a script: it may import its neighbours.
    try:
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
