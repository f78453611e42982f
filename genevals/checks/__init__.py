"""Checks: a file for each family, loaded when a suite names it."""

from genevals.checks.base import Check, Context, Measure, Models, Traits
from genevals.checks.registry import CHECKS

__all__ = ["CHECKS", "Check", "Context", "Measure", "Models", "Traits"]
