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


def excess(X, y, coef, intercept, l1=0.0, l2=0.0, weights=None, offset=None, fit_intercept=True):
    """How much lower, as a share of it, the objective can be driven from here: for small dense problems.

    It descends by Newton steps on one orthant at a time, in extended precision and from an SVD rather than a Gram.
    Every gain is a measured one, so the true distance to the optimum is at least this.
    """
    X, theta = np.asarray(X, np.longdouble), np.column_stack([coef, intercept]).astype(np.longdouble)
    centre = np.median(X, axis=0) * fit_intercept
    theta[:, -1] += theta[:, :-1] @ centre
    X = np.column_stack([X - centre, np.full(len(X), float(fit_intercept))])
    l1, l2 = (np.broadcast_to(np.append(np.broadcast_to(part, len(centre)), 0), theta.shape) for part in (l1, l2))
    weights = np.ones(len(y)) if weights is None else weights
    offset = 0 if offset is None else np.reshape(offset, (len(y), -1))
    outputs, own = len(theta), np.eye(max(len(theta), 2), dtype=bool)[y]
    pinned = np.zeros(theta.shape, bool)
    pinned[0] = (outputs > 1) & (l1[0] + l2[0] == 0)  # a shift common to all classes would change nothing

    def evaluate(at):
        scores = X @ at.T + offset
        scores = np.pad(scores, ((0, 0), (1, 0))) if outputs == 1 else scores
        behind = scores - scores[own][:, None]
        losses = np.logaddexp.reduce(behind, axis=1)
        return weights @ losses + (l1 * abs(at) + l2 / 2 * at**2).sum(), np.exp(behind - losses[:, None])

    def newton(p, slope, moving):
        roots = np.sqrt(weights[:, None] * p)[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :])[:, :, -outputs:]
        root = (roots[:, :, :, None] * X[:, None, None, :]).reshape(-1, theta.size)
        root = np.vstack([root, np.diag(np.sqrt(l2.ravel()))])[:, moving.ravel()].astype(float)
        sizes = np.maximum(np.linalg.norm(root, axis=0), 1e-100)
        _, singular, axes = np.linalg.svd(np.linalg.qr(root / sizes, mode="r"))
        direction = np.zeros_like(theta)
        direction[moving] = -axes.T @ (axes @ (slope[moving] / sizes) / (singular**2 + 1e-24)) / sizes
        return direction

    value, p = evaluate(theta)
    first = value
    for _ in range(200):
        residuals = np.where(own, -p.sum(axis=1, keepdims=True, where=~own), p)[:, -outputs:]
        slope = (residuals * weights[:, None]).T @ X + l2 * theta
        signs = np.where(theta == 0, -np.sign(slope) * (abs(slope) > l1), np.sign(theta))
        moving, slope = ((signs != 0) | (l1 == 0)) & ~pinned & X.any(axis=0), slope + l1 * signs
        while moving.any():
            direction = newton(p, slope, moving)
            if not (backwards := (theta == 0) & (l1 > 0) & (direction * signs < 0)).any():
                break
            moving &= ~backwards
        else:
            break
        zero_at = np.divide(-theta, direction, out=np.full_like(theta, np.inf), where=l1 * theta * direction < 0)
        for length in min(1, zero_at.min()) * 0.25 ** np.arange(12):
            trial = np.where(zero_at <= length, 0, theta + length * direction)
            if (found := evaluate(trial))[0] < value * (1 - np.longdouble(1e-17)):
                theta, (value, p) = trial, found
                break
        else:
            break
    return float((first - value) / value)


def breach(model, X, y, weights=None, offset=None, measure=violation):
    """`measure` of a fitted estimator, for the objective that its parameters ask for. X holds numbers only."""
    asked, y = model.get_params(), np.searchsorted(model.classes_, y)
    X = X.astype(np.float64) if sparse.issparse(X) else np.asarray(X, np.float64)
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, np.float64)
    if asked["class_weight"] == "balanced":
        weights = weights * weights.sum() / len(model.classes_) / np.bincount(y, weights)[y]
    elif asked["class_weight"]:
        weights = weights * np.array([asked["class_weight"].get(label, 1) for label in model.classes_])[y]
    alpha = asked["alpha"] if asked["alpha"] is not None else 1 / (asked["C"] or 1)
    alpha *= asked["penalty"] not in (None, "none")
    ratio = {"l1": 1, "l2": 0}.get(asked["penalty"], asked["l1_ratio"] or 0)
    factors, scales = 1 if asked["penalty_factor"] is None else np.asarray(asked["penalty_factor"]), 1
    if asked["standardize"]:
        dense = X.toarray() if sparse.issparse(X) else X
        scales = np.sqrt(np.average((dense - np.average(dense, 0, weights)) ** 2, 0, weights))
        scales[np.ptp(dense[weights > 0], axis=0) == 0] = 1
    terms = (alpha * ratio * factors * scales, alpha * (1 - ratio) * factors * scales**2, weights)
    if asked["multi_class"] != "ovr" or len(model.coef_) == 1:
        return measure(X, y, model.coef_, model.intercept_, *terms, offset, asked["fit_intercept"])
    offsets = np.zeros((len(y), len(model.coef_))) + (0 if offset is None else np.reshape(offset, (len(y), -1)))
    return max(
        measure(X, (y == k) * 1, model.coef_[[k]], model.intercept_[[k]], *terms, offsets[:, k], asked["fit_intercept"])
        for k in range(len(model.coef_))
    )


def word_counts(seed, rows, columns, classes=2, per_row=10):
    rng = np.random.default_rng(seed)
    cells = np.arange(rows).repeat(per_row), (columns * rng.random(rows * per_row) ** 3).astype(np.int32)
    X = sparse.csr_array((rng.exponential(size=rows * per_row), cells), shape=(rows, columns))
    scores = X @ rng.normal(size=(columns, classes))
    scores -= scores.mean(axis=0)
    return X, (2 * scores / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=1)


def documents(seed, rows, words, classes=2):
    """Word counts by Zipf's law, in classes of uneven sizes. One row in fifty is a copy of another, as in real text."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, classes + 1)
    y = rng.choice(classes, rows, p=shares / shares.sum())
    row_of = np.arange(rows).repeat(np.ceil(rng.lognormal(2.5, 0.8, rows)).astype(int))
    columns = (words ** rng.random(len(row_of))).astype(int) - 1
    is_topical = (rng.random(len(row_of)) < 0.25) & (columns > 20)
    columns = np.where(is_topical, (columns + 131 * y[row_of]) % words, columns)
    X = sparse.csr_array((np.ones(len(row_of)), (row_of, columns)), (rows, words))
    return X[np.where(rng.random(rows) < 0.02, rng.integers(rows, size=rows), np.arange(rows))], y
