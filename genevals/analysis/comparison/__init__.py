"""Whether a change is real: two runs, or two targets, paired case by case."""

from genevals.analysis.comparison.pairs import compare_runs, compare_targets
from genevals.analysis.comparison.regression import load_baseline, section
from genevals.analysis.comparison.snapshot import Snapshot

__all__ = ["Snapshot", "compare_runs", "compare_targets", "load_baseline", "section"]
