import pytest

from edge_tools.retraining import footage, status
from tests.helpers.unwired import Unwired


@pytest.fixture
def camera(tmp_path, monkeypatch):
    """It is due with any footage, and what it records from 12:10 to 12:19 is held out."""
    monkeypatch.setattr(status, "FIRST_SECONDS", 1)
    monkeypatch.setattr(footage, "is_held_out", lambda name: "T121" in name)
    with Unwired(tmp_path) as unwired:
        unwired.now = 1_893_499_200  # noon
        yield unwired
