"""Coordinate descent on text under a weak lasso, where a sweep alone would crawl."""

import numpy as np
import pytest
from reference import breach, documents
from scipy import sparse

from logitkit import LogisticRegression
from logitkit.kernels import lasso
from logitkit.solvers.selection import StepSelector
from logitkit.solvers.steps import softmax_coordinate
from logitkit.solvers.steps.stragglers import Stragglers

pytestmark = pytest.mark.usefixtures("without_kernel")


@pytest.mark.parametrize(("shape", "C"), [((2000, 4000, 12), 10), ((12_000, 20_000, 2), 10)])
def test_rare_words_that_share_a_document_do_not_hold_up_the_proof(shape, C):
    X, y = documents(0, *shape)
    model = LogisticRegression(C=C, l1_ratio=1).fit(X, y)
    assert model.converged_
    assert model.n_iter_[0] < 100
    assert breach(model, X, y) < 1e-6


def test_copies_with_other_labels_do_not_cut_the_moves_short(monkeypatch):
    # Momentum makes a slow fit's moves longer and fewer, so their counts could not be compared.
    monkeypatch.setattr("logitkit.solvers.steps.coordinate._MOVES_IN_A_QUICK_FIT", 1000)
    X, y = documents(0, 6000, 8000, 20)
    X = sparse.csr_array(X / np.sqrt(X.power(2).sum(axis=1))[:, None])
    model = LogisticRegression(C=30, l1_ratio=1).fit(X, y)
    monkeypatch.setattr(softmax_coordinate, "_MOST_LEANING", 0)
    assert 1.5 * model.n_iter_[0] < LogisticRegression(C=30, l1_ratio=1).fit(X, y).n_iter_[0]


@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize(
    "options",
    [{"l1_ratio": 1}, {"l1_ratio": 0.999}, {"l1_ratio": 1, "fit_intercept": False}, {"l1_ratio": 1, "bounds": (-1, 3)}],
    ids=["lasso", "net", "no intercept", "bounds"],
)
def test_a_step_gains_what_it_promises(monkeypatch, classes, options):
    """Joint solves and common shifts have to keep the sweeps' image and gain up to date."""
    X, y = documents(0, 600, 1000, classes)
    weights = 1 + np.arange(600) % 3
    solve, review, solves, kept = Stragglers.solve, StepSelector._record_move, [], []

    def record(self, before, point, gain):
        if solves and self.option.name == "coordinate-descent" and 1e-11 < gain / point.value < 1e-5:
            kept.append((before.value - point.value) / gain)
        solves.clear()
        review(self, before, point, gain)

    monkeypatch.setattr("logitkit.solvers.newton_options.LARGEST_HESSIAN", 0)
    monkeypatch.setattr("logitkit.solvers.steps.stragglers._ENTRIES_A_SOLVE", 0)
    monkeypatch.setattr("logitkit.solvers.steps.coordinate.PRECISION", 1e-5)
    monkeypatch.setattr(Stragglers, "solve", lambda *args: solves.append(True) or solve(*args))
    monkeypatch.setattr(StepSelector, "_record_move", record)
    assert LogisticRegression(C=5, **options).fit(X, y, weights).converged_
    assert kept
    assert kept == pytest.approx([1] * len(kept), abs=0.3)


def with_common_words():
    rng = np.random.default_rng(0)
    X, y = documents(0, 3000, 400, 8)
    y[rng.choice(3000, 6, replace=False)] = 8
    return sparse.hstack([X, rng.poisson(2 * rng.lognormal(size=(9, 6))[y])], format="csr"), y


def test_an_entry_for_each_use_of_a_word_gives_the_same_fit_as_counts(monkeypatch):
    monkeypatch.setattr("logitkit.solvers.newton_options.LARGEST_HESSIAN", 0)
    X, y = with_common_words()
    counts = X.data.astype(int)
    uses = sparse.csr_array((np.ones(counts.sum()), X.indices.repeat(counts), np.append(0, counts.cumsum())[X.indptr]))
    assert np.bincount(uses.indices).max() > len(y)
    expected, found = (LogisticRegression(C=0.3, l1_ratio=1).fit(each, y) for each in (X, uses))
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-6)


def test_a_word_in_use_in_all_but_the_rarest_class_is_shifted_in_one_move(monkeypatch):
    X, y = with_common_words()
    descend, rounds = lasso.descend_columns, []

    def counted(*args):
        gain, more = descend(*args)
        rounds[-1] += more
        return gain, more

    monkeypatch.setattr("logitkit.solvers.newton_options.LARGEST_HESSIAN", 0)
    monkeypatch.setattr("logitkit.solvers.catalogue.ClassLassos.can_solve", lambda _: False)
    monkeypatch.setattr(lasso, "descend_columns", counted)
    models = []
    for little in (softmax_coordinate._LITTLE_CURVATURE, 0):
        monkeypatch.setattr(softmax_coordinate, "_LITTLE_CURVATURE", little)
        rounds.append(0)
        models.append(LogisticRegression(C=0.3, l1_ratio=1).fit(X, y))
    assert 2 * rounds[0] < rounds[1]
    assert breach(models[0], X, y) < 1e-6


def test_large_offsets_do_not_prolong_a_fit():
    X, y = documents(0, 1200, 2000, 12)
    offset = 100 * np.random.default_rng(0).normal(size=(1200, 12))
    assert LogisticRegression(l1_ratio=0.5).fit(X, y, offset=offset).n_iter_[0] < 60
