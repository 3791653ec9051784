"""Judge a classifier's probabilities, and choose the threshold that turns them into decisions."""

from logitkit.evaluation.api import evaluate, evaluate_probabilities
from logitkit.evaluation.outcomes import ScoredRows
from logitkit.evaluation.summary import Evaluation
from logitkit.evaluation.thresholds import best_threshold, check_threshold_metric, threshold_table

__all__ = [
    "Evaluation",
    "ScoredRows",
    "best_threshold",
    "check_threshold_metric",
    "evaluate",
    "evaluate_probabilities",
    "threshold_table",
]
