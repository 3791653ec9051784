"""From scores, (rows, outputs), to class probabilities that keep their digits at any score, in any array library."""

from typing import Any, TypeVar, cast

import numpy as np
from array_api_compat import array_namespace
from scipy.special import expit, log_expit

from logitkit.objective.losses.base import indicators

Scores = TypeVar("Scores", bound=Any)


def _log_sigmoid(scores: Any) -> Any:
    if isinstance(scores, np.ndarray):
        return log_expit(scores)
    xp = array_namespace(scores)
    return -xp.logaddexp(xp.zeros_like(scores), -scores)


def log_probabilities(scores: Scores, one_vs_rest: bool = False) -> Scores:
    xp = array_namespace(scores)
    if scores.shape[1] == 1:
        return cast(Scores, _log_sigmoid(xp.concat([-scores, scores], axis=1)))
    logs = _log_sigmoid(scores) if one_vs_rest else scores
    behind = logs - xp.max(logs, axis=1, keepdims=True)
    is_leader = indicators(xp.argmax(behind, axis=1), scores.shape[1]).T
    others = xp.where(is_leader, xp.zeros_like(behind[:, :1]), xp.exp(behind))
    return cast(Scores, behind - xp.log1p(xp.sum(others, axis=1, keepdims=True)))


def probabilities(scores: Scores, one_vs_rest: bool = False) -> Scores:
    if scores.shape[1] == 1 and isinstance(scores, np.ndarray):
        out = np.empty((len(scores), 2))
        expit(-scores[:, 0], out=out[:, 0])
        expit(scores[:, 0], out=out[:, 1])
        return cast(Scores, out)
    xp = array_namespace(scores)
    if scores.shape[1] == 1:
        return cast(Scores, xp.exp(log_probabilities(scores)))
    logs = _log_sigmoid(scores) if one_vs_rest else scores
    odds = xp.exp(logs - xp.max(logs, axis=1, keepdims=True))
    return cast(Scores, odds / xp.sum(odds, axis=1, keepdims=True))


def second_class_probability(scores: Any) -> Any:
    """Of two classes. It has the very bits that `probabilities` gives, since a threshold may be one of those."""
    return expit(scores[:, 0]) if isinstance(scores, np.ndarray) else probabilities(scores)[:, 1]
