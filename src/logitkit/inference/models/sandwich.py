"""Robust and clustered covariances, by the conventions of `vcovHC` and `vcovCL` in R's sandwich package."""

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models.covariance import Covariance
from logitkit.inference.models.engine import blocks, gram
from logitkit.inference.models.estimate import MaximumLikelihood
from logitkit.inference.models.likelihood import RowLikelihood
from logitkit.inference.models.logistic import Logistic
from logitkit.inference.options import LEVERAGE_CORRECTED
from logitkit.kernels.strata import add_rows_by_group

_CELLS_AT_ONCE = 1 << 18
_FITTED_EXACTLY = 1e-8


def sandwich_covariance(estimate: MaximumLikelihood, kind: str) -> Covariance:
    """The meat sums the outer products of the units' gradients. The units are clusters, if the sample has them."""
    likelihood = estimate.likelihood.by_row(estimate.theta)
    sample = likelihood.sample
    n_observations, n_parameters = sample.n_observations, likelihood.size + _n_unclustered_intercepts(sample)
    if n_observations <= n_parameters:
        raise InputError(
            f"Robust errors are estimated from residuals, and {n_observations} observations for {n_parameters} "
            "coefficients leave none. Use the classical errors."
        )
    if sample.clusters is None:
        # A row of weight w is w units.
        weights = sample.row_weights
        if kind in LEVERAGE_CORRECTED:
            weights = weights / _unexplained_shares(likelihood, estimate, kind) ** (1 if kind == "HC2" else 2)
        meat = np.zeros((likelihood.size, likelihood.size))
        for rows in blocks(likelihood.Z):
            meat += gram(likelihood.row_gradients(estimate.theta, rows), weights[rows])
        meat *= n_observations / (n_observations - n_parameters) if kind == "HC1" else 1
    else:
        gradients = cluster_gradients(likelihood, estimate.theta, sample.clusters)
        meat = gram(gradients) * len(gradients) / (len(gradients) - 1)
        meat *= (n_observations - 1) / (n_observations - n_parameters) if kind == "HC1" else 1
    seen = None if kind in LEVERAGE_CORRECTED else share_seen(likelihood, estimate, sample.clusters)
    return Covariance.from_meat(kind, estimate, meat, seen)


def cluster_gradients(likelihood: RowLikelihood, theta: Floats, clusters: Ints) -> Floats:
    """Each cluster's weighted part of the gradient."""
    totals = np.zeros((clusters.max() + 1, likelihood.size))
    for rows in blocks(likelihood.Z):
        weighted = np.multiply(
            likelihood.row_gradients(theta, rows), likelihood.sample.row_weights[rows, None], order="C"
        )
        add_rows_by_group(clusters[rows], weighted, totals)
    return totals


def share_seen(likelihood: RowLikelihood, estimate: MaximumLikelihood, clusters: Ints | None) -> Floats:
    """A unit whose information is H has a gradient of variance H - H H once fitted, and the H sum to the identity."""
    size = likelihood.size
    # A row of weight w is w units, each adding its own H H, unless they share a cluster.
    weights = np.sqrt(likelihood.sample.row_weights) if clusters is None else likelihood.sample.row_weights
    units = np.arange(len(weights)) if clusters is None else clusters
    order, lengths = np.argsort(units, kind="stable"), np.bincount(units)
    starts = np.cumsum(lengths) - lengths
    hidden = np.zeros((size, size))
    for length in np.unique(lengths):
        alike = starts[lengths == length]
        step = max(_CELLS_AT_ONCE // (length * size * likelihood.n_outputs), 1)
        for first in range(0, len(alike), step):
            rows = order[alike[first : first + step, None] + np.arange(length)]
            factors = likelihood.information_factors(estimate.theta, rows.ravel(), estimate.root)
            U = (factors * np.sqrt(weights[rows.ravel()])[:, None, None]).reshape(len(rows), -1, size)
            # With H = U'U, the square is U'(U U')U or (U'U)(U'U): whichever has the smaller middle.
            left, right = (U, U @ U.mT @ U) if U.shape[1] < size else (U.mT @ U,) * 2
            hidden += left.reshape(-1, size).T @ right.reshape(-1, size)
    return (np.eye(size) - hidden) * (1 if clusters is None else len(lengths) / (len(lengths) - 1))


def _unexplained_shares(likelihood: RowLikelihood, estimate: MaximumLikelihood, kind: str) -> Floats:
    """One less each row's leverage."""
    assert isinstance(likelihood, Logistic), "the options allow these corrections for no other model"
    shares = 1 - likelihood.leverages(estimate.theta, estimate.root)
    if shares.min() < _FITTED_EXACTLY:
        row = likelihood.sample.row_name(int(shares.argmin()))
        raise InputError(f"{kind} is undefined, as {row} is fitted exactly. Use HC0 or HC1.")
    return shares


def _n_unclustered_intercepts(sample: StudySample) -> int:
    """Absorbed intercepts, counted as fixest does: groups that lie within clusters cost no more than the clusters."""
    count = int(bool(sample.groupings))
    for grouping in sample.groupings:
        if sample.clusters is None or not _lies_within(grouping.codes, sample.clusters):
            count += len(grouping.labels) - 1
    return count


def _lies_within(groups: Ints, clusters: Ints) -> bool:
    cluster_of_group = np.empty(groups.max() + 1, clusters.dtype)
    cluster_of_group[groups] = clusters
    return np.array_equal(cluster_of_group[groups], clusters)
