"""Fixtures for all tests."""

import logging
import os
import signal
from logging.handlers import BufferingHandler
from pathlib import Path

import pytest

from tests.helpers.peers import Listener, Mosquitto, RtspServer

# These files take about a minute or more. They start first, or they would end alone.
LONGEST = (
    "tests/test_accuracy.py",
    "tests/test_real_events.py",
    "tests/edge_tools/fleet/test_loop.py",
    "tests/edge_tools/retraining/test_loop.py",
    "tests/edge_tools/training/test_marks.py",
    "tests/edge_tools/training/test_trainer.py",
)


def pytest_configure(config):
    config.addinivalue_line("markers", "logs_errors: the test expects an error to be logged")
    os.environ["PYTHONWARNINGS"] = ",".join(config.getini("filterwarnings"))  # for children
    # A shell ignores SIGINT in a background job, and children that tests interrupt would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(LONGEST))


@pytest.fixture(autouse=True)
def no_logged_errors(request):
    """An error that is only logged, as on another thread, fails the test too."""
    errors = BufferingHandler(capacity=1_000_000)
    errors.setLevel(logging.ERROR)
    loggers = [logging.getLogger(name) for name in ("edge", "edge_tools")]
    for logger in loggers:
        logger.addHandler(errors)
    yield
    for logger in loggers:
        logger.removeHandler(errors)
    if not request.node.get_closest_marker("logs_errors"):
        assert not [errors.format(record) for record in errors.buffer]


@pytest.fixture(scope="session")
def footage():
    """The folder of scenes."""
    folder = os.environ.get("EDGEWATCH_FOOTAGE")
    if not folder or not Path(folder).is_dir():
        pytest.skip("EDGEWATCH_FOOTAGE does not name a folder of scenes")
    return Path(folder)


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as broker:
        yield broker


@pytest.fixture
def listener(mosquitto):
    with Listener(mosquitto.url) as subscriber:
        yield subscriber


@pytest.fixture
def rtsp_server(tmp_path):
    with RtspServer(tmp_path / "rtsp") as server:
        yield server
