import numpy as np
import pandas as pd
import pytest
from study_data import make_people, make_voters


@pytest.fixture
def people():
    return make_people()


@pytest.fixture(scope="session")
def voters():
    """Shared between tests, so none may change it."""
    return make_voters()


@pytest.fixture
def doses():
    """Deaths out of `n`, by sex and dose."""
    return pd.DataFrame(
        {
            "dose": [1, 2, 4, 8, 16, 32] * 2,
            "sex": ["M"] * 6 + ["F"] * 6,
            "dead": [1, 4, 9, 13, 18, 20, 0, 2, 6, 10, 12, 16],
            "n": [20, 22, 19, 20, 21, 20, 18, 20, 20, 23, 20, 20],
            "shift": np.arange(1, 13) % 5 / 4,
            "batch": [1, 2, 3, 4] * 3,
        }
    )
