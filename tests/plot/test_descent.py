import numpy as np
from plot.charts import X, Y, line
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from logitkit import (
    SGDLogisticRegression,
    plot,
)


def test_the_descent_charts(ax):
    descent = SGDLogisticRegression(None, batch_size=None, record_coefs=True, record_losses=[2])
    model = make_pipeline(StandardScaler(), descent).fit(X, Y)
    assert np.array_equal(line(plot.cost_history([model], ax=ax), "learning rate")[:, 1], descent.cost_history_)
    assert np.array_equal(line(plot.row_losses(model, ax=ax), "epoch 2")[:, 1], descent.row_losses_[2])


def test_a_bare_list_of_costs_is_drawn(ax):
    assert plot.cost_history(np.array([0.7, 0.5]), ax=ax).lines[0].get_ydata().tolist() == [0.7, 0.5]
