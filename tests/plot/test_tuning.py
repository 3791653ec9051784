import numpy as np
import pytest
from plot.charts import X, Y
from reference import make_data
from sklearn.model_selection import GridSearchCV

from logitkit import (
    LogisticRegression,
    LogisticRegressionCV,
    plot,
)


@pytest.mark.parametrize(("classes", "multi_class", "stars"), [(2, "auto", 1), (3, "ovr", 3)])
def test_tuning_curves_mark_the_chosen_points(classes, multi_class, stars, ax):
    search = LogisticRegressionCV(l1_ratios=[0, 1], multi_class=multi_class, cv=3).fit(*make_data(0, 200, 4, classes))
    best = np.nanmax(search.scores_.reshape(stars, 3, -1).mean(axis=1), axis=1)
    marked = plot.tuning_grid(search, ax=ax).collections[-1].get_offsets()
    np.testing.assert_allclose(marked.T, [np.ravel(search.C_), best])


def test_a_grid_search_is_a_table_of_its_scores(ax):
    search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1], "penalty": ["l1", "l2"]}, cv=2).fit(X, Y)
    plot.tuning_grid(search, ax=ax)
    scores = search.cv_results_["mean_test_score"].reshape(2, 2).T.ravel()
    assert [cell.get_text() for cell in ax.texts] == [f"{score:.3f}" for score in scores]
    assert [name.get_text() for name in ax.get_yticklabels()] == ["penalty=l1", "penalty=l2"]
