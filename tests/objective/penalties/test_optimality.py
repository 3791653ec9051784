"""Bounds, groups and a penalty matrix, from every step that can solve them, against code that shares nothing."""

import numpy as np
import pytest
from reference import make_data
from scipy import sparse
from scipy.special import logsumexp, softmax
from starting import minimum_from

from logitkit.inputs.training_set import prepare, uncentred
from logitkit.kernels.small.newton import ROUNDING
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.penalties.matrix import is_semidefinite
from logitkit.objective.problem import Problem
from logitkit.solvers.solve import solve
from logitkit.solvers.termination import Settings, Status

COLUMNS = 48
DIFFERENCES = np.diff(np.eye(COLUMNS), 2, axis=0)
EXTRAS = {
    "positive": {"bounds": (np.zeros(COLUMNS), np.full(COLUMNS, np.inf))},
    "box": {"bounds": (np.resize([-0.05, -np.inf, 0.02, 0.1], COLUMNS), np.resize([0.1, -0.01, np.inf, 0.1], COLUMNS))},
    "groups": {"groups": np.arange(COLUMNS) % 11},
    "singular matrix": {"matrix": sparse.csr_array(DIFFERENCES.T @ DIFFERENCES)},
    "definite matrix": {"matrix": np.eye(COLUMNS) + 0.5},
}
EXTRAS["bounds and matrix"] = EXTRAS["box"] | EXTRAS["singular matrix"]
EXTRAS["groups and matrix"] = EXTRAS["groups"] | EXTRAS["definite matrix"]


class Objective:
    def __init__(self, X, y, alpha, l1_ratio, bounds=(-np.inf, np.inf), groups=None, matrix=None):
        self.X, self.own, self.bounds, self.groups = X, np.eye(y.max() + 1)[y], bounds, groups
        self.l1 = alpha * l1_ratio
        matrix = np.eye(X.shape[1]) if matrix is None else sparse.csr_array(matrix).toarray()
        self.P = alpha * (1 - l1_ratio) * matrix

    def scores(self, coef, intercept):
        return np.pad(self.X @ coef.T + intercept, ((0, 0), (self.own.shape[1] - len(coef), 0)))

    def value(self, coef, intercept):
        scores = self.scores(coef, intercept)
        norms = np.abs(coef).sum()
        if self.groups is not None:
            blocks = [coef[:, self.groups == label] for label in set(self.groups)]
            norms = sum(np.sqrt(block.shape[1]) * np.linalg.norm(block) for block in blocks)
        loss = (logsumexp(scores, axis=1) - (scores * self.own).sum(axis=1)).sum()
        return loss + self.l1 * norms + np.vdot(coef @ self.P, coef) / 2

    def residual(self, coef, intercept, step=1e-3):
        """How far a proximal gradient step moves, over its length: zero only at the optimum."""
        residuals = (softmax(self.scores(coef, intercept), axis=1) - self.own)[:, -len(coef) :]
        target = coef - step * (residuals.T @ self.X + coef @ self.P)
        if self.groups is None:
            target = np.clip(np.sign(target) * np.maximum(np.abs(target) - step * self.l1, 0), *self.bounds)
        for label in set(() if self.groups is None else self.groups):
            block = target[:, self.groups == label]
            shrink = 1 - step * self.l1 * np.sqrt(block.shape[1]) / np.linalg.norm(block)
            target[:, self.groups == label] = block * max(shrink, 0)
        return max(np.abs(target - coef).max() / step, np.abs(residuals.sum(axis=0)).max())


def pose(X, y, alpha, l1_ratio, **extra):
    rows = prepare(X, y).rows
    return Problem(rows, loss_for(rows), elastic_net(alpha, l1_ratio, np.ones(X.shape[1]), **extra), True)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", EXTRAS)
def test_every_step_reaches_the_optimum_and_bounds_its_gap(name, classes, l1_ratio):
    X, y = make_data(0, 200, COLUMNS, classes)
    problem = pose(X, y, 4, l1_ratio, **EXTRAS[name])
    truth = Objective(X, y, 4, l1_ratio, **EXTRAS[name])
    best = solve(problem, Settings(1e-8, 1000, polish=ROUNDING))
    optimum = uncentred(best.theta, problem.rows.centre)
    assert best.converged
    assert truth.residual(*optimum) < 1e-8
    for step in (None, "l-bfgs", "newton", "coordinate-descent", "newton-cg", "block-l-bfgs"):
        for tol in (1e-3, 1e-8):
            if found := minimum_from(step, problem, tol, if_offered=True):
                excess = truth.value(*uncentred(found.theta, problem.rows.centre)) / truth.value(*optimum) - 1
                assert -1e-13 < excess <= 1.01 * found.gap + 1e-13, step
                assert found.gap <= tol


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", ["positive", "box", "groups", "singular matrix"])
def test_raw_units_and_weak_penalties(name, classes):
    rng = np.random.default_rng(1)
    X, y = make_data(1, 300, COLUMNS, classes, correlation=0.9)
    X = (X + rng.uniform(0, 3, COLUMNS)) * 10 ** rng.uniform(-2, 2, COLUMNS)
    for alpha, l1_ratio in [(0.1, 0.5), (30, 0.9), (1, 0)]:
        problem = pose(X, y, alpha, l1_ratio, **EXTRAS[name])
        best = solve(problem, Settings(1e-8, 1000, polish=ROUNDING))
        assert best.converged
        truth = Objective(X, y, alpha, l1_ratio, **EXTRAS[name])
        assert truth.residual(*uncentred(best.theta, problem.rows.centre)) < 1e-5


@pytest.mark.parametrize(
    ("shape", "name"), [((60, 4000, 2), "groups"), ((500, 1600, 4), "groups"), ((150, 3500, 2), "bounds")]
)
def test_too_many_coefficients_for_a_hessian(shape, name):
    X, y = make_data(2, *shape, correlation=0.1)
    columns = np.arange(shape[1])
    extra = {"groups": columns // 8} if name == "groups" else {"bounds": (0 * columns, 0.02 + 0 * columns)}
    problem = pose(X, y, 3, name == "groups", **extra)
    best = solve(problem, Settings(1e-12, 1000))
    assert best.converged
    assert Objective(X, y, 3, name == "groups", **extra).residual(*uncentred(best.theta, problem.rows.centre)) < 1e-3


@pytest.mark.parametrize(
    ("lower", "upper", "expected"), [(0, np.inf, None), (-np.inf, 0, 0), (-np.inf, 25, 25), (-1, 3, 3)]
)
def test_only_an_open_side_lets_a_separating_column_run_away(lower, upper, expected):
    X, y = np.array([[-2.0], [-1], [1], [2]]), np.array([0, 0, 1, 1])
    found = solve(pose(X, y, 0, 0, bounds=(np.array([lower]), np.array([upper]))), Settings(1e-8, 1000))
    if expected is None:
        assert found.separation.columns == (0,)
    else:
        assert found.converged
        assert found.theta[0, 0] == expected


def test_classes_can_be_separated_along_a_matrix_s_null_space():
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = (X[:, 0] + X[:, 1] > 0).astype(int)
    tie = np.array([[1.0, -1, 0], [-1, 1, 0], [0, 0, 1]])
    found = solve(pose(X, y, 1, 0, matrix=tie), Settings(1e-8, 1000))
    assert found.status is Status.RUNAWAY
    assert found.separation.columns == (0, 1)
    assert solve(pose(X, y, 1, 0, matrix=np.abs(tie)), Settings(1e-8, 1000)).converged


@pytest.mark.parametrize("size", [5, 200])
def test_a_negative_eigenvalue_is_told_from_a_zero_one(size):
    differences = np.diff(np.eye(size), 2, axis=0)
    singular = differences.T @ differences
    assert is_semidefinite(singular)
    assert not is_semidefinite(singular - 1e-5 * np.eye(size))
    assert not is_semidefinite(np.eye(size, k=1) + np.eye(size, k=-1))
