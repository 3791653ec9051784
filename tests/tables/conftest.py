import pytest
from tables.customers import customers

from logitkit import train


@pytest.fixture(scope="session")
def churn():
    """A model of the generated customers."""
    return train(customers(), "Churn", cost={"miss": 5, "false_alarm": 1})


@pytest.fixture
def later():
    return customers(200, seed=1)
