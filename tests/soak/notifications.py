"""Times notifications from the broker to a webhook and a mail server, and counts a storm's.

python -m tests.soak.notifications
"""

import re
import socket
import statistics
import sys
import tempfile
import time
from pathlib import Path

from edge.mqtt import topics
from edge.mqtt.messages import encode, tag_snapshot
from tests.helpers.fleet import HubProcess, Site, alert_message, subscribed
from tests.helpers.peers import wait_for
from tests.helpers.receivers import MailServer, Webhook

SLOW_SECONDS, MAX_MESSAGES = 3.0, 6
ALERTS, STORM, CAMERAS = 10, 1000, 20
PICTURE = b"\xff\xd8\xff\xe0\x00\x02" + bytes(100_000)


def publish(gate, number, camera="yard"):
    gate.publish(topics.alert("gate", camera), encode(alert_message(number, camera=camera)))
    gate.publish(topics.snapshot("gate", camera), tag_snapshot(PICTURE, f"a{number}")).result()


def delays(gate, inboxes):
    """For each inbox, the seconds that each alert took to arrive with its picture."""
    sent = []
    for number in range(1, ALERTS + 1):
        sent.append(time.time())
        publish(gate, number)
        for inbox in inboxes:
            inbox.titles(number)
            assert inbox.messages[-1].pictures
        time.sleep(1.1)  # Apprise sends one mail a second
    return [[one.at - at for one, at in zip(each.messages, sent, strict=True)] for each in inboxes]


def alerts_told(inbox):
    titles = [one.title for one in inbox.messages if " at " in one.title]  # not those of faults
    return sum(int((re.findall(r"^\d+", title) or [1])[0]) for title in titles)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Site(Path(folder, "site")) as site,
        site.connect("gate") as gate,
        Webhook() as web,
        MailServer() as mail,
        socket.create_server(("127.0.0.1", 0)) as hung,
    ):
        urls = f"json://127.0.0.1:{hung.getsockname()[1]}", web.url, mail.url
        file = Path(folder, "no-cooldown.toml")
        entry = '[[receivers]]\nname = "{}"\nurl = "{}"\ncooldown_seconds = 0\n'
        file.write_text("".join(entry.format(*each) for each in enumerate(urls)))
        with HubProcess(site, "--notify-file", file) as hub:
            subscribed(site, hub)
            seconds = delays(gate, (web, mail))
        for inbox, each in zip((web, mail), seconds, strict=True):
            name, median = type(inbox).__name__, statistics.median(each)
            print(f"{name}: median {median:.2f} s, slowest {max(each):.2f} s")
            inbox.messages.clear()
        with HubProcess(site, *(word for url in urls for word in ("--notify", url))):
            for number in range(ALERTS + 1, ALERTS + STORM + 1):
                publish(gate, number, f"camera-{number % CAMERAS}")
            wait_for(lambda: alerts_told(web) == alerts_told(mail) == STORM, "the summaries", 300)
        for inbox in web, mail:
            print(f"{type(inbox).__name__}: {STORM} alerts made {inbox.titles(1)}")
    fast = max(map(max, seconds)) < SLOW_SECONDS
    few = max(len(web.messages), len(mail.messages)) <= MAX_MESSAGES
    sys.exit(0 if fast and few else "too slow, or too many messages")


if __name__ == "__main__":
    main()
