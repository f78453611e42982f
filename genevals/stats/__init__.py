"""Statistics as pure functions: confusion tables, intervals, curves, comparisons, folds and thresholds.

Importing a name is cheap: numpy loads only when a function that needs it is called.
"""

from genevals.stats.classes import classification
from genevals.stats.confusion import Confusion
from genevals.stats.differences import Difference, holm, mcnemar, paired, paired_counts, unpaired
from genevals.stats.estimate import ALPHA, Estimate
from genevals.stats.intervals import f1_of_counts, mean, rate, share
from genevals.stats.repeats import pass_at_k, pass_power_k
from genevals.stats.resampling import bootstrap
from genevals.stats.roc import Curves, curves, ranking
from genevals.stats.splits import Fold, Selection, folds, pick_best
from genevals.stats.thresholds import (
    Cost,
    FBeta,
    Goal,
    PrecisionFloor,
    RecallFloor,
    ThresholdChoice,
    best_threshold,
    choose_threshold,
    project,
    projection,
)

__all__ = [
    "ALPHA",
    "Confusion",
    "Cost",
    "Curves",
    "Difference",
    "Estimate",
    "FBeta",
    "Fold",
    "Goal",
    "PrecisionFloor",
    "RecallFloor",
    "Selection",
    "ThresholdChoice",
    "best_threshold",
    "bootstrap",
    "choose_threshold",
    "classification",
    "curves",
    "f1_of_counts",
    "folds",
    "holm",
    "mcnemar",
    "mean",
    "paired",
    "paired_counts",
    "pass_at_k",
    "pass_power_k",
    "pick_best",
    "project",
    "projection",
    "ranking",
    "rate",
    "share",
    "unpaired",
]
