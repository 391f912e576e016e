import logging
import re
import socket
from contextlib import contextmanager
from urllib.error import HTTPError

import pytest
from msgspec import structs

from edge.errors import UserError
from edge.mqtt import topics
from edge.mqtt.messages import CameraHealth, tag_snapshot
from edge_tools.cli import main
from edge_tools.hub import store
from edge_tools.hub.notify import faults, notices, notifier, sender
from edge_tools.hub.notify.channel import without_parts_of
from edge_tools.hub.notify.cooldown import Cooldown
from edge_tools.hub.notify.notices import FAULT, RECOVERY, Notice
from edge_tools.hub.notify.receivers import Receiver, from_file
from edge_tools.hub.server import Hub
from tests.edge_tools.hub.test_store import empty
from tests.helpers.fleet import (
    HubProcess,
    alert_message,
    ask,
    health_message,
    raise_alerts,
    report,
    subscribed,
)
from tests.helpers.peers import wait_for
from tests.helpers.receivers import SECRET, MailServer, Webhook

MARKUP = "<b>x</b> *y*"


@pytest.fixture
def notifying(site, tmp_path, monkeypatch):
    monkeypatch.setattr(sender, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(sender, "MIN_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(notifier, "CHECK_SECONDS", 0.05)
    monkeypatch.setattr(notifier, "STOP_SECONDS", 30)

    @contextmanager
    def start(*urls, **options):
        receivers = [Receiver(f"r{n}", url, **options) for n, url in enumerate(urls)]
        database = tmp_path / "hub.sqlite"
        with Hub(site.login("hub"), database, site.hub_home, receivers=receivers) as hub:
            subscribed(site, hub)
            yield hub

    return start


def raise_with_picture(gate, alert):
    picture = tag_snapshot(b"\xff\xd8\xff\xe0\x00\x02\xff\xd9", alert.id)
    raise_alerts(gate, alert)
    gate.publish(topics.snapshot(alert.device, alert.camera), picture).result()
    return picture


def all_sent(hub):
    wait_for(lambda: not any(each["waiting"] for each in ask(hub, "api/receivers")))


def test_an_alert_arrives_as_text_with_picture_and_link_past_a_hung_receiver(notifying, gate):
    alert = alert_message(1, camera="<i>", title=f"{MARKUP}\nBcc: a@b.invalid", reason=MARKUP)
    with Webhook() as web, MailServer() as mail, socket.create_server(("127.0.0.1", 0)) as hung:
        dead = f"json://127.0.0.1:{hung.getsockname()[1]}"
        with notifying(dead, web.url, mail.url, f"{mail.url}&format=html", faults=False) as hub:
            picture = raise_with_picture(gate, alert)
            titles = web.titles(1) + mail.titles(2)
            assert hub.notifier.senders["r0"].failure is None  # it is still waiting for an answer
            hung.close()
    assert titles == [f"{MARKUP} Bcc: a@b.invalid at gate/<i>"] * 3
    for message in web.messages + mail.messages:
        assert MARKUP in message.body and f"{hub.url}#alerts?alert=1" in message.body
        assert message.pictures == [picture] and "<b>" not in message.html
    assert any("&lt;b&gt;" in message.html for message in mail.messages)


def test_a_notice_survives_a_receiver_that_is_away_and_a_killed_hub(site, gate):
    web, mail = Webhook(), MailServer()
    (site.hub_home.folder / "notify.toml").write_text(
        f'[[receivers]]\nname = "Guard"\nurl = "{mail.url}"\n'
    )
    with HubProcess(site, "--notify", web.url, "--public-url", "https://127.0.0.1/hub") as hub:
        subscribed(site, hub)
        picture = raise_with_picture(gate, alert_message(1))
        wait_for(lambda: str(ask(hub, "api/fleet")["problems"]).count("are waiting") == 2)
        shown = str([ask(hub, "api/fleet"), ask(hub, "api/receivers")])
        hub.kill()
        with web, mail:
            hub.start()
            assert web.titles(1) == mail.titles(1) == ["Wrong way at gate/yard"]
            all_sent(hub)
    for [message] in (web.messages, mail.messages):
        assert message.pictures == [picture]
        assert "https://127.0.0.1/hub/#alerts?alert=1" in message.body
    assert SECRET not in shown + hub.log and SECRET.encode() not in hub.database.read_bytes()


def test_a_storm_makes_a_handful_of_messages_that_count_every_alert(notifying):
    with Webhook() as web:
        with notifying(web.url, snapshots=False) as hub:
            for first in range(0, 1000, 100):
                with hub.database.writing() as sql:
                    for n in range(first, first + 100):
                        alert = alert_message(n + 1, camera=f"c{n // 20}")
                        with notices.queueing(sql, [Receiver("r0", "")], alert):
                            store.add_alert(sql, alert)
                web.titles(min(first // 100 + 1, 3))
        with notifying(web.url, snapshots=False) as hub:  # a restart ends the cooldown
            all_sent(hub)
    assert web.titles(4) == ["100 alerts at 5 cameras"] * 3 + ["700 alerts at 35 cameras"]
    assert re.search(r"20 x Wrong way at gate/c15\n.*\n500 more", web.messages[3].body, re.S)


def test_a_cooldown_holds_back_one_camera_until_it_ends():
    yard, lane = (Notice("warning", source, "", "", 0) for source in ("gate/yard", "gate/lane"))
    cooldown = Cooldown(60)
    cooldown.sent([yard], 0)
    assert cooldown.due([yard, lane], 59) == [lane]
    cooldown.sent([lane], 59)
    assert cooldown.due([yard, yard, lane], 60) == [yard, yard, lane]


def test_a_recovery_that_is_held_back_is_not_overtaken_by_the_next_fault():
    down, back = (Notice(level, "gate", "", "", 0) for level in (FAULT, RECOVERY))
    cooldown = Cooldown(60)
    cooldown.sent([back], 0)
    assert cooldown.due([down, back, down], 59) == [down]


def test_a_critical_alert_is_not_held_back_by_a_warning(notifying, gate):
    with Webhook() as web, notifying(web.url, snapshots=False):
        raise_alerts(gate, alert_message(1))
        web.titles(1)
        raise_alerts(gate, alert_message(2), alert_message(3, severity="critical", title="Thief"))
        assert web.titles(2) == ["Wrong way at gate/yard", "Critical: Thief at gate/yard"]


def test_a_receiver_that_refuses_pictures_gets_the_words(notifying, gate, monkeypatch):
    monkeypatch.setattr(sender, "TEXT_ONLY_SECONDS", 0.2)
    with Webhook() as web, notifying(web.url):
        web.refuses_pictures = True
        raise_with_picture(gate, alert_message(1))
        assert web.titles(1) == ["Wrong way at gate/yard"]


def test_faults_and_recoveries_are_told_once_across_a_restart(notifying, site, gate, monkeypatch):
    monkeypatch.setattr(faults, "SECONDS", {FAULT: 600, RECOVERY: 0.1})
    with Webhook() as web:
        with notifying(web.url, cooldown_seconds=0) as hub:
            faults.SECONDS[FAULT] = 0.1
            report(gate, health_message(cameras={"yard": CameraHealth(state="down")}))
            web.titles(1)
            report(gate, health_message(cameras={"yard": CameraHealth(state="down")}), b"offline")
            web.titles(2)
            all_sent(hub)
        faults.SECONDS[FAULT] = 600
        with notifying(web.url, cooldown_seconds=0):
            faults.SECONDS[FAULT] = 0.1
            report(gate, health_message(cameras={"yard": CameraHealth(state="connecting")}))
            web.titles(3)
            report(gate, health_message())
            web.titles(4)
            site.kill()
            assert web.titles(5) == [
                *("Camera gate/yard is down", "gate is offline"),
                *("gate is back", "Camera gate/yard is back", "The hub has lost the broker"),
            ]


def test_the_test_button_tells_whether_a_message_was_accepted(notifying):
    web = Webhook()
    with notifying(web.url) as hub:
        with pytest.raises(HTTPError) as refusal:
            ask(hub, "api/receivers/test", {"name": "r0"})
        with refusal.value as answer:
            assert b"Connection error" in answer.read()
        with web:
            ask(hub, "api/receivers/test", {"name": "r0"})
            assert web.titles(1) == ["Test from edgewatch"]


@pytest.mark.parametrize(
    "route, wanted",
    [
        ({}, [1, 2, 3, 4]),
        ({"cameras": ("dock", "*/lane")}, [2, 3]),
        ({"kinds": ("too_fast",), "rules": ("Thief",)}, [2, 3]),
        ({"rules": ("in_yard",)}, [3, 4]),
        ({"severity": "warning", "cameras": ("gate",)}, [1, 2]),
        ({"alerts": False}, []),
    ],
)
def test_alerts_are_routed_and_repeats_are_not(route, wanted):
    rule = {"kind": "rule", "rule": "in_yard"}
    alerts = [
        alert_message(1),
        alert_message(2, camera="lane", kind="too_fast"),
        alert_message(3, "dock", title="Thief", severity="critical", **rule),
        alert_message(4, severity="info", **rule),
    ]
    ends = [structs.replace(alert, phase="end", end=20.0) for alert in alerts]
    assert queued(Receiver("r", "", **route), *alerts, *ends, *alerts) == wanted


@pytest.mark.parametrize(
    "kinds, becomes, count",
    [((), "wrong_way", 1), ((), "person_down", 2), (("stopped",), "stopped", 1)],
)
def test_a_change_of_kind_notifies_if_it_is_news(kinds, becomes, count):
    phases = alert_message(1, kind="too_fast"), alert_message(1, kind=becomes, phase="change")
    assert len(queued(Receiver("r", "", kinds=kinds), *phases)) == count


def queued(receiver, *messages):
    sql = empty()
    for message in messages:
        with notices.queueing(sql, [receiver], message):
            store.add_alert(sql, message)
    return [notice.alert for notice in notices.waiting(sql, receiver)]


@pytest.mark.parametrize(
    "more, cause",
    [('kinds = ["fast"]', "too_fast"), ("camera = 1", "cameras"), ("{entry}", "two receivers")],
)
def test_a_mistake_in_the_file_is_named_without_the_url(tmp_path, more, cause):
    entry = f'[[receivers]]\nname = "a"\nurl = "json://127.0.0.1/{SECRET}"\n'
    (tmp_path / "notify.toml").write_text(entry + more.format(entry=entry))
    with pytest.raises(UserError, match=cause) as error:
        from_file(tmp_path / "notify.toml")
    assert SECRET not in str(error.value)


@pytest.mark.parametrize("url", [f"jsno://127.0.0.1/{SECRET}", SECRET, f"json://[{SECRET}", ""])
def test_a_bad_url_is_refused_without_being_shown(tmp_path, capsys, monkeypatch, url):
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler()])
    options = ["--home", str(tmp_path), "--broker", "mqtt://127.0.0.1:1", "--notify", url]
    assert main(["hub", *options]) == 1
    printed = capsys.readouterr().err
    assert "not one that Apprise can use" in printed and SECRET not in printed


def test_an_error_shows_no_part_of_the_url():
    url, said = "x://me:p%40ss@127.0.0.1/abc123?key=K9zz", "no p@ss for /botABC123, key K9zz: 401"
    assert without_parts_of(url, said) == "no … for /bot…, key …: 401"
