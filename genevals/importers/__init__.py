"""Suites from other tools' configurations."""

from genevals.importers.promptfoo import import_promptfoo

__all__ = ["import_promptfoo"]
