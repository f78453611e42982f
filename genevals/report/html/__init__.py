"""The HTML report."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape
from typing import Any

from genevals.store import REPORT, RunFolder, write_whole

__all__ = ["write_report"]


def write_report(run: RunFolder, summary: Mapping[str, Any]) -> None:
    write_whole(run.path / REPORT, f"<!doctype html><p>{escape(summary['reason'])}".encode(errors="replace"))
