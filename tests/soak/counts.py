"""Times the hub's counts with 90 days of them stored.

python -m tests.soak.counts [--lines 20]

Every line is crossed in every quarter of an hour, both ways, by objects of three labels.
"""

import argparse
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from edge_tools.hub.counts import storing
from edge_tools.hub.database import Database
from edge_tools.hub.retention import Retention, prune
from tests.helpers.counts import CountingCamera
from tests.helpers.fleet import HubProcess, Site, ask
from tests.helpers.peers import program
from tests.soak.common import verdict
from tests.soak.million_alerts import timed

DAYS, EACH = 90, 2
SERIES = list(product(("left", "right"), ("person", "vehicle", None)))
SLOW_SECONDS = 1.0


def fill(sql, lines, began):
    """One line takes a message each quarter of an hour, and the others are copies of it."""
    camera = CountingCamera(began)
    messages = [camera.down(14).run(1, EACH, SERIES)[0] for _ in range(DAYS * 96)]
    before = time.process_time()
    for message in messages:
        storing.add(sql, message)
    print(
        f"storing a message: {1e3 * (time.process_time() - before) / len(messages):.2f} ms of CPU"
    )
    for n in range(2, lines + 1):
        copied = "SELECT ?, device, camera, ?, directions FROM lines WHERE number = 1"
        sql.execute(f"INSERT INTO lines {copied}", (n, f"line {n}"))
        copied = "SELECT ?, start, end, received, watched, crossings FROM counts WHERE line = 1"
        sql.execute(f"INSERT INTO counts {copied}", (n,))


def served(hub, name, path, times=10):
    """Prints the seconds that the request takes, and gives them."""
    process = psutil.Process(hub.child.pid)
    before = sum(process.cpu_times()[:2])
    seconds = timed(lambda: ask(hub, path), times)
    cpu = (sum(process.cpu_times()[:2]) - before) / times
    print(f"{name}: {1e3 * seconds:.0f} ms, and {1e3 * cpu:.0f} ms of the hub's CPU")
    return seconds


def chart_seconds(hub, query):
    def show():
        page.goto("about:blank")
        page.goto(f"{hub.url}#counts?{query}")
        page.locator("#chart canvas[width]").wait_for()
        page.evaluate("new Promise(requestAnimationFrame)")

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        return timed(show, 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=20)
    lines, now = parser.parse_args().lines, datetime.now(UTC)
    began = now - timedelta(DAYS)
    today, every = (f"first={first.date()}&last={now.date()}" for first in (now, began))
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder, "site")) as site:
        hub = HubProcess(site)
        with Database(hub.database).writing() as sql:
            fill(sql, lines, began)
            print(f"looking for old rows: {1e3 * timed(lambda: prune(sql, Retention())):.1f} ms")
        sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        print(f"{lines} lines take {hub.database.stat().st_size / 1e6:.0f} MB")
        with hub:
            paths = {
                "today by the hour": f"api/counts?{today}",
                "90 days by the day": f"api/counts?{every}&step=day",
                "90 days by the hour": f"api/counts?{every}",
                "the same as CSV": f"counts.csv?{every}&line=door",
            }
            figures = {name: served(hub, name, path) for name, path in paths.items()}
            served(hub, "CSV of all lines by the day", f"counts.csv?{every}&step=day", 1)
            for step in ("day", "hour"):
                seconds = chart_seconds(hub, f"{every}&step={step}")
                print(f"90 days by the {step}, drawn in Chromium: {1e3 * seconds:.0f} ms")
            memory = psutil.Process(hub.child.pid).memory_info().rss
            print(f"the hub's memory: {memory / 1e6:.0f} MB")
            series = ask(hub, paths["90 days by the day"])["series"]
    total = sum(count or 0 for one in series for count in one["counts"])
    verdict(
        {
            "the chart has every crossing": total == DAYS * 96 * EACH * len(SERIES),
            f"a line's queries take under {SLOW_SECONDS} s": max(figures.values()) < SLOW_SECONDS,
        }
    )


if __name__ == "__main__":
    main()
