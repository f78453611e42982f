"""A check against people: labels, the draws they come from, agreement, and the corrected pass rate."""

from genevals.analysis.calibration.summary import section

__all__ = ["section"]
