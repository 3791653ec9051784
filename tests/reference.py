"""The objective and its optimality conditions in plain NumPy, sharing no code with the product."""

import numpy as np
from scipy import sparse
from scipy.special import expit, logsumexp, softmax


def make_data(seed, rows, columns, classes=2, spread=1.5, correlation=0.5):
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.standard_normal((rows, columns))
    X += np.sqrt(correlation) * rng.standard_normal((rows, 1))
    scores = X @ rng.standard_normal((columns, classes))
    y = (scores / scores.std() * spread + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:classes] = np.arange(classes)
    return X, y


def _loss_and_residuals(X, y, coef, intercept, weights, offset):
    scores = X @ coef.T + intercept + (0 if offset is None else np.reshape(offset, (len(y), -1)))
    weights = np.ones(len(y)) if weights is None else weights
    if len(coef) == 1:
        losses = np.logaddexp(0, np.where(y == 1, -1, 1) * scores[:, 0])
        residuals = expit(scores) - y[:, None]
    else:
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
        residuals = softmax(scores, axis=1) - np.eye(len(coef))[y]
    return weights @ losses, residuals * weights[:, None]


def objective(X, y, coef, intercept, l1=0.0, l2=0.0, weights=None, offset=None):
    loss, _ = _loss_and_residuals(X, y, coef, intercept, weights, offset)
    return loss + (l1 * np.abs(coef) + l2 / 2 * coef**2).sum()


def violation(X, y, coef, intercept, l1=0.0, l2=0.0, weights=None, offset=None, fit_intercept=True):
    """The largest breach of the optimality conditions, as a share of the size of the terms that it sums."""
    _, residuals = _loss_and_residuals(X, y, coef, intercept, weights, offset)
    slope = (X.T @ residuals).T + l2 * coef
    breach = np.where(coef == 0, np.maximum(np.abs(slope) - l1, 0), np.abs(slope + l1 * np.sign(coef)))
    sizes = ((abs(X) if sparse.issparse(X) else np.abs(X)).T @ np.abs(residuals)).T + l1 + 1e-300
    balance = np.abs(residuals.sum(axis=0)) / np.abs(residuals).sum(axis=0) if fit_intercept else 0
    return max((breach / sizes).max(), np.max(balance))
