"""Two methods in plain NumPy and SciPy, written for this comparison. They are not peers: no library ships them."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize
from scipy.special import log_softmax


def whitened(problem):
    """For a dense softmax: L-BFGS under (c * covariance of X + I)^-1, in X's own precision."""
    if problem.is_binary or problem.l1_ratio or sparse.issparse(problem.X):
        return None
    X, y, classes, ridge = problem.X, problem.y, problem.y.max() + 1, float(1 / problem.Cs[0])

    def solve(tol):
        mean = X[:20_000].mean(0)
        spectrum, axes = np.linalg.eigh(np.cov(X[:20_000].T, dtype=X.dtype))

        def precondition(v, c):
            return np.column_stack([(v[:, :-1] @ axes / (c * spectrum + ridge)) @ axes.T, v[:, -1] / c])

        def value_and_gradient(theta):
            coef = theta[:, :-1].copy()
            intercept, value = theta[:, -1] - coef @ mean, ridge / 2 * np.sum(coef**2, dtype=float)
            gradient, totals = ridge * coef, np.zeros(classes, X.dtype)
            for first in range(0, len(y), 2048):
                rows, labels = X[first : first + 2048], y[first : first + 2048]
                own, z = (np.arange(len(labels)), labels), rows @ coef.T + intercept
                z -= z.max(1, keepdims=True)
                value -= z[own].sum(dtype=float)
                sums = np.exp(z, out=z).sum(1, keepdims=True)
                value += np.log(sums).sum(dtype=float)
                z /= sums
                z[own] -= 1
                gradient, totals = gradient + z.T @ rows, totals + z.sum(0)
            return value, np.column_stack([gradient - np.outer(totals, mean), totals])

        theta, history, c = np.zeros((classes, X.shape[1] + 1), X.dtype), [], float(len(y) / classes)
        value, gradient = value_and_gradient(theta)
        for _ in range(500):
            step, shares = gradient.copy(), []
            for moved, change, curvature in reversed(history):
                shares.append(np.vdot(moved, step) / curvature)
                step -= shares[-1] * change
            step = precondition(step, c)
            for moved, change, curvature in history:
                step += (shares.pop() - np.vdot(change, step) / curvature) * moved
            if np.vdot(gradient, step) < tol * value:
                break
            while (trial := value_and_gradient(theta - step))[0] > value * (1 + 10 * np.finfo(X.dtype).eps):
                step *= 0.3
            change, theta, (value, gradient) = trial[1] - gradient, theta - step, trial
            if (curvature := -np.vdot(step, change)) > 0:
                history = [*history[-9:], (-step, change, curvature)]
                c *= float(np.vdot(change, precondition(change, c)) / curvature)
        return [(theta[:, :-1], theta[:, -1] - theta[:, :-1].astype(float) @ mean)]

    return solve


def split(problem):
    """A baseline for a softmax with L1: SciPy's L-BFGS-B on each coefficient's positive and negative parts."""
    if problem.is_binary or problem.l1_ratio != 1:
        return None
    X, y, strength = problem.X, problem.y, 1 / problem.Cs[0]
    shape, own = (2, X.shape[1], y.max() + 1), (np.arange(len(y)), y)

    def unpack(v):
        parts = v[shape[2] :].reshape(shape)
        return parts[0] - parts[1], v[: shape[2]]

    def value_and_gradient(v):
        coef, intercept = unpack(v)
        logs = log_softmax(X @ coef + intercept, axis=1)
        residuals = np.exp(logs)
        residuals[own] -= 1
        slope = (X.T @ residuals).ravel()
        value = strength * v[shape[2] :].sum() - logs[own].sum()
        return value, np.concatenate([residuals.sum(0), strength + slope, strength - slope])

    def solve(tol):
        lower = np.concatenate([np.full(shape[2], -np.inf), np.zeros(np.prod(shape))])
        options = {"ftol": tol / 100, "gtol": 0, "maxiter": 20_000, "maxfun": 40_000}
        found = minimize(value_and_gradient, np.zeros(len(lower)), jac=True, bounds=Bounds(lower), options=options)
        coef, intercept = unpack(found.x)
        return [(coef.T, intercept)]

    return solve
