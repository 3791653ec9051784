"""Pickles of version 0.1 open whole, and today's name no class of ours but the model's own."""

import io
import pickle

import numpy as np
import pytest
from released_pickles import FILE, ROWS_OF, TWO, fitted_models, observe
from sklearn.base import clone

RELEASED = pickle.loads(FILE.read_bytes())


def assert_alike(seen, expected):
    for name, value in expected.items():
        if name == "params":
            assert seen[name].items() >= value.items()
        elif isinstance(value, float | np.ndarray) and np.asarray(value).dtype.kind == "f":
            np.testing.assert_allclose(seen[name], value, rtol=1e-9, atol=1e-12, err_msg=name)
        else:
            np.testing.assert_equal(seen[name], value, err_msg=name)


class Recording(pickle.Unpickler):
    def __init__(self, content):
        super().__init__(io.BytesIO(content))
        self.classes = set()

    def find_class(self, module, name):
        if not module.startswith("numpy"):
            self.classes.add(name)
        return super().find_class(module, name)


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_pickle_opens_whole_and_is_saved_again_as_plain_data(name):
    content, expected = RELEASED[name]
    model = pickle.loads(content)
    again = Recording(pickle.dumps(model))
    assert_alike(observe(name, model), expected)
    assert_alike(observe(name, again.load()), expected)
    assert again.classes == {type(model).__name__}


def test_a_released_pickle_can_be_fitted_again():
    model = pickle.loads(RELEASED["frame"][0])
    np.testing.assert_allclose(clone(model).fit(ROWS_OF["frame"], TWO).coef_, model.coef_, atol=1e-9)


@pytest.mark.filterwarnings("ignore")
def test_new_pickles_hold_only_plain_data():
    for name, model in fitted_models().items():
        unpickler = Recording(pickle.dumps(model))
        assert_alike(observe(name, unpickler.load()), observe(name, model))
        assert unpickler.classes == {type(model).__name__}
