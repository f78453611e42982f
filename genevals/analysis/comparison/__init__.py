"""Whether a change is real: two runs, or two targets, paired case by case."""

from genevals.analysis.comparison.description import compare_runs, compare_targets
from genevals.analysis.comparison.regression import section
from genevals.analysis.comparison.snapshot import Snapshot, baseline_source, load_baseline

__all__ = ["Snapshot", "baseline_source", "compare_runs", "compare_targets", "load_baseline", "section"]
