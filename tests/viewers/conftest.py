import pytest

import vo_agn
from tests.support.desk_clients import clients, running_hub
from vo_agn.demo import DEMO_CONE, simulated_archives


@pytest.fixture(autouse=True)
def lock_file(monkeypatch, tmp_path):
    """Keep every test away from the developer's own hub."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SAMP_HUB", raising=False)
    return tmp_path / ".samp"


@pytest.fixture
def hub(lock_file):
    with running_hub() as server:
        yield server


@pytest.fixture
def join(hub):
    with clients() as join:
        yield join


@pytest.fixture(scope="session")
def simulated_result():
    with simulated_archives():
        cone = DEMO_CONE
        return vo_agn.classify_region(cone.ra_deg, cone.dec_deg, cone.radius_deg, cache=False)


@pytest.fixture
def result(simulated_result):
    return simulated_result.copy()
