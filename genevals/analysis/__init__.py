"""Results become summaries, gates, comparisons and calibrations. Nothing here calls a model."""

from genevals.analysis.summary import summarize

__all__ = ["summarize"]
