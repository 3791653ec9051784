"""From scores, (rows, outputs), to class probabilities that keep their digits at any score."""

import numpy as np
from scipy.special import expit, log_expit

from logitkit.arrays import Floats


def log_probabilities(scores: Floats, one_vs_rest: bool = False) -> Floats:
    if scores.shape[1] == 1:
        return np.asarray(log_expit(np.hstack([-scores, scores])))
    behind = log_expit(scores) if one_vs_rest else scores.copy()
    behind -= behind.max(axis=1, keepdims=True)
    others = np.exp(behind)
    np.put_along_axis(others, behind.argmax(axis=1, keepdims=True), 0, axis=1)
    return np.asarray(behind - np.log1p(others.sum(axis=1, keepdims=True)))


def probabilities(scores: Floats, one_vs_rest: bool = False) -> Floats:
    if scores.shape[1] == 1:
        out = np.empty((len(scores), 2))
        expit(-scores[:, 0], out=out[:, 0])
        expit(scores[:, 0], out=out[:, 1])
        return out
    logs = log_expit(scores) if one_vs_rest else scores
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
