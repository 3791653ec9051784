from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data files, which is not part of the repository."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data files are not in ../shared/data")
    return SHARED / "data"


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


@pytest.fixture
def without_kernel(monkeypatch):
    """Small fits then take the ordinary loop, as large ones do."""
    monkeypatch.setattr("logitkit.solvers.solve.plan_kernel", lambda *_, **__: None)


@pytest.fixture(params=["kernel", "loop"])
def either_route(request):
    if request.param == "loop":
        request.getfixturevalue("without_kernel")
