import numpy as np
import pandas as pd
import pytest

from logitkit import InputError, infer


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        ("y", {"cov": "HC4"}, "cov must be"),
        ("y", {"interval": "exact"}, "interval must be"),
        ("y", {"level": 95}, "level must"),
        ("y", {"firth": True, "cov": "HC0"}, "cov= does not apply"),
        ("y", {"firth": True, "cluster": "site"}, "cluster= does not apply"),
        ("y", {"interval": "profile", "cov": "HC1"}, "cannot honour cov"),
        ("y", {"cluster": "site", "cov": "HC3"}, "does not apply with cluster"),
        ("y", {"cluster": np.ones(300)}, "same value"),
        ("y", {"cluster": "sight"}, "cluster: .*'sight'"),
        ("y", {"weights": [1, 2]}, "each of the 300 rows"),
        ("y", {"weights": -np.ones(300)}, "not negative"),
        ("y", {"weights": np.full(300, 0.5)}, "whole numbers"),
        ("y", {"weights": np.zeros(300)}, "zero weight"),
        ("y", {"weights": pd.Series(1, index=range(299, -1, -1))}, "another order"),
        ("y", {"offset": "group"}, "must be numbers"),
        ("y", {"offset": np.full(300, np.inf)}, "infinite"),
        ("y", {"offset": np.full(300, np.nan)}, "no complete rows: 'offset'"),
        ("y", {"trials": "count"}, "1 successes out of 0 trials"),
        ("shift", {"trials": "age"}, "counts successes"),
        ("kind", {"trials": "age"}, "holds labels"),
        ("kind", {"firth": True}, "firth=True applies to two classes"),
        ("kind", {"offset": "shift"}, "offset= applies to two classes"),
        ("kind", {"cov": "HC2"}, "applies to two classes"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(people, outcome, options, message):
    with pytest.raises(InputError, match=message):
        infer(f"{outcome} ~ x", people, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ordinal": True, "matched": "site"}, "different models"),
        ({"absorb": "site", "random_intercept": "site"}, "different models"),
        ({"matched": "site", "firth": True}, "different models"),
        ({"matched": "site", "cluster": "site"}, "already allows"),
        ({"random_intercept": "site", "cov": "HC0"}, "already allows"),
        ({"absorb": "site", "cov": "HC3"}, "does not apply with absorb"),
        ({"absorb": ["site", "age", "count"]}, "one column or two"),
        ({"ordinal": True, "trials": 3}, "one class in each row"),
        ({"ordinal": "yes"}, "True or False"),
        ({"strata": "group"}, "needs sampling_weights=.*matched="),
        ({"domain": "x > 0"}, "needs sampling_weights="),
        ({"sampling_weights": "age", "weights": "count"}, "does not apply"),
        ({"sampling_weights": "age", "absorb": "site"}, "does not apply"),
        ({"sampling_weights": "age", "firth": True}, "does not apply"),
        ({"sampling_weights": "age", "interval": "profile"}, "cannot honour sampling_weights="),
        ({"sampling_weights": "x"}, "must not be negative"),
        ({"cluster": "site", "cov": "classical"}, "would ignore cluster="),
        ({"weights": np.full(300, 0.5)}, "sampling_weights="),
    ],
)
def test_designs_that_do_not_go_together_are_refused(people, options, message):
    with pytest.raises(InputError, match=message):
        infer("y ~ x", people, **options)


@pytest.mark.parametrize("design", ["matched", "absorb", "random_intercept"])
def test_a_design_for_two_classes_refuses_more(people, design):
    with pytest.raises(InputError, match="applies to two classes"):
        infer("kind ~ x", people, **{design: "site"})
