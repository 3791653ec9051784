"""The shift, common to a softmax's classes, that lowers an elastic net most."""

import numpy as np
import pytest

from logitkit.objective.penalties import elastic_net


@pytest.mark.parametrize("classes", [3, 4, 31])
@pytest.mark.parametrize("l1_ratio", [0.01, 0.5, 1])
def test_no_shift_nearby_does_better(l1_ratio, classes):
    rng = np.random.default_rng(0)
    theta = (rng.normal(size=(classes, 201)) + rng.normal(size=201)).round(1) * (rng.random((classes, 201)) < 0.8)
    shift = elastic_net(1, l1_ratio, np.ones(200)).best_shift(theta)

    def penalties(shift):
        moved = (theta - shift)[:, :-1]
        return (l1_ratio * np.abs(moved) + (1 - l1_ratio) / 2 * moved**2).sum(axis=0)

    for step in (-1e-4, 1e-4):  # it is convex, so this covers every shift
        assert (penalties(shift) <= penalties(shift + step) + 1e-12).all()
