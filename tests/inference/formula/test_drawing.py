import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from logitkit import infer


def test_every_test_uses_the_same_complete_rows(people):
    people.loc[::3, "x"] = np.nan
    people.loc[1, "group"] = None
    result, complete = infer("y ~ x + age + group", people), people.dropna()
    assert (result.n_observations, result.n_incomplete) == (199, 101)
    assert "101 incomplete" in str(result)
    expected = infer("y ~ age + group", complete).deviance - result.deviance
    assert result.lr_tests()["statistic"]["x"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        *[("y", {"cov": cov}) for cov in (None, "HC0", "HC1", "HC2", "HC3")],
        ("y", {"cluster": "site", "cov": "HC1"}),
        ("y", {"firth": True}),
        ("y", {"offset": "shift", "interval": "profile"}),
        ("kind", {}),
        ("kind", {"cluster": "site"}),
    ],
)
def test_frequency_weights_equal_repeated_rows(people, outcome, options):
    formula = f"{outcome} ~ x + group"
    weighted = infer(formula, people, weights="count", **options)
    repeated = infer(formula, people.loc[people.index.repeat(people["count"])], **options)
    for table, expected in zip(weighted.summary().tables.values(), repeated.summary().tables.values(), strict=True):
        assert_frame_equal(table, expected, rtol=1e-6, atol=0)
    assert_allclose([weighted.bic, weighted.null_deviance], [repeated.bic, repeated.null_deviance])
