"""Keeps the user's code, which runs in this process, from ending it with success or moving it to another folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

_exit = os._exit
_guarding: list[int] = []
"""The id of the process, once for each guard that is in force. A forked child may exit as it likes."""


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
