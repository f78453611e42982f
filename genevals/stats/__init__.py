"""Statistics as pure functions: confusion tables, intervals, curves, comparisons, folds and thresholds.

Importing a name is cheap: numpy loads only when a function that needs it is called.
"""

from genevals.stats.classes import classification
from genevals.stats.confusion import Confusion
from genevals.stats.estimate import Estimate
from genevals.stats.intervals import f1_of_counts, mean, rate, share
from genevals.stats.repeats import pass_at_k, pass_power_k
from genevals.stats.resampling import bootstrap
from genevals.stats.roc import Curves, curves, ranking

__all__ = [
    "Confusion",
    "Curves",
    "Estimate",
    "bootstrap",
    "classification",
    "curves",
    "f1_of_counts",
    "mean",
    "pass_at_k",
    "pass_power_k",
    "ranking",
    "rate",
    "share",
]
