import pytest

from edge_tools.cli import main
from edge_tools.fleet import enrolment


@pytest.fixture
def edgewatch(site, capsys, monkeypatch, tmp_path):
    """Runs a command as the operator, checks its exit status, and gives what it printed."""
    monkeypatch.setenv("EDGEWATCH_HOME", str(site.home.folder))
    monkeypatch.setitem(enrolment.DEVICE_PORTS, site.control_port, site.device_port)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        got = main([str(argument) for argument in arguments])
        printed = "".join(capsys.readouterr())
        assert got == status, printed
        return printed

    return run
