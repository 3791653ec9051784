"""The fit as the training pipeline uses it: the optimum, more rows, linear columns, weights and wide tables."""

import pickle

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import expit
from sklearn.metrics import log_loss

from logitkit import AdditiveLogisticRegression, LogisticRegression, LogisticRegressionCV
from logitkit.additive import fitting
from logitkit.additive.fitting import fit_additive, learn_structure
from logitkit.additive.options import AdditiveOptions
from logitkit.additive.terms import Categories, take_rows
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.targets import Targets


def simulated(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, n_rows))
    codes = rng.integers(0, 5, n_rows)
    log_odds = np.sin(2 * first) + first * second + 0.4 * codes - 1
    return [first, second, Categories(codes, 6)], (rng.logistic(size=n_rows) < log_odds).astype(np.int32), log_odds


@pytest.mark.parametrize("monotone", [{}, {0: "up"}])
def test_the_terms_score_as_the_optimum_that_scipy_finds(monotone):
    columns, y, _ = simulated(700)
    structure = learn_structure(columns, y, 2, options=AdditiveOptions(monotone=monotone))
    rows = MemoryRows(Block(structure.matrix(columns), Targets(y)), 2, n_jobs=1)
    terms = structure._terms
    design = np.column_stack([rows.whole.matrix.to_host().toarray(), np.ones(700)])
    couplings = terms.couplings().toarray() if monotone else np.eye(design.shape[1] - 1)
    precision = np.pad(couplings * terms.precisions(), (0, 1))

    def objective(theta):
        scores = design @ theta
        value = np.logaddexp(0, scores).sum() - y @ scores + theta @ precision @ theta / 2
        return value, (expit(scores) - y) @ design + precision @ theta

    lower = np.full(design.shape[1], -np.inf)
    for term, span in terms.spans():
        if getattr(term, "is_bounded", None) is not None:
            lower[span][term.is_bounded] = 0
    settings = {"ftol": 1e-15, "gtol": 1e-8}
    best = optimize.minimize(
        objective, np.zeros(len(lower)), jac=True, bounds=optimize.Bounds(lower), method="L-BFGS-B", options=settings
    )
    fit = structure.finish(rows)
    assert len(fit.terms) == 4
    assert fit.scores(columns, 700)[:, 0] == pytest.approx(design @ best.x, abs=2e-3)


def test_a_structure_from_a_sample_pickles_and_finishes_on_all_the_rows():
    columns, y, truth = simulated(20_000)
    sample = [take_rows(column, slice(1000)) for column in columns]
    columns[2].codes[-2000:] = 5
    y[-2000:] = np.random.default_rng(1).logistic(size=2000) < truth[-2000:] + 3
    structure = pickle.loads(pickle.dumps(learn_structure(sample, y[:1000], 2)))
    whole = structure.finish(MemoryRows(Block(structure.matrix(columns), Targets(y)), 2, n_jobs=2))
    part = structure.finish(MemoryRows(Block(structure.matrix(sample), Targets(y[:1000])), 2, n_jobs=1))
    errors = [np.median(np.abs(fit.scores(columns, 20_000)[:, 0] - truth)[:-2000]) for fit in (whole, part)]
    assert errors[0] < 0.6 * errors[1]
    assert whole.terms[2].values[0, 5] > 2
    assert part.terms[2].values[0, 5] == 0


def test_many_rows_are_sampled_without_losing_a_rare_class(monkeypatch):
    monkeypatch.setattr(fitting, "_MOST_LEARNING_ROWS", 2000)
    rng = np.random.default_rng(2)
    x = rng.uniform(-2, 2, 40_000)
    truth = x**2 - 6.5
    y = rng.logistic(size=len(x)) < truth
    fit = fit_additive([x, rng.normal(size=len(x))], y, 2)
    scores = fit.scores([x, np.zeros(len(x))], len(x))[:, 0]
    assert np.median(np.abs(scores - truth)) < 0.25
    assert len(fit.terms) == 2


def test_a_sample_is_large_enough_to_show_how_much_levels_differ(monkeypatch):
    monkeypatch.setattr(fitting, "_MOST_LEARNING_ROWS", 2000)
    rng = np.random.default_rng(9)
    effects = rng.normal(0, 1, 8000)
    codes = rng.integers(0, 8000, 60_000)
    [levels] = fit_additive([Categories(codes, 8000)], rng.logistic(size=60_000) < effects[codes], 2).terms
    assert np.polyfit(levels.values[0], effects, 1)[0] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("deviation", [0.01, 1.0, 5.0])
def test_linear_columns_predict_as_well_as_the_best_ridge_would(deviation):
    rng = np.random.default_rng(3)
    words = sparse.random_array((9000, 300), density=0.03, format="csr", rng=rng)
    x = rng.normal(size=9000)
    curve = np.abs(x) - 0.8
    y = rng.logistic(size=9000) < words @ rng.normal(0, deviation, 300) + curve
    fit = fit_additive([x[:3000]], y[:3000], 2, linear_block=words[:3000])
    found = log_loss(y[3000:], expit(fit.scores([x[3000:]], 6000, words[3000:])))
    # This ridge is told the true curve and the true variance.
    ridge = LogisticRegression(C=deviation**2).fit(words[:3000], y[:3000], offset=curve[:3000])
    assert found < 1.02 * log_loss(y[3000:], ridge.predict_proba(words[3000:], offset=curve[3000:]))


def test_straight_lines_can_be_asked_for():
    columns, y, _ = simulated(2000)
    curve, *others = fit_additive(columns, y, 2, options=AdditiveOptions(straight=True)).terms
    assert len(others) == 2
    assert np.ptp(np.diff(curve.values[0, :-1]) / np.diff(curve.axis.knots)) < 1e-9


def test_sampling_weights_add_no_evidence_whatever_their_scale():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(1500, 4))
    y = rng.logistic(size=1500) < X[:, 0]
    weights = rng.integers(100, 2000, 1500)
    large, small = (AdditiveLogisticRegression().fit(X, y, own) for own in (weights, weights / weights.sum()))
    assert large.pairs_ == []
    assert large.predict_proba(X) == pytest.approx(small.predict_proba(X), abs=1e-4)
    assert np.median(np.abs(large.decision_function(X) - X[:, 0])) < 0.12


def test_weights_undo_sampling_by_class():
    rng = np.random.default_rng(5)
    X = rng.normal(size=(20_000, 3))
    y = rng.logistic(size=20_000) < X[:, 0] - 2.3
    is_kept = y | (rng.random(20_000) < 0.1)
    model = AdditiveLogisticRegression().fit(X[is_kept], y[is_kept], np.where(y, 1, 10)[is_kept])
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.008)
    assert model.pairs_ == []


def test_a_frequency_table_gives_the_fit_of_its_rows():
    doses = np.repeat(np.arange(6.0), 2)[:, None]
    y = np.tile([0, 1], 6)
    counts = np.array([380, 20, 300, 100, 150, 250, 160, 240, 290, 110, 390, 10])
    grouped = AdditiveLogisticRegression().fit(doses, y, counts)
    by_row = AdditiveLogisticRegression().fit(doses.repeat(counts, axis=0), y.repeat(counts))
    assert grouped.predict_proba(doses) == pytest.approx(by_row.predict_proba(doses), abs=1e-4)
    assert grouped.effect(0).curve.high == pytest.approx(by_row.effect(0).curve.high, abs=1e-3)


def test_columns_are_chosen_by_what_they_add():
    rng = np.random.default_rng(6)
    X = rng.normal(size=(2000, 7))
    X[:, 1] = X[:, 0] + rng.normal(0, 0.2, 2000)
    y = rng.logistic(size=2000) < 2 * X[:, 0] + X[:, 3] ** 2 - 1 + 0.5 * X[:, 5]
    assert AdditiveLogisticRegression(max_columns=3).fit(X, y).columns_ == [0, 3, 5]
    assert AdditiveLogisticRegression(max_columns=3, pairs=[(2, 4)]).fit(X, y).columns_ == [0, 2, 4]


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(7)
    X = rng.normal(size=(1200, 8)) @ rng.normal(size=(8, 400)) + 3 * rng.normal(size=(1200, 400))
    X[:, 0] *= 1e6
    return X, rng.logistic(size=1200) < 0.4 * X[:, 1] + X[:, 2:].mean(axis=1) * 8


def test_a_wide_table_gets_straight_lines_as_good_as_tuned_ones(wide):
    X, y = wide
    standardised = (X - X.mean(axis=0)) / X.std(axis=0)
    tuned = LogisticRegressionCV().fit(standardised[:200], y[:200])
    with_blanks = np.where(np.arange(400) == np.arange(1200)[:, None] * 5, np.nan, X)
    model = AdditiveLogisticRegression().fit(with_blanks[:200], y[:200])
    reference = log_loss(y[200:], tuned.predict_proba(standardised[200:]))
    assert log_loss(y[200:], model.predict_proba(with_blanks[200:])) < 1.03 * reference
    assert len(model.effect(5).curve.x) == 2
    assert np.abs(model.contributions(with_blanks[:200]).mean()).max() < 1e-9


def test_a_wide_table_still_honours_its_options(wide):
    X, y = wide
    assert len(AdditiveLogisticRegression(max_columns=2).fit(X[:200], y[:200]).columns_) == 2
    model = AdditiveLogisticRegression(monotone={1: "down"}, pairs=[(2, 3)]).fit(X[:200], y[:200])
    assert model.pairs_ == [(2, 3)]
    assert np.diff(model.effect(1).curve.values).max() < 1e-12


def test_many_classes_are_fitted_with_lines():
    rng = np.random.default_rng(8)
    y = np.arange(1200) % 60
    X = rng.normal(size=(60, 5))[y] * 3 + rng.normal(size=(1200, 5))
    model = AdditiveLogisticRegression().fit(X, y)
    assert model.converged_
    assert model.score(X, y) > 0.8
