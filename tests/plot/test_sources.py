import numpy as np
import pytest
from plot.charts import P, X, Y

from logitkit import (
    InputError,
    LogisticRegression,
    SGDLogisticRegression,
    plot,
)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.roc(Y), "evaluate"),
        (lambda: plot.roc([1, 1], [0.2, 0.4]), "two classes"),
        (lambda: plot.metrics_by_threshold(Y, P, metrics=["auc"]), "'auc'"),
        (lambda: plot.probabilities([0, 1, 2], np.eye(3)), "needs two classes"),
        (lambda: plot.decision_boundary(None, np.eye(3), [0, 1, 1]), "two features"),
        (lambda: plot.row_losses(SGDLogisticRegression().fit(X, Y)), "record_losses"),
        (lambda: plot.cost_surface(SGDLogisticRegression().fit(X, Y), X, Y), "record_coefs"),
        (lambda: plot.cost_history(LogisticRegression().fit(X, Y)), "SGDLogisticRegression"),
        (lambda: plot.coefficients(LogisticRegression()), "fitted"),
        (lambda: plot.tuning_grid(LogisticRegression()), "GridSearchCV"),
    ],
)
def test_what_cannot_be_drawn_is_explained(draw, message):
    with pytest.raises(InputError, match=message):
        draw()
