"""Fits that share their passes end where they would alone."""

import threading

import numpy as np
import pytest
from reference import make_data
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold

from logitkit import InputError, LogisticRegression, LogisticRegressionCV, logistic_path
from logitkit.inputs.training_set import prepare
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import elastic_net
from logitkit.objective.problem import Problem
from logitkit.solvers import lockstep, path
from logitkit.solvers.lockstep import solve_in_lockstep
from logitkit.solvers.solve import solve
from logitkit.solvers.termination import Settings

pytestmark = pytest.mark.usefixtures("without_kernel")

SETTINGS = Settings(1e-12, 100)


def members_on(X, y, *arguments):
    rows = prepare(X, y, *arguments).rows
    penalties = [elastic_net(alpha, 0.5, np.ones(X.shape[1])) for alpha in (100, 3, 0)]
    return [lockstep.Member(Problem(rows, loss_for(rows), penalty, fit_intercept=True)) for penalty in penalties]


@pytest.fixture
def batches(monkeypatch):
    sizes = []

    def counted(members, *arguments):
        sizes.append(len(members))
        return solve_in_lockstep(members, *arguments)

    for module in (path, lockstep):
        monkeypatch.setattr(module, "solve_in_lockstep", counted)
    return sizes


@pytest.mark.parametrize("classes", [2, 3])
def test_each_fit_is_its_own_optimum(classes, monkeypatch):
    monkeypatch.setattr(lockstep, "_ROWS_AT_ONCE", 64)
    X, y = make_data(0, 500, 4, classes)
    weights = np.arange(500) % 3 * (np.arange(500) // 150 != 1)
    members = members_on(X, y, weights, X[:, :3] if classes == 3 else X[:, 0])
    for member, together in zip(members, lockstep.solve_in_lockstep(members, SETTINGS), strict=True):
        assert together.converged
        assert together.value == pytest.approx(solve(member.problem, SETTINGS).value, rel=1e-11)


def test_warm_fits_with_an_offset_do_not_wait_for_each_other_for_ever():
    X, y = make_data(0, 500, 4)
    members = [member._replace(start=np.ones((1, 5))) for member in members_on(X, y, None, X[:, 0])]
    expected = [solve(member.problem, SETTINGS).value for member in members]
    found = []
    thread = threading.Thread(target=lambda: found.extend(solve_in_lockstep(members, SETTINGS)), daemon=True)
    thread.start()
    thread.join(300)
    assert [solution.value for solution in found] == pytest.approx(expected, rel=1e-11)


def test_an_error_in_a_fit_reaches_the_caller():
    X, y = make_data(0, 100, 3)
    X[7, 1] = np.nan
    with pytest.raises(InputError, match="NaN"):
        lockstep.solve_in_lockstep(members_on(X, y), SETTINGS)


def test_an_interrupted_pass_leaves_no_thread_waiting(monkeypatch):
    waiting = []

    def interrupted(*_):
        waiting.extend(set(threading.enumerate()) - before)
        raise KeyboardInterrupt

    members, before = members_on(*make_data(0, 100, 3)), set(threading.enumerate())
    monkeypatch.setattr(lockstep, "_losses_and_gradients", interrupted)
    with pytest.raises(KeyboardInterrupt):
        lockstep.solve_in_lockstep(members, SETTINGS)
    for thread in waiting:
        thread.join(60)
    assert [thread.is_alive() for thread in waiting] == [False] * 3


@pytest.mark.filterwarnings("ignore:The best score is at the edge")
def test_tuning_a_tall_matrix_gives_the_scores_of_a_plain_loop(batches):
    X, y = make_data(1, 40_000, 70)
    Cs = np.geomspace(1e-4, 1, 16)
    model = LogisticRegressionCV(Cs=Cs, l1_ratios=[0.5], cv=KFold(2), tol=1e-12).fit(X, y)
    assert batches == [4, 16, 4, 16]
    for scores, (train, test) in zip(model.scores_[:, 0], KFold(2).split(X), strict=True):
        for place in (1, 15):
            fit = LogisticRegression(C=Cs[place], l1_ratio=0.5, tol=1e-12).fit(X[train], y[train])
            assert scores[place] == pytest.approx(-log_loss(y[test], fit.predict_proba(X[test])), rel=1e-6)


def test_a_path_on_dask_takes_fewer_reads_than_it_has_strengths(batches):
    da = pytest.importorskip("dask.array")
    X, y = make_data(2, 30_000, 12)
    reads = []
    lazy = da.from_array(X, chunks=(15_000, -1)).map_blocks(lambda block: reads.append(len(block)) or block, meta=X[:0])
    found, expected = (logistic_path(rows, y, Cs=np.geomspace(1e-3, 1, 20)) for rows in (lazy, X))
    np.testing.assert_allclose(found.coefs, expected.coefs, atol=1e-3)
    assert found.converged.all()
    assert batches == [20]
    assert sum(reads) / len(X) < 20
