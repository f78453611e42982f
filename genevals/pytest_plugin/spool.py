"""The folder through which xdist's workers and assertions share their runs. It is made on first use."""

from __future__ import annotations

import os
from pathlib import Path
from tempfile import gettempdir

import pytest

SPOOL = "GENEVALS_SPOOL"
_spool = pytest.StashKey[Path]()


def name_spool(config: pytest.Config) -> None:
    if not (hasattr(config, "workerinput") and SPOOL in os.environ):
        environment = pytest.MonkeyPatch()
        environment.setenv(SPOOL, str(Path(gettempdir(), f"genevals-{os.urandom(12).hex()}")))
        config.add_cleanup(environment.undo)
    config.stash[_spool] = Path(os.environ[SPOOL])


def spool_of(config: pytest.Config) -> Path:
    return config.stash[_spool]
