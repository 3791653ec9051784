"""How uncertain each main effect is: the posterior's standard deviation, which allows for smoothing's bias too."""

import numpy as np
from scipy import linalg

from logitkit.additive.design import Design
from logitkit.additive.ridges import LevelRidge, Ridge
from logitkit.additive.smooths import Smooth
from logitkit.arrays import Floats
from logitkit.data.binned import BandedGram
from logitkit.data.rows import Block
from logitkit.objective.problem import Problem

_MOST_JOINT = 1200  # coefficients whose covariance is worked out together
_MOST_ROWS = 50_000
_MOST_PRODUCTS = 2e10  # rows * coefficients^2


def coefficient_covariances(
    design: Design, problem: Problem, weight_per_row: float, is_joint: bool
) -> dict[Smooth | Ridge, Floats]:
    """For each term, (outputs, width, width); or (outputs, width), where each coefficient is taken on its own.

    Main effects are taken together, smallest first and as far as that is cheap, so that columns which stand in for each
    other get wide bands.
    """
    theta = design.theta()
    outputs = len(theta)
    precisions = design.precisions() * weight_per_row
    lines, squares = problem.curvature_moments(theta)
    information = np.maximum(squares - lines**2 / np.maximum(lines[:, -1:], 1e-300), 0)[:, :-1]
    separate = weight_per_row / (information + precisions)
    spans = dict(design.spans())
    covariances = {term: separate[:, span] for term, span in spans.items()}
    mains = [term for term in spans if isinstance(term, Smooth | LevelRidge) and len(term.columns) == 1]
    mains.sort(key=lambda term: term.coef.shape[1])
    room = min(_MOST_JOINT, np.sqrt(_MOST_PRODUCTS / min(problem.rows.shape.rows, _MOST_ROWS))) / outputs
    count = int(np.searchsorted(np.cumsum([term.coef.shape[1] for term in mains]), room, side="right"))
    if not (is_joint and count):
        return covariances
    columns = np.sort(np.concatenate([np.arange(spans[term].start, spans[term].stop) for term in mains[:count]]))
    joint = weight_per_row * _joint_covariance(problem, theta, columns, precisions[columns])
    for term in mains[:count]:
        own = slice(*np.searchsorted(columns, [spans[term].start, spans[term].stop]))
        covariances[term] = joint[:, own, own]
    return covariances


def _hessian(block: Block, problem_loss, theta: Floats, columns) -> Floats:
    scores = block.matrix.scores(theta)
    return problem_loss.hessian(block.matrix.take_columns(columns), scores, block.targets)


def _joint_covariance(problem: Problem, theta: Floats, columns, precisions: Floats) -> Floats:
    """For each output, that of its coefficients. A class's are measured from the mean of all the classes'."""
    rows = problem.rows if problem.rows.shape.rows <= 2 * _MOST_ROWS else problem.rows.sample(_MOST_ROWS).rows
    outputs, size = len(theta), len(columns) + 1
    seconds = problem.hessian_seconds(rows.shape._replace(columns=size, dense_width=min(size, rows.shape.dense_width)))
    hessian = rows.reduce(_hessian, problem.loss, theta, columns, seconds=seconds)
    # Adding the same to every class's intercept changes nothing, so that direction needs a trace of curvature.
    hessian.flat[:: len(hessian) + 1] += np.tile(np.append(precisions, 0), outputs) + 1e-10 * hessian.diagonal()
    inverse = linalg.cho_solve(linalg.cho_factor(hessian), np.eye(len(hessian))).reshape(outputs, size, outputs, size)
    if outputs > 1:
        inverse -= inverse.mean(axis=0, keepdims=True)
        inverse -= inverse.mean(axis=2, keepdims=True)
    return np.asarray(np.einsum("kikj->kij", inverse))


def unmodelled_variances(smooth: Smooth, gram: BandedGram) -> Floats:
    """For each slot of a curve, the variance in the shapes that were judged unlikely or too slight to fit.

    Without it, a curve that came out straight would claim to be known as well as a straight line is.
    """
    if len(smooth.columns) > 1:
        return np.empty(0)
    shapes = smooth.centred_shapes(gram) * smooth.deviations(np.maximum(smooth.averaged_variances, smooth.variances))
    precision = shapes.T @ gram.times(shapes) + np.eye(shapes.shape[1])
    with_all = np.einsum("ij,ji->i", shapes, np.linalg.solve(precision, shapes.T))
    return np.asarray(np.maximum(with_all - np.square(smooth.basis) @ (1 / (1 + smooth.information)), 0))
