"""Sandwich covariances, by the conventions of `vcovHC` and `vcovCL` in R's sandwich package."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.inference.models.engine import blocks
from logitkit.inference.models.likelihood import probabilities_of
from logitkit.inference.models.refits import Estimate

ROBUST = ("HC0", "HC1", "HC2", "HC3")
# Below this share of the variance, a robust standard error is less than half of what it should be.
LEAST_SEEN = 0.25
_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Covariance:
    """Of theta, as ``root @ root.T``. `classical` is the root of the inverse information.

    A sandwich is made of residuals, and a fit leaves none in a direction that one cluster or row decides alone: the
    error of a dummy for one cluster comes out near zero. `seen` says how much of the variance the sandwich would find
    if the model were true, in units where the classical covariance is the identity. None stands for all of it.
    """

    root: Floats
    classical: Floats
    seen: Floats | None = None

    @classmethod
    def of(cls, estimate: Estimate, kind: str | None) -> "Covariance":
        if kind is None and estimate.likelihood.sample.clusters is None:
            return cls(estimate.root, estimate.root)
        root = _sandwich_root(estimate, kind or "HC0")
        return cls(root, estimate.root, None if kind in ("HC2", "HC3") else _seen(estimate))

    def errors(self, gradients: Floats) -> Floats:
        """The standard error of each row's product with theta. NaN where the residuals cannot show it."""
        errors = np.linalg.norm(gradients @ self.root, axis=1)
        if self.seen is not None:
            standard = gradients @ self.classical
            errors[np.sum((standard @ self.seen - LEAST_SEEN * standard) * standard, axis=1) < 0] = np.nan
        return np.asarray(errors)


def _seen(estimate: Estimate) -> Floats:
    """A unit whose information is H has a gradient of variance H - H H once fitted, and the H sum to the identity."""
    likelihood = estimate.likelihood
    clusters, size = likelihood.sample.clusters, likelihood.size
    # A row of weight w is w units, each adding its own H H, unless they share a cluster.
    weights = np.sqrt(likelihood.weights) if clusters is None else likelihood.weights
    units = np.arange(len(weights)) if clusters is None else clusters
    order, lengths = np.argsort(units, kind="stable"), np.bincount(units)
    starts, hidden = np.cumsum(lengths) - lengths, np.zeros((size, size))
    for length in np.unique(lengths):
        alike = starts[lengths == length]
        step = max(_CELLS_AT_ONCE // (length * size * likelihood.n_outputs), 1)
        for first in range(0, len(alike), step):
            rows = order[alike[first : first + step, None] + np.arange(length)]
            U = _information_factors(estimate, rows.ravel(), weights).reshape(len(rows), -1, size)
            # With H = U'U, the square is U'(U U')U or (U'U)(U'U): whichever has the smaller middle.
            left, right = (U, U @ U.mT @ U) if U.shape[1] < size else (U.mT @ U,) * 2
            hidden += left.reshape(-1, size).T @ right.reshape(-1, size)
    return (np.eye(size) - hidden) * (1 if clusters is None else len(lengths) / (len(lengths) - 1))


def _information_factors(estimate: Estimate, rows: Ints, weights: Floats) -> Floats:
    """For each row a matrix U, of one line a class but the reference, with U'U its information in standard units."""
    likelihood, p = estimate.likelihood, probabilities_of(estimate.scores[rows])
    # diag(p) - p p' = F'F for F = diag(sqrt(p)) - sqrt(p) p' / (1 + sqrt(p of the reference)).
    shrink = 1 + np.sqrt(np.maximum(1 - p.sum(axis=1), 0))
    F = np.sqrt(p)[:, :, None] * (np.eye(p.shape[1]) - (p / shrink[:, None])[:, None])
    F *= np.sqrt(weights[rows] * likelihood.trials[rows])[:, None, None]
    by_class = likelihood.Z[rows] @ estimate.root.reshape(p.shape[1], -1, likelihood.size)
    return np.asarray(F @ by_class.swapaxes(0, 1))


def _sandwich_root(estimate: Estimate, kind: str) -> Floats:
    """A matrix B for which B B' is the covariance of theta. Clusters, if the sample has them, are the units."""
    likelihood, sample = estimate.likelihood, estimate.likelihood.sample
    n, Z = sample.n_observations, likelihood.Z
    if n <= likelihood.size:
        raise InputError(
            f"Robust errors are estimated from residuals, and {n} observations for {likelihood.size} coefficients "
            "leave none. Use the classical errors."
        )
    residuals = likelihood.residuals(estimate.scores)
    if kind in ("HC2", "HC3"):
        room = 1 - likelihood.leverages(estimate.scores, estimate.root)[:, None]
        if room.min() < 1e-8:
            raise InputError(
                f"{kind} is undefined, as {sample.row_name(int(room.argmin()))} is fitted exactly. Use HC0 or HC1."
            )
        residuals /= np.sqrt(room) if kind == "HC2" else room

    # The meat sums the outer products of the units' gradients. A row of weight w is w units, all in its cluster.
    if sample.clusters is None:
        residuals *= np.sqrt(likelihood.weights)[:, None]
        meat = np.zeros((likelihood.size, likelihood.size))
        for rows in blocks(Z):
            gradients = np.hstack([Z[rows] * residual[:, None] for residual in residuals[rows].T])
            meat += gradients.T @ gradients
        meat *= n / (n - likelihood.size) if kind == "HC1" else 1
    else:
        places = sample.clusters, np.arange(len(Z))
        members = [sparse.csc_array((likelihood.weights * residual, places)) for residual in residuals.T]
        gradients = np.column_stack([cluster @ column for cluster in members for column in Z.T])
        meat = gradients.T @ gradients * len(gradients) / (len(gradients) - 1)
        meat *= (n - 1) / (n - likelihood.size) if kind == "HC1" else 1
    # In standard units the bread is the identity, and the meat is near it.
    variances, axes = np.linalg.eigh(estimate.root.T @ meat @ estimate.root)
    return np.asarray(estimate.root @ axes * np.sqrt(np.maximum(variances, 0)))
