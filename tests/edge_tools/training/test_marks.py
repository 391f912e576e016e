"""A mark is about one object and one kind, and a real one outranks any false ones."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from msgspec import structs

from edge.formats.recording import Recording
from edge_tools.training.trainer import train
from tests.helpers import yard
from tests.helpers.simulated import alerts, recordings
from tests.helpers.tiles import (
    LANES,
    SPEEDING,
    WRONG_WAY,
    film,
    traffic_bundle,
    traffic_recordings,
)
from tests.helpers.walkway import observations, only


def kinds(bundle, tile):
    return [alert.kind for alert in alerts(bundle, film([tile], 7))]


def mark(verdict, tile, *others, name="mark", **more):
    """The tile's alert as a device keeps it."""
    (alert,) = alerts(traffic_bundle(), film([tile], 7))
    (seen,) = recordings(film([tile, *others], 7))
    fields = {"file": name, "verdict": verdict, "box": alert.box, "kind": alert.kind}
    return replace(seen, **fields | more)


@pytest.mark.parametrize("kind", ["rule", "left_object", "camera_tamper", "unusual_object"])
def test_a_false_mark_of_another_kind_changes_nothing_about_movement(kind):
    marks = [mark("ordinary", tile, kind=kind) for tile in (WRONG_WAY, SPEEDING)]
    bundle = train([*traffic_recordings(), *marks])
    assert (kinds(bundle, WRONG_WAY), kinds(bundle, SPEEDING)) == (["wrong_way"], ["too_fast"])
    assert any("edit the rule" in note for note in bundle.info.notes) == (kind == "rule")


def test_a_false_mark_is_not_about_another_object_that_does_the_same():
    other = replace(WRONG_WAY, y=LANES[0], at=2)
    bundle = train([*traffic_recordings(), mark("ordinary", WRONG_WAY, other)])
    assert (kinds(bundle, WRONG_WAY), kinds(bundle, other)) == ([], ["wrong_way"])


def test_a_false_mark_on_a_crowds_alert_is_about_the_crowd():
    crowd = [replace(WRONG_WAY, y=lane) for lane in LANES]
    bundle = train([*traffic_recordings(), mark("ordinary", crowd[1], crowd[0], crowd[2])])
    assert alerts(bundle, film(crowd, 7)) == []


def test_a_real_mark_wins_and_only_the_marks_against_it_are_set_aside():
    marks = [
        mark("ordinary", WRONG_WAY, name="mistake-1"),
        mark("ordinary", SPEEDING, name="right"),
        mark("rare", WRONG_WAY),
        mark("ordinary", WRONG_WAY, name="mistake-2"),
    ]
    bundle = train([*traffic_recordings(), *marks])
    assert (kinds(bundle, WRONG_WAY), kinds(bundle, SPEEDING)) == (["wrong_way"], [])
    assert "set aside 2 events marked false" in bundle.info.notes[-1]
    assert bundle.info.notes[-1].endswith(": mistake-1, mistake-2.")


STILL = structs.replace(only("still", "tamper"), still_seconds=5)
SCENES = {
    "left_object": lambda: yard.frames([yard.visitor(4, 7), yard.bag(put=6)], 16),
    "removed_object": lambda: yard.frames([yard.visitor(8, 11), yard.bag(taken=10)], 22),
    "camera_tamper": lambda: yard.frames([], 14, lambda p, t: yard.ground(5) if 2 < t < 10 else p),
}


@cache
def seen(kind):
    return observations(SCENES[kind]())


def yard_mark(kind, verdict):
    box = (0, 0, 1, 1) if kind == "camera_tamper" else tuple(yard.BAG_BOX)
    return Recording(verdict, seen(kind), None, verdict, box, kind)


def still_reported(*given):
    bundle = train([Recording("yard", observations(yard.frames([], 5))), *given], STILL)
    return {alert.kind for scene in SCENES.values() for alert in alerts(bundle, scene(), STILL)}


@pytest.mark.parametrize("kind", SCENES)
def test_still_and_tamper_marks_silence_their_own_kind_unless_contradicted(kind):
    false = yard_mark(kind, "ordinary")
    assert still_reported(false) == SCENES.keys() - {kind}
    assert still_reported(false, yard_mark(kind, "rare")) == SCENES.keys()


def test_a_false_mark_on_movement_teaches_no_view_and_no_place():
    marks = [replace(yard_mark(kind, "ordinary"), kind="too_fast") for kind in SCENES]
    assert still_reported(*marks) == SCENES.keys()


def test_a_real_event_is_no_habit_for_being_twice_in_the_footage():
    left = observations(yard.frames([yard.visitor(4, 7), yard.bag(put=6)], 22))  # for over 10 s
    twice = [Recording(name, left) for name in "ab"]
    assert "left_object" in still_reported(*twice, yard_mark("left_object", "rare"))


def test_a_missed_event_undoes_the_habit_that_silenced_it():
    left = observations(yard.frames([yard.visitor(4, 7), yard.bag(put=6)], 22))  # for over 10 s
    twice = [Recording(name, left) for name in "ab"]
    assert "left_object" not in still_reported(*twice)
    missed = Recording("missed", left, verdict="missed")
    assert "left_object" in still_reported(*twice, missed)


def test_training_says_that_a_false_mark_cannot_silence_a_covered_lens():
    dark = observations(yard.frames([], 9, lambda p, t: np.full_like(p, 20) if t > 2 else p))
    false = Recording("dark", dark, None, "ordinary", (0, 0, 1, 1), "camera_tamper")
    bundle = train([Recording("yard", observations(yard.frames([], 5))), false], STILL)
    assert "cannot silence 1 event marked false" in bundle.info.notes[-1]
