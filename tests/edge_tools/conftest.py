import pytest

from tests.helpers.fleet import Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "site") as broker:
        yield broker
