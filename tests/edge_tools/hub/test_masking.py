"""No picture that the control room holds or gives out shows what is under a mask."""

import base64
import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from edge.alerts.snapshot import decode_jpeg, jpeg, snapshot
from edge.capture.footage import find_clips
from edge.config.detect import Detect, Ignore
from edge.fleet.masks import WHOLE_PICTURE
from edge.formats.bundle import Bundle
from edge.mqtt import topics
from edge.mqtt.messages import tag_snapshot
from edge_tools.cli import main
from edge_tools.fleet.remote import retained
from edge_tools.fleet.roster import Target
from edge_tools.hub import intake, masking, store
from edge_tools.hub.database import Database
from edge_tools.hub.notify.receivers import Receiver
from edge_tools.hub.server import Hub
from edge_tools.report.page import write_report
from tests.helpers.films import RULE, film, watch
from tests.helpers.fleet import Box, alert_message, ask, looped, subscribed
from tests.helpers.fleet import film as plaza_film
from tests.helpers.peers import wait_for
from tests.helpers.receivers import Webhook

YARD = Target("gate", "yard")
CORNERS = [[0, 0.75], [1, 0.75], [1, 1], [0, 1]]
MASKED = Detect(ignore=(Ignore(tuple(map(tuple, CORNERS)), blank=True),))
GREY = np.full((180, 320, 3), 128, np.uint8)


def is_masked(picture):
    """Black in its lowest part, but not above."""
    picture = decode_jpeg(picture) if isinstance(picture, bytes) else picture
    height = len(picture)
    return picture[height * 8 // 10 :].max() < 25 < picture[: height // 2].mean()


def stored(sql):
    return [jpeg for (jpeg,) in sql.execute("SELECT jpeg FROM snapshots ORDER BY id")]


def test_a_mask_that_is_pushed_after_an_alert_covers_every_copy_of_it(site, tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "PRUNE_SECONDS", 0.2)
    monkeypatch.setattr("edge_tools.hub.notify.sender.MAX_RETRY_SECONDS", 0.2)
    monkeypatch.setattr("edge_tools.hub.notify.sender.TEXT_ONLY_SECONDS", 1e6)
    (tmp_path / "mask.toml").write_text(f"detect.ignore = [{{polygon = {CORNERS}, blank = true}}]")
    clips = film(tmp_path / "a.mp4", 6, crossing=(1, 6)), *[film(tmp_path / "b.mp4", 6)] * 300
    box = Box(site, tmp_path / "box", looped(tmp_path / "film", *clips, times=1), RULE, speed=4)
    webhook, topic = Webhook(), topics.snapshot(*YARD)  # it is away until the mask is there
    receivers = [Receiver("guard", webhook.url, faults=False)]
    hub = Hub(site.login("hub"), tmp_path / "hub.sqlite", site.hub_home, receivers=receivers)
    with hub, site.connect() as operator:
        subscribed(site, hub)
        with box:
            assert not is_masked(wait_for(lambda: stored(hub.database.sql))[0])
            wait_for(lambda: list(box.state.glob("clips/*.mp4")))
            assert retained(operator, topic)
            push = "push", "gate", "--config", tmp_path / "mask.toml", "--home", site.home.folder
            assert main([*map(str, push)]) == 0
            wait_for(lambda: is_masked(ask(hub, "api/alerts/1/snapshot")))
            (tmp_path / "clip.mp4").write_bytes(ask(hub, "api/alerts/1/clip", {}))
            assert {*map(is_masked, watch(tmp_path / "clip.mp4"))} == {True}
            assert not retained(operator, topic)
        with webhook:
            assert is_masked(wait_for(lambda: webhook.messages)[0].pictures[0])
        assert ask(hub, "alerts.csv").decode("utf-8-sig").replace("\r\n", "").isprintable()
        monkeypatch.setattr(masking, "GRACE_SECONDS", -1)
        wait_for(lambda: all(map(is_masked, stored(hub.database.sql))))


@pytest.fixture
def sql(tmp_path):
    """Twelve snapshots of the yard, half as the first release made them, and one of the lane."""
    sql = Database(tmp_path / "hub.sqlite").sql
    for number in range(1, 14):
        alert = alert_message(number, id=f"a{number:02}", camera="lane" if number > 12 else "yard")
        picture = jpeg(GREY) if number % 2 else snapshot(GREY, alert, Detect())
        store.add_alert(sql, alert)
        store.add_snapshot(
            sql, Target("gate", alert.camera), alert.id, tag_snapshot(picture, alert.id)
        )
    return sql


def rewritten(sql):
    while masking.rewrite(sql):
        pass
    return [*map(is_masked, stored(sql))]


def test_snapshots_are_hidden_at_once_and_rewritten_when_the_mask_has_lasted(sql, monkeypatch):
    masking.take(sql, YARD, MASKED)
    assert [is_masked(masking.snapshot(sql, n)) for n in (1, 2, 13)] == [True, True, False]
    assert not any(rewritten(sql))
    masking.take(sql, YARD, Detect())  # it was a mistake
    assert not is_masked(masking.snapshot(sql, 1))
    masking.take(sql, YARD, MASKED)
    monkeypatch.setattr(masking, "GRACE_SECONDS", -1)
    assert rewritten(sql) == [True] * 12 + [False]


def test_the_mask_that_stands_in_for_lost_ones_hides_all_and_destroys_nothing(sql, monkeypatch):
    monkeypatch.setattr(masking, "GRACE_SECONDS", -1)
    before = stored(sql)
    masking.take(sql, YARD, Detect(ignore=(WHOLE_PICTURE,)))
    rewritten(sql)
    assert not decode_jpeg(masking.snapshot(sql, 1)).any() and stored(sql) == before


def test_a_snapshot_that_cannot_be_masked_is_withheld(sql):
    plain, layout = jpeg(GREY), b"\xff\xfe..edgewatch layout 7;"
    huge = masking.FRAME_HEADER.sub(lambda header: header[0][:5] + b"\x70\x00" * 2, plain)
    masking.take(sql, YARD, MASKED)
    for odd in (b"\xff\xd8", huge, plain + layout):
        sql.execute("UPDATE snapshots SET jpeg = ?", (odd,))
        assert masking.snapshot(sql, 1) is None


def test_the_report_of_a_bundle_from_before_the_mask_has_it(tmp_path):
    bundle = Bundle.load(Path(__file__).parents[2] / "released/a4e2181/plaza.bundle")
    clips = find_clips([plaza_film(tmp_path / "a.mp4", 1)])
    moment = replace(bundle.info.oddest[0], clip=clips[0].name, time=0.5)
    bundle = dataclasses.replace(bundle, info=replace(bundle.info, oddest=(moment,)))
    write_report(tmp_path / "report.html", bundle, "plaza", MASKED, clips)
    embedded = re.findall(r"base64,([\w+/=]+)", (tmp_path / "report.html").read_text())
    assert len(set(embedded)) > 1 and all(is_masked(base64.b64decode(one)) for one in embedded)
