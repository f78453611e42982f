"""Checks: the machinery around every check, and under `kinds/` the checks themselves."""

from genevals.checks.base import CHECKS, Check, Context, Measure, Models, Traits

__all__ = ["CHECKS", "Check", "Context", "Measure", "Models", "Traits"]
