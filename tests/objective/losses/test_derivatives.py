"""Each loss alone, with no solver: its value against SciPy's, and its derivatives against finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from logitkit.data.dense import Dense
from logitkit.data.targets import Targets
from logitkit.objective.losses import Binomial, Multinomial
from logitkit.objective.losses.soft_labels import SoftBinomial, SoftLabels, SoftMultinomial

LOSSES = [Binomial(), Multinomial(4), SoftBinomial(), SoftMultinomial(4)]
ROWS = 30
STEP = 1e-5


@pytest.fixture(params=LOSSES, ids=lambda loss: type(loss).__name__)
def case(request):
    """A loss, its targets, and scores."""
    loss = request.param
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(loss.n_classes), ROWS)
    targets = Targets(shares.argmax(axis=1).astype(np.int32), rng.uniform(0, 3, ROWS))
    if isinstance(loss, SoftLabels):
        targets = targets._replace(shares=shares)
    return loss, targets, 2 * rng.normal(size=(loss.outputs, ROWS))


def slopes_along(loss, targets, scores, changes):
    """Of the rows' losses, and of their residuals."""
    ahead, behind = (loss.evaluate(scores + step * changes, targets) for step in (STEP, -STEP))
    return [(after - before) / (2 * STEP) for after, before in zip(ahead, behind, strict=True)]


def test_the_value_is_the_weighted_cross_entropy(case):
    loss, targets, scores = case
    logs = log_softmax(np.vstack([0 * scores, scores]) if loss.outputs == 1 else scores, axis=0)
    shares = targets.shares if targets.shares.size else np.eye(loss.n_classes)[targets.labels]
    losses, _ = loss.evaluate(scores, targets)
    assert_allclose(losses, -targets.weights * (shares.T * logs).sum(axis=0), rtol=1e-10)


def test_residuals_and_curvatures_are_its_derivatives(case):
    loss, targets, scores = case
    _, residuals = loss.evaluate(scores.copy(), targets)
    for output in range(loss.outputs):
        changes = np.zeros_like(scores)
        changes[output] = 1
        first, second = slopes_along(loss, targets, scores, changes)
        assert_allclose(residuals[output], first, atol=1e-8)
        assert_allclose(loss.curvatures(scores.copy(), targets)[output], second[output], atol=1e-8)
        assert_allclose(loss.curvature_times(scores.copy(), changes, targets), second, atol=1e-8)


def test_the_hessian_is_the_derivative_of_the_gradient(case):
    loss, targets, scores = case
    rng = np.random.default_rng(1)
    X = rng.normal(size=(ROWS, 3))
    with_ones = np.column_stack([X, np.ones(ROWS)])
    direction = rng.normal(size=(loss.outputs, 4))
    _, moves = slopes_along(loss, targets, scores, direction @ with_ones.T)
    hessian = loss.hessian(Dense(X, np.zeros(3)), scores, targets)
    assert_allclose(hessian @ direction.ravel(), (moves @ with_ones).ravel(), atol=1e-6)


@pytest.mark.parametrize("size", [0, 1, 20])
@pytest.mark.parametrize(("dtype", "rtol"), [(np.float64, 1e-12), (np.float32, 2e-5)])
def test_another_array_library_gives_the_same_digits_of_every_row(case, size, dtype, rtol):
    """At the largest size some losses and residuals are under 1e-20."""
    strict = pytest.importorskip("array_api_strict")
    loss, targets, scores = case
    scores = (size * scores).astype(dtype)
    expected = loss.evaluate(scores.astype(float), targets)
    found = loss.evaluate(strict.asarray(scores), Targets._make(map(strict.asarray, targets)))
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(np.asarray(ours), theirs, rtol=rtol, atol=1e-35)
