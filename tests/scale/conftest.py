import pytest


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes on loopback. Their nannies start a new one for any that dies."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    ) as started:
        yield started


@pytest.fixture
def client(cluster):
    with cluster.get_client() as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected
