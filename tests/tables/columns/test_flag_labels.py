"""A yes-or-no outcome that is written in two ways does not pass for four classes."""

import numpy as np
import pandas as pd
import pytest

from logitkit import InputError, train


@pytest.fixture
def table():
    x = np.random.default_rng(0).normal(size=120) + np.tile([0, 2, 0.5, 2.5], 30)
    return pd.DataFrame({"x": x, "y": np.tile(["0", "1", "false", "true"], 30)})


def test_it_is_refused_with_the_mapping_that_settles_it(table):
    with pytest.raises(InputError, match=r"label_map={'0': 'false', '1': 'true'}"):
        train(table, "y")
    assert list(train(table, "y", label_map=["0=false", "1=true"], C=1).classes) == ["false", "true"]


def test_a_role_accepts_them_as_classes(table):
    assert len(train(table, "y", roles={"y": "categorical"}, C=1).classes) == 4
