import numpy as np
import pytest
from scipy.special import softmax

from logitkit.data.far_cells import FarCells
from logitkit.data.targets import Targets
from logitkit.objective.walls import CrossedWalls, ParallelWalls, walls_of


def cells_of(values):
    values = np.array(values, float)
    return FarCells(np.arange(len(values)), np.arange(values.shape[1]), values, np.ones(values.shape[1]))


@pytest.mark.parametrize(
    ("kind", "length"),
    [(ParallelWalls, 1e1), (ParallelWalls, 1e4), (ParallelWalls, 1e8), (CrossedWalls, 1e2), (CrossedWalls, 1e6)],
)
@pytest.mark.parametrize(("rows", "classes"), [(2, 3), (4, 40), (24, 12), (100, 5)])
@pytest.mark.parametrize("seed", range(4))
def test_the_springs_balance_the_rows(seed, rows, classes, kind, length):
    rng = np.random.default_rng(seed)
    values = length * rng.choice([1, 1, -1, 0.01], (rows, 2))
    values[::2, 0] = 0
    values[1::2, 1] *= kind is CrossedWalls
    labels, weights = rng.integers(classes, size=rows, dtype=np.int32), rng.uniform(0.1, 5, rows)
    walls = kind(cells_of(values), Targets(labels, weights), classes)
    coordinates, is_own = values @ walls.directions.T, np.eye(classes, dtype=bool)[labels]
    for _ in range(2):  # the second starts from the first's probabilities
        rest = 3 * rng.normal(size=is_own.shape)
        at_rest, stiffness = rng.normal(size=(2, classes)), 10 ** rng.uniform(0, 3, (2, classes))
        copy, scores = walls.proximal_point(rest, at_rest, stiffness)

        chances = softmax(rest + coordinates @ copy, axis=1)
        np.testing.assert_allclose(softmax(scores, axis=1), chances, atol=1e-7)
        chances *= ~is_own
        residuals = weights[:, None] * (chances - is_own * chances.sum(axis=1, keepdims=True))
        forces, pull = stiffness * (copy - at_rest), np.abs(stiffness * at_rest)
        sizes = np.abs(coordinates.T) @ np.abs(residuals) + pull
        assert (np.abs(coordinates.T @ residuals + forces) <= 1e-6 * sizes).all()
        # The rows cannot shift all the classes alike, so the springs' forces cancel, however large the rows' are.
        assert (np.abs(forces.sum(axis=1)) <= 1e-6 * pull.sum(axis=1)).all()


@pytest.mark.parametrize(
    ("values", "kind", "directions"),
    [
        ([[1, 0], [-3, 0], [0, 2]], ParallelWalls, 2),
        ([[1, 1, 1], [-2, -2, -2]], ParallelWalls, 1),
        ([[1, 0], [1, 1], [0, 1]], CrossedWalls, 2),
        ([[1e6, 0], [1, 1], [0, 1]], ParallelWalls, 3),
    ],
)
def test_only_rows_that_overlap_need_a_hessian(values, kind, directions):
    walls = walls_of(cells_of(1e4 * np.array(values)), Targets(np.zeros(len(values), np.int32)), classes=4)
    assert type(walls) is kind
    assert len(walls.directions) == directions
