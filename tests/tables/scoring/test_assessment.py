import numpy as np
import pytest
from scipy.special import expit

from logitkit.evaluation import evaluate_probabilities
from logitkit.tables.scoring.assessment import baseline_warnings

X = np.random.default_rng(0).normal(size=2000)
LUCK = np.random.default_rng(1).logistic(size=2000)


def test_a_jump_in_the_rate_is_stated_and_does_not_condemn_the_model():
    y = LUCK < X - 1
    (warning,) = baseline_warnings(evaluate_probabilities(y, expit(X - 3), baseline=[0.93, 0.07]))
    assert f"from 7.0% of the training rows to {y.mean():.1%}" in warning
    assert warning.endswith("run too low on them.")


def test_a_shift_that_the_columns_explain_does_not_blame_the_probabilities():
    (warning,) = baseline_warnings(evaluate_probabilities(LUCK < X - 1, expit(X - 1), baseline=[0.93, 0.07]))
    assert warning.endswith("of the rows tested.")


@pytest.mark.parametrize(
    ("probabilities", "options", "words"),
    [
        (expit(-X), {}, "is not clearly above the 0.5"),
        (expit(-X), {"groups": np.arange(2000) % 4}, "on the evidence of only 4 groups"),
        (expit(8 * X), {}, "The probabilities are no better"),
        (expit(X), {"miss_cost": 100}, "At these costs"),
    ],
)
def test_each_way_of_being_no_better_than_the_baseline(probabilities, options, words):
    (warning,) = baseline_warnings(evaluate_probabilities(LUCK < X, probabilities, **options))
    assert words in warning
