import pytest

from edge_tools.hub import intake
from edge_tools.hub.server import Hub
from tests.helpers.fleet import subscribed
from tests.helpers.watched_yard import watched_yard


@pytest.fixture
def hub(site, tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "TICK_SECONDS", 0.05)
    with Hub(site.login("hub"), tmp_path / "hub.sqlite", site.hub_home) as running:
        subscribed(site, running)
        yield running


@pytest.fixture
def gate(site):
    with site.connect("gate") as connection:
        yield connection


@pytest.fixture(scope="module")
def shared_yard(tmp_path_factory):
    with watched_yard(tmp_path_factory.mktemp("yard")) as watched:
        yield watched


@pytest.fixture
def yard(shared_yard):
    return shared_yard.reset()
