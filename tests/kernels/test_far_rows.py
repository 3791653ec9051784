import numpy as np
import pytest
from scipy.special import softmax

from logitkit.kernels.far_rows import Bundles, proximal_points


@pytest.mark.parametrize("length", [1e1, 1e4, 1e8])
@pytest.mark.parametrize(("rows", "classes"), [(1, 3), (2, 40), (12, 12), (50, 5)])
@pytest.mark.parametrize("seed", range(5))
def test_the_springs_balance_the_rows(seed, rows, classes, length):
    rng = np.random.default_rng(seed)
    lengths = length * rng.choice([1, 1, -1, 0.01], 2 * rows)
    labels, weights = rng.integers(classes, size=2 * rows, dtype=np.int32), rng.uniform(0.1, 5, 2 * rows)
    is_own = np.eye(classes, dtype=bool)[labels]
    rest = 3 * rng.normal(size=is_own.shape) * ~is_own
    targets, stiffness = rng.normal(size=(2, classes)), 10 ** rng.uniform(0, 3, (2, classes))
    logs, found = np.full(rest.shape, -np.log(classes)), np.empty((2, classes))
    bundles = Bundles(np.array([0, rows, 2 * rows]), lengths, labels, weights)
    proximal_points(bundles, rest, targets, stiffness, logs, found)

    for u, target, spring, own in zip(found, targets, stiffness, (slice(rows), slice(rows, None)), strict=True):
        chances = softmax(rest[own] + lengths[own, None] * (u - u[labels[own], None]), axis=1) * ~is_own[own]
        pulls = (weights * lengths)[own, None] * (chances - is_own[own] * chances.sum(axis=1, keepdims=True))
        sizes = np.abs(pulls).sum(axis=0) + np.abs(spring * target)
        assert (np.abs(pulls.sum(axis=0) + spring * (u - target)) <= 1e-6 * sizes).all()
        # The rows cannot shift all the classes alike, so the springs' forces cancel to many more digits than the rows'.
        assert abs(spring @ (u - target)) <= 1e-6 * np.abs(spring * target).sum()
