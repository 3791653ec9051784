"""Sandwich covariances, by the conventions of `vcovHC` and `vcovCL` in R's sandwich package."""

import numpy as np
from scipy import sparse

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inference.engine import blocks
from logitkit.inference.refits import Estimate

ROBUST = ("HC0", "HC1", "HC2", "HC3")


def sandwich_root(estimate: Estimate, kind: str) -> Floats:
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
