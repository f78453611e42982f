"""Statistics as pure functions: confusion tables, intervals, curves, comparisons, folds and thresholds.

Importing a name is cheap: numpy loads only when a function that needs it is called.
"""

from genevals.stats.agreement import alternative_annotator_test, krippendorff_alpha, rank_correlation, weighted_kappa
from genevals.stats.classes import classification
from genevals.stats.confusion import Confusion
from genevals.stats.correction import Design, carried_rate, corrected_rate
from genevals.stats.differences import Difference, agreeing_with, holm, mcnemar, paired, paired_counts, unpaired
from genevals.stats.estimate import ALPHA, Estimate
from genevals.stats.intervals import f1_of_counts, mean, of_clusters, rate, share
from genevals.stats.repeats import pass_at_k, pass_power_k
from genevals.stats.resampling import bootstrap
from genevals.stats.roc import Curves, curves, ranking
from genevals.stats.splits import Fold, Selection, folds, pick_best, pick_best_counts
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
    "Design",
    "Difference",
    "Estimate",
    "FBeta",
    "Fold",
    "Goal",
    "PrecisionFloor",
    "RecallFloor",
    "Selection",
    "ThresholdChoice",
    "agreeing_with",
    "alternative_annotator_test",
    "best_threshold",
    "bootstrap",
    "carried_rate",
    "choose_threshold",
    "classification",
    "corrected_rate",
    "curves",
    "f1_of_counts",
    "folds",
    "holm",
    "krippendorff_alpha",
    "mcnemar",
    "mean",
    "of_clusters",
    "paired",
    "paired_counts",
    "pass_at_k",
    "pass_power_k",
    "pick_best",
    "pick_best_counts",
    "project",
    "projection",
    "rank_correlation",
    "ranking",
    "rate",
    "share",
    "unpaired",
    "weighted_kappa",
]
