import numpy as np
import pandas as pd
from plot.charts import X, Y, drawn_text, line
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from logitkit import (
    LogisticRegression,
    logistic_path,
    plot,
)


def test_coefficients_are_named_through_a_pipeline_and_by_level(ax):
    table = pd.DataFrame(X, columns=["$a$", "b"])
    model = make_pipeline(PolynomialFeatures(2, include_bias=False), LogisticRegression()).fit(table, Y)
    plot.coefficients(model, top=3, ax=ax)
    expected = model[-1].coef_table(model[0].get_feature_names_out())["coef"][:3]
    assert [bar.get_width() for bar in ax.patches] == expected.tolist()
    assert all(f">{name}<" in drawn_text(ax) for name in expected.index)

    ax.clear()
    plot.coefficients(LogisticRegression().fit(pd.DataFrame({"plan": np.where(Y, "a", "b")}), Y), ax=ax)
    assert {name.get_text() for name in ax.get_yticklabels()} == {"plan=a", "plan=b"}


def test_the_path_is_drawn_in_order_of_strength(ax):
    path = logistic_path(X, Y, Cs=[1, np.inf, 0.05, 10])
    expected = [[0.05, 1, 10], path.coefs[[2, 0, 3], 0, 1]]
    np.testing.assert_allclose(line(plot.path(path, ax=ax), "x1").T, expected)
