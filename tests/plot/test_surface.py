import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from plot.charts import X, Y, line
from scipy import optimize, sparse
from scipy.special import expit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from logitkit import (
    InputError,
    SGDLogisticRegression,
    logistic_loss,
    plot,
)


def test_the_cost_surface_takes_sparse_rows_and_refuses_categories(ax):
    model = SGDLogisticRegression(record_coefs=True).fit(X, Y)
    dense = plot.cost_surface(model, X, Y, loss="log_loss", ax=Figure().subplots())
    assert plot.cost_surface(model, sparse.csr_array(X), Y, loss="log_loss", ax=ax).get_xlim() == dense.get_xlim()
    frame = pd.DataFrame({"x": X[:, 0], "ward": pd.Categorical(np.arange(len(Y)) % 3)})
    with pytest.raises(InputError, match="numeric columns"):
        plot.cost_surface(model.fit(frame, Y), frame, Y, loss="log_loss", ax=ax)


def test_the_contours_are_the_loss_and_the_track_is_the_models():
    descent = SGDLogisticRegression(None, batch_size=None, record_coefs=True)
    model = make_pipeline(StandardScaler(), descent).fit(X, Y)
    bowl, plateau = plot.cost_surface(model, X, Y, ax=Figure().subplots(1, 2))
    assert np.array_equal(line(bowl, "descent"), descent.coef_history_[:, 0])
    contours = bowl.collections[1]
    middle = len(contours.levels) // 4
    for coef in contours.get_paths()[middle].vertices[::10]:
        loss = logistic_loss([*descent.intercept_, *coef], model[0].transform(X), Y)
        assert loss == pytest.approx(contours.levels[middle], rel=1e-2)
    assert plateau.collections[0].zmax < 1 < contours.levels[-1]
    assert bowl.get_xlabel() == "Coefficient of x0, per standard deviation"


def test_squared_error_has_a_track_of_its_own():
    model = SGDLogisticRegression(None, learning_rate=1, schedule="constant", batch_size=None, record_coefs=True)
    model.fit(X, Y)
    start = -8 * model.coef_[0] / np.linalg.norm(model.coef_)
    bowl, plateau = plot.cost_surface(model, X, Y, start=start, ax=Figure().subplots(1, 2))

    def squared_error(coef):
        return np.mean((expit(model.intercept_ + X @ coef) - Y) ** 2)

    track = line(plateau, "descent on squared error")
    np.testing.assert_allclose(track[0] - track[1], optimize.approx_fprime(start, squared_error), atol=1e-6)
    assert np.linalg.norm(track[-1] - start) < 0.2 * np.linalg.norm(line(bowl, "descent on log-loss")[-1] - start)
