import shlex
import threading
from contextlib import contextmanager

import pytest

from edge.config.detect import Area, Detect, Line, Rule
from edge.config.patch import Patch, entries
from edge.errors import UserError
from edge_tools.cli import main
from edge_tools.hub.cameras import saving
from edge_tools.hub.cameras.edits import Change, edited
from edge_tools.hub.server import Hub
from tests.helpers.fleet import subscribed
from tests.helpers.peers import wait_for
from tests.helpers.watched_yard import PATH

AREA = {"name": "path", "polygon": PATH, "feet": True}
MASK = {"polygon": [[0, 0], [0.2, 0], [0.2, 0.2]], "blank": True}
SETTINGS = Detect(
    areas=(Area("path", PATH),), lines=(Line("gate", ((0.5, 0), (0.5, 1))),), rules={"r": "in path"}
)


def added(**values):
    return {name.replace("_", ".", 1): {"after": value} for name, value in values.items()}


def post(hub, action, changes):
    path = f"/api/cameras/gate/yard/{action}"
    return hub.app.test_client().post(path, json={"changes": changes})


def confirmed(yard, answer):
    assert answer.status_code == 200, answer.text
    wanted = answer.json["message"], "confirmed"
    wait_for(lambda: (yard.state.accepted.to, yard.state.accepted.result) == wanted)


@contextmanager
def unanswering(yard):
    """The box is online, but gets to no command."""
    go_on = threading.Event()
    yard.service._agent._worker.submit(go_on.wait)
    try:
        yield
    finally:
        go_on.set()


@pytest.mark.parametrize(
    "name, after, words",
    [
        ("rules.new", "in pth", "did you mean 'path'"),
        ("rules.new", "cross gate up", "is crossed going left or right"),
        ("rules.new", "vehicle in path for 1h", "can never be met"),
        ("rules.new", {"when": "in path", "schedule": "nights"}, "'nights' is not a day"),
        ("rules.new", {"when": "in path", "schedule": "sat"}, "needs a time_zone"),
        ("rules.", "in path", "needs a name"),
        ("areas.path", None, "this camera has no areas"),
        ("areas.Path", AREA | {"name": "Path"}, "two areas are named"),
        ("areas.Person", AREA | {"name": "Person"}, "since rules use that word"),
        ("areas.far", {"name": "far", "polygon": [[0, 0], [2, 0], [1, 1]]}, "<= 1"),
        ("lines.dot", {"name": "dot", "points": [[0, 0], [0, 0]]}, "must be apart"),
        ("mask.new", "text", "expected a table"),
    ],
)
def test_a_mistake_is_refused_in_words(name, after, words):
    with pytest.raises(UserError, match=words):
        edited(SETTINGS, {name: Change(entries(SETTINGS).get(name), after)})


def test_a_rule_is_refused_where_rules_are_off_and_a_mask_over_one_is_only_warned_of():
    with pytest.raises(UserError, match="turned off"):
        edited(Detect(detectors={"rules": False}), {"rules.up": Change(None, "up")})
    whole = {"polygon": [[0, 0], [1, 0], [1, 1], [0, 1]], "blank": True}
    after, [warning] = edited(SETTINGS, {"mask.new": Change(None, whole)})
    assert len(after.ignore) == 1 and "'r' can never be met" in warning


def test_a_save_keeps_all_other_settings_and_is_recorded(yard):
    yard.push(Patch({"sensitivity": 1.5, "rules.pushed": "left left"}))
    before = yard.entries
    confirmed(yard, post(yard.hub, "settings", added(areas_path=AREA, mask_new=MASK)))
    [mask] = (name for name in yard.entries if name.startswith("mask."))
    assert yard.entries.keys() - before.keys() == {"areas.path", mask}
    assert yard.entries.items() >= before.items()
    assert yard.service.watchers["yard"].pipeline.settings == yard.state.detect
    moved = MASK | {"polygon": [[0, 0], [0.3, 0], [0.3, 0.3]]}
    confirmed(yard, post(yard.hub, "settings", {mask: {"before": MASK, "after": moved}}))
    assert [list(map(list, zone.polygon)) for zone in yard.state.detect.ignore] == [
        moved["polygon"]
    ]
    first, second = yard.actions()
    assert first.startswith("local user sent a change to gate/yard: added") and "area path" in first
    assert second.endswith(f"removed privacy mask {mask[5:]}")


def test_only_shapes_and_rules_can_be_changed_and_only_one_by_one(yard):
    for name in ("sensitivity", "areas", "ignore", "detectors.tamper"):
        assert post(yard.hub, "settings", {name: {"before": None}}).status_code == 400
    assert not yard.actions()


@pytest.mark.parametrize(
    "after",
    [b"[" * 100_000, b"1e999", b"9" * 5000, b'"\xff"', b'"\\ud800"', b"[[[1]]]", b'""'],
    ids=lambda after: repr(after[:8]),
)
def test_a_malformed_change_is_refused_in_one_line(yard, after):
    body = b'{"changes": {"rules.new": {"after": %b}}}' % after
    for action in ("check", "settings", "preview"):
        path = f"/api/cameras/gate/yard/{action}"
        answer = yard.hub.app.test_client().post(path, data=body, content_type="application/json")
        assert answer.status_code in (400, 409) and 0 < len(answer.text) < 300


def test_a_second_operator_cannot_overwrite_the_first_but_can_change_something_else(yard):
    seen = yard.entries["rules.u_turn"]
    confirmed(yard, post(yard.hub, "settings", {"rules.u_turn": {"before": seen, "after": "up"}}))
    for change in ({"before": seen, "after": "down"}, {"before": seen}, {"after": "down"}):
        refusal = post(yard.hub, "settings", {"rules.u_turn": change})
        assert refusal.text == "somebody else has changed the rule u_turn meanwhile."
    confirmed(yard, post(yard.hub, "settings", added(rules_other="down")))
    assert yard.state.detect.rules == {"u_turn": "up", "other": "down"}


def test_no_save_replaces_one_that_the_box_has_yet_to_take(yard, monkeypatch):
    monkeypatch.setattr(saving, "ANSWER_SECONDS", 0.05)
    with unanswering(yard):
        first = post(yard.hub, "settings", added(rules_same="up"))
        second = post(yard.hub, "settings", added(rules_same="down"))
    assert "has yet to take an earlier update" in second.text
    wait_for(lambda: "rules.same" in yard.entries)
    confirmed(yard, first)
    assert yard.entries["rules.same"] == "up"


def test_the_boxs_refusal_is_given_in_its_words(yard, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("edge.fleet.versions.write_state", full)
    refusal = post(yard.hub, "settings", added(rules_new="up"))
    assert "refused: the device cannot store it: No space left" in refusal.text
    assert yard.actions() == ["local user tried to change gate/yard: added rule new"]


def test_a_hub_without_the_operators_key_gives_the_push_to_run(yard, tmp_path, monkeypatch):
    title = 'He said "ü" \\ <b>'
    changes = added(areas_path=AREA, mask_new=MASK) | {
        "rules.a.b c": {"after": {"when": "in shed", "title": title, "schedule": "sat"}},
        "time_zone": {"after": "Asia/Tokyo"},
        "rules.u_turn": {"before": yard.entries["rules.u_turn"]},
    }
    site = yard.site
    with Hub(site.login("hub"), tmp_path / "hub.sqlite", site.hub_home) as hub:
        subscribed(site, hub)
        wait_for(lambda: post(hub, "check", changes).status_code == 200)
        assert "needs the operator's key" in post(hub, "settings", changes).text
        push = post(hub, "check", changes).json["by_hand"]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "changes.toml").write_text(push["file"], "utf-8")
    assert main([*shlex.split(push["command"])[1:], "--home", str(site.home.folder)]) == 0
    wait_for(lambda: post(yard.hub, "check", changes).json["done"])
    assert yard.state.detect.rules == {"a.b c": Rule("in shed", title, schedule="sat")}
