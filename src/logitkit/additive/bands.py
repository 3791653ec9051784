"""How uncertain each main effect is: the posterior's standard deviation, which allows for smoothing's bias too."""

import math

import numpy as np
from scipy import linalg

from logitkit.additive.design import LearnedTerm, TermSet
from logitkit.additive.shrunken import LevelTerm
from logitkit.additive.smooths import CurveSmooth
from logitkit.arrays import Floats, Ints
from logitkit.data.binned import BandedGram
from logitkit.data.rows import Block
from logitkit.objective.losses import Loss
from logitkit.objective.problem import Problem

_MOST_JOINT = 1200  # coefficients whose covariance is worked out together
_SAMPLE_ROWS = 50_000
_MOST_PRODUCTS = 2e10  # rows * coefficients^2
_DAMPING = 1e-10  # relative: adding the same to every class's intercept changes nothing, so it has no curvature


def coefficient_covariances(
    terms: TermSet, problem: Problem, weight_per_row: float, is_joint: bool
) -> dict[LearnedTerm, Floats]:
    """For each term, (outputs, width, width); or (outputs, width), where each coefficient is taken on its own.

    Main effects are taken together, smallest first and as far as that is cheap, so that columns which stand in for each
    other get wide bands.
    """
    theta = terms.theta()
    precisions = terms.precisions() * weight_per_row
    sums, squares = problem.curvature_moments(theta)
    information = np.maximum(squares - sums**2 / np.maximum(sums[:, -1:], np.finfo(float).tiny), 0)[:, :-1]
    separate = weight_per_row / (information + precisions)
    spans = dict(terms.spans())
    covariances = {term: separate[:, span] for term, span in spans.items()}
    mains = sorted((term for term in spans if isinstance(term, CurveSmooth | LevelTerm)), key=lambda own: own.coef.size)
    room = min(_MOST_JOINT, math.sqrt(_MOST_PRODUCTS / min(problem.rows.shape.rows, _SAMPLE_ROWS)))
    mains = mains[: np.searchsorted(np.cumsum([term.coef.size for term in mains]), room, side="right")]
    if not (is_joint and mains):
        return covariances
    columns = np.sort(np.concatenate([np.arange(spans[term].start, spans[term].stop) for term in mains]))
    couplings = terms.couplings()
    prior = np.eye(len(columns)) if couplings is None else couplings[columns][:, columns].toarray()
    joint = weight_per_row * _joint_covariance(problem, theta, columns, prior * precisions[columns])
    for term in mains:
        own = slice(*np.searchsorted(columns, [spans[term].start, spans[term].stop]))
        covariances[term] = joint[:, own, own]
    return covariances


def _hessian_of_columns(block: Block, loss: Loss, theta: Floats, columns: Ints) -> Floats:
    return loss.hessian(block.matrix.take_columns(columns), block.matrix.scores(theta), block.targets)


def _joint_covariance(problem: Problem, theta: Floats, columns: Ints, prior_precision: Floats) -> Floats:
    """For each output, that of its coefficients. A class's are measured from the mean of all the classes'."""
    rows = problem.rows
    if rows.shape.rows > 2 * _SAMPLE_ROWS:
        rows = rows.sample(_SAMPLE_ROWS).rows
    outputs = len(theta)
    size = len(columns) + 1
    seconds = problem.hessian_seconds(rows.shape._replace(columns=size, dense_width=min(size, rows.shape.dense_width)))
    hessian = rows.reduce(_hessian_of_columns, problem.loss, theta, columns, seconds=seconds)
    hessian.flat[:: len(hessian) + 1] *= 1 + _DAMPING
    hessian += np.kron(np.eye(outputs), np.pad(prior_precision, (0, 1)))
    inverse = linalg.cho_solve(linalg.cho_factor(hessian), np.eye(len(hessian))).reshape(outputs, size, outputs, size)
    if outputs > 1:
        inverse -= inverse.mean(axis=0, keepdims=True)
        inverse -= inverse.mean(axis=2, keepdims=True)
    return np.asarray(np.einsum("kikj->kij", inverse))


def unmodelled_variances(smooth: CurveSmooth, gram: BandedGram, residual_sums: Floats) -> Floats:
    """(outputs, slots): the squared error expected from leaving out the shapes that were judged unlikely or too slight.

    Without it, a curve that came out straight would claim to be known as well as a straight line is.
    """
    deviations = smooth.deviations(smooth.doubted | smooth.variances)
    shapes = (smooth.centred_shapes(gram) * deviations)[:, deviations > 0]
    local = smooth.local_model(shapes, gram, residual_sums)
    spread = np.linalg.solve(local.information + np.eye(shapes.shape[1]), shapes.T)
    added = np.einsum("ij,ji->i", shapes, spread) - np.square(smooth.basis) @ (1 / (1 + smooth.information))
    shifts = local.scores.T @ spread - smooth.values
    return np.asarray(np.maximum(added, 0) + shifts**2)
