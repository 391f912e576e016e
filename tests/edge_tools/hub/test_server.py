"""Starting and stopping the hub."""

import socket
import sys

from edge_tools.hub.server import Hub
from tests.helpers.fleet import HubProcess
from tests.helpers.peers import PATIENCE, wait_for

# A signal's handler runs between two steps of the main thread. Here that is while it holds the
# lock of whatever it waits on; one that only sleeps holds none.
SIGNAL_WHILE_WAITING = """
import signal, threading, time

def interrupted(wait):
    def waiting(*arguments):
        if threading.current_thread() is threading.main_thread():
            signal.raise_signal(signal.SIGTERM)
        return wait(*arguments)
    return waiting

def announce(*words, usual=print, **options):
    usual(*words, **options)
    threading.Condition.wait, time.sleep = map(interrupted, (threading.Condition.wait, time.sleep))

from edge_tools.cli import hub
hub.print = announce
"""
STUCK = """
import threading
from edge_tools.cli import hub
from edge_tools.hub.intake import Intake

def never_stops(_):
    threading.Event().wait()

Intake.stop, hub.STOP_SECONDS = never_stops, 2
"""


def hub_after(site, prelude):
    hub = HubProcess(site)
    main = "from edge_tools.cli import main; raise SystemExit(main())"
    hub.command[:1] = sys.executable, "-c", prelude + main
    hub.port = None  # it may have ended before anybody sees it listen
    return hub


def test_a_signal_that_comes_as_it_begins_to_wait_stops_it(site):
    with hub_after(site, SIGNAL_WHILE_WAITING) as hub:
        assert hub.wait() == 0


def test_a_stop_that_hangs_is_cut_short_and_the_log_says_where(site):
    with hub_after(site, STUCK) as hub:
        wait_for(lambda: "page is at" in hub.log)
        assert hub.stop() == 1
        assert "in __exit__" in hub.log


def test_a_host_name_with_several_addresses_is_served(site, tmp_path, monkeypatch):
    def resolve(host, *rest, usual=socket.getaddrinfo, **options):
        hosts = ("127.0.0.1", "127.0.0.2") if host == "hub.invalid" else (host,)
        return [found for one in hosts for found in usual(one, *rest, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    place = site.login("hub"), tmp_path / "hub.sqlite", site.hub_home
    with Hub(*place, host="hub.invalid", password="test-only") as hub:
        port = int(hub.url.strip("/").rpartition(":")[2])
        with socket.create_connection(("hub.invalid", port), PATIENCE) as link:
            link.sendall(b"GET / HTTP/1.0\r\n\r\n")
            assert b" 401 " in link.recv(100)
