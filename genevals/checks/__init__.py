"""Checks: the machinery around every check, and under `kinds/` the checks themselves."""

from genevals.checks.base import CHECKS, Check, Context, Models, Traits
from genevals.model.metric import Measure

__all__ = ["CHECKS", "Check", "Context", "Measure", "Models", "Traits"]
