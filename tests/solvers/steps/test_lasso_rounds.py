"""A weak lasso on text whose words say little, so that nearly every row in doubt needs a word of its own."""

import numpy as np
import pytest
from reference import breach, documents

from logitkit import LogisticRegression
from logitkit.solvers.steps import coordinate
from logitkit.solvers.steps.lasso_rounds import LassoRounds

pytestmark = pytest.mark.usefixtures("without_kernel")


@pytest.fixture(autouse=True)
def without_hessian(monkeypatch):
    """As with over 3,000 words in use."""
    monkeypatch.setattr("logitkit.solvers.newton_options.LARGEST_HESSIAN", 0)


def shuffled_documents(rows, words, classes=2):
    X, y = documents(0, rows, words, classes)
    return X, np.random.default_rng(0).permutation(y)


@pytest.mark.parametrize(("shape", "C"), [((1000, 2000), 1000), ((1000, 2000), 10_000), ((2000, 1500), 1000)])
def test_it_converges_with_moves_to_spare(shape, C):
    X, y = shuffled_documents(*shape)
    model = LogisticRegression(C=C, l1_ratio=1).fit(X, y)
    assert model.converged_
    assert model.n_iter_[0] < 150
    assert breach(model, X, y) < 1e-6


def test_sweeps_take_over_again_where_conjugate_gradients_give_up(monkeypatch, capsys):
    monkeypatch.setattr("logitkit.solvers.steps.conjugate._MOST_PRODUCTS", 5)
    monkeypatch.setattr("logitkit.solvers.selection._WORTH_WAITING", 0)
    monkeypatch.setattr(coordinate, "_MOVES_IN_A_QUICK_FIT", 1000)
    X, y = shuffled_documents(1000, 2000)
    assert LogisticRegression(C=1000, l1_ratio=1, verbose=1).fit(X, y).converged_
    steps = [line.split()[-1] for line in capsys.readouterr().err.splitlines()]
    assert "coordinate-descent" in steps[steps.index("newton-cg") :]


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("is_dense", [False, True], ids=["sparse", "dense"])
@pytest.mark.parametrize(
    "options",
    [{"l1_ratio": 1}, {"l1_ratio": 0.9}, {"l1_ratio": 1, "fit_intercept": False}, {"l1_ratio": 1, "bounds": (-1, 3)}],
    ids=["lasso", "net", "no intercept", "bounds"],
)
def test_momentum_only_adds_to_the_gain_and_finds_the_same_optimum(monkeypatch, classes, is_dense, options):
    X, y = shuffled_documents(300, 500, classes)
    X = X.toarray() if is_dense else X
    with_momentum, ratios = LassoRounds.with_momentum, []

    def measured(rounds, most):
        before = rounds.gain
        with_momentum(rounds, most)
        ratios.append(rounds.gain / before)

    monkeypatch.setattr(coordinate, "_MOVES_IN_A_QUICK_FIT", 1000)
    expected = LogisticRegression(C=5, **options).fit(X, y)
    monkeypatch.setattr(coordinate, "_MOVES_IN_A_QUICK_FIT", 0)
    monkeypatch.setattr(LassoRounds, "with_momentum", measured)
    found = LogisticRegression(C=5, **options).fit(X, y)
    assert found.converged_
    assert min(ratios) >= 1
    assert max(ratios) > 1
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-3)


def test_the_sweeps_keep_their_turn_where_no_duality_gap_can_be_had(monkeypatch, capsys):
    monkeypatch.setattr("logitkit.solvers.steps.conjugate._MOST_PRODUCTS", 5)
    monkeypatch.setattr(coordinate, "_MOVES_IN_A_QUICK_FIT", 1000)
    X, y = shuffled_documents(1000, 2000)
    factors = np.append(0, np.ones(1999))
    assert LogisticRegression(C=1000, l1_ratio=1, penalty_factor=factors, verbose=1).fit(X, y).converged_
    steps = [line.split()[-1] for line in capsys.readouterr().err.splitlines()]
    assert 1 < steps.count("newton-cg") < 10
