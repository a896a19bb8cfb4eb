import os

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.support.project"]
pytest.register_assert_rewrite("tests.clients.snapshots")
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--sweep", action="store_true", help="include the exhaustive runs")


def pytest_xdist_auto_num_workers():
    """Many tests wait for a stall or a timer, and a worker for each core would leave the cores half idle."""
    return os.cpu_count() + 3


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--sweep"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("sweep")])
        items[:] = [item for item in items if not item.get_closest_marker("sweep")]


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test reads or fills the user's own cache of binaries and packs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AGENTCONFORMANCE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def own_pytest_runs(monkeypatch):
    """A pytest that a test starts is no worker of this one, and takes none of its options."""
    for name in ("PYTEST_ADDOPTS", "PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT"):
        monkeypatch.delenv(name, raising=False)
