"""Judge a classifier's probabilities, and choose the threshold that turns them into decisions."""

from logitkit.evaluation.summary import Evaluation, evaluate, evaluate_probabilities
from logitkit.evaluation.thresholds import best_threshold, check_threshold_metric, threshold_table

__all__ = [
    "Evaluation",
    "best_threshold",
    "check_threshold_metric",
    "evaluate",
    "evaluate_probabilities",
    "threshold_table",
]
