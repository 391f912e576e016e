"""Labels, places and long patterns, on observations that are written by hand."""

from functools import cache

import numpy as np
import pytest

from edge.core.kinds import LABELS
from edge.formats.recording import Recording
from edge.pipeline import Pipeline
from edge.vision.observation import PART, STEP_SECONDS, TRACK, Observation
from edge_tools.training.fitters import places
from edge_tools.training.trainer import train
from tests.helpers.walkway import only

SIZES = {"person": (0.04, 0.12), "vehicle": (0.12, 0.09), None: (0.04, 0.12)}
SIZES["cyclist"] = (0.08, 0.12)
WALK, DRIVE = 0.06, 0.2  # picture widths a second
PATH, ROAD = 0.25, 0.7  # their y


def leg(degrees, length, speed):
    """Velocities as complex numbers, one for each step."""
    return [speed * np.exp(1j * np.radians(degrees))] * round(length / speed / STEP_SECONDS)


def mover(label, start, velocities, *, at=0.0, size=None, parts=True):
    return label, start, velocities, at, size or SIZES[label], parts


def crossing(label, y, speed, **options):
    return mover(label, 0.05 + 1j * y, leg(0, 0.9, speed), **options)


def observed(*movers):
    rows = {}
    for number, (label, place, velocities, at, size, has_part) in enumerate(movers, 1):
        for step, velocity in enumerate(velocities, round(at / STEP_SECONDS)):
            place += velocity * STEP_SECONDS
            part, track = np.zeros(1, PART), np.zeros(1, TRACK)
            for row in (part, track):
                row["box"] = np.tile([place.real, place.imag], 2) + np.r_[-np.r_[size], size] / 2
                row["id"], row["velocity"] = number, (velocity.real, velocity.imag)
                row["age"] = step * STEP_SECONDS - at
            part["track"], part["edges"], part["steadiness"] = number, 20, 1
            track["label"] = LABELS.index(label)
            rows.setdefault(step, []).append((part[: int(has_part)], track))
    return [
        Observation(
            step * STEP_SECONDS, 1.0, *map(np.concatenate, zip(*rows.get(step, ()), strict=True))
        )
        for step in range(max(rows, default=100) + 1)
    ]


def stream(label, y, speed, count=12, apart=4.0):
    paces = np.random.default_rng(0).uniform(0.9, 1.1, count) * speed
    return [crossing(label, y, pace, at=n * apart) for n, pace in enumerate(paces)]


def trained(*movers, examples=()):
    return train([Recording("made", observed(*movers)), *examples])


def alerts(bundle, *movers, detectors=("movement", "places")):
    pipeline = Pipeline(bundle, only(*detectors))
    ended = [one for step in observed(*movers) for one in pipeline.judge(step).alerts if one.end]
    return ended + pipeline.finish()


def kinds(bundle, *movers):
    return [alert.kind for alert in alerts(bundle, *movers)]


@cache
def footpath():
    return trained(*stream("person", PATH, WALK))


@cache
def street():
    return trained(*stream("person", PATH, WALK), *stream("vehicle", ROAD, DRIVE))


def test_where_both_share_a_lane_each_label_has_its_own_pace():
    shared = trained(*stream("person", ROAD, WALK, 40, 1.5), *stream("vehicle", ROAD, DRIVE, 10, 6))
    assert kinds(shared, crossing("vehicle", ROAD, DRIVE)) == []
    assert kinds(shared, crossing("person", ROAD, DRIVE)) == ["too_fast"]
    assert kinds(shared, crossing("vehicle", ROAD, 3 * DRIVE)) == ["too_fast"]


@pytest.mark.parametrize("scene", [footpath, street])
@pytest.mark.parametrize("speed", [WALK, DRIVE])
def test_a_vehicle_on_a_footpath_is_an_unusual_object_at_any_speed(scene, speed):
    (alert,) = alerts(scene(), crossing("vehicle", PATH, speed))
    assert (alert.kind, alert.reason) == (
        "unusual_object",
        "A vehicle is going where only people go.",
    )


def test_a_cart_that_the_tracker_calls_a_person_is_known_by_its_size_once_it_is_in_view():
    nose = mover("person", 0.02 + 1j * PATH, leg(0, 0.3, DRIVE))
    cart = mover("person", 0.32 + 1j * PATH, leg(0, 0.5, DRIVE), at=1.6, size=(0.25, 0.16))
    assert kinds(footpath(), nose) == ["too_fast"]
    (alert,) = alerts(footpath(), nose, cart)
    assert (alert.kind, alert.label) == ("unusual_object", "vehicle")


def test_a_cyclist_among_walkers_scores_high_but_does_not_alert_by_its_label_alone():
    def highest(label):
        pipeline = Pipeline(footpath(), only("movement"))
        return max(pipeline.judge(step).score for step in observed(crossing(label, PATH, WALK)))

    assert 2 * highest("person") < 0.5 < highest("cyclist") < 1


def test_somebody_near_the_lens_is_not_too_fast():
    near = crossing("person", PATH, 3 * WALK, size=(0.12, 0.36))
    assert kinds(footpath(), near) == []
    assert kinds(footpath(), crossing("person", PATH, 3 * WALK)) == ["too_fast"]


def test_a_walker_on_a_road_is_reported_but_a_rider_is_not():
    (alert,) = alerts(street(), crossing("person", ROAD, WALK))
    assert alert.reason == "A person is going where only vehicles go."
    assert alerts(street(), crossing("person", ROAD, DRIVE), detectors=["places"]) == []


@pytest.mark.parametrize("label", ["person", "cyclist"])
def test_a_piece_of_a_car_that_was_there_when_the_stream_began_is_not_the_first_of_its_kind(label):
    def found(bundle, speed, at):
        return len(alerts(bundle, crossing(label, ROAD, speed, at=at), detectors=["places"]))

    road = trained(*stream("vehicle", ROAD, DRIVE, 1))
    assert found(road, DRIVE, at=1.0) == 0
    assert found(road, DRIVE, at=5.0) == found(road, WALK, at=1.0) == 1
    assert found(trained(), DRIVE, at=1.0) == 1


def test_the_first_of_its_kind_in_an_empty_scene_is_reported_unless_it_goes_nowhere():
    empty = trained()
    assert kinds(empty, crossing("vehicle", ROAD, WALK, parts=False)) == ["unusual_object"]
    swaying = (leg(0, 0.15, WALK) + leg(180, 0.15, WALK)) * 10
    assert kinds(empty, mover("vehicle", 0.5 + 0.5j, swaying, parts=False)) == []


def test_footage_with_no_labels_makes_no_label_new():
    bundle = trained(*stream(None, ROAD, DRIVE))
    assert kinds(bundle, crossing("vehicle", ROAD, DRIVE)) == []


def test_a_place_is_unvisited_only_after_long_footage(monkeypatch):
    astray = mover("person", 0.5 + 1j * PATH, leg(90, 0.45, WALK), parts=False)
    assert kinds(footpath(), astray) == []
    monkeypatch.setattr(places, "LONG_FOOTAGE", 60)
    (alert,) = alerts(trained(*stream("person", PATH, WALK)), astray)
    assert alert.reason == "A person is moving where nobody ordinarily goes."


def test_light_that_only_grows_in_an_unvisited_place_has_not_come_there(monkeypatch):
    monkeypatch.setattr(places, "LONG_FOOTAGE", 60)
    pipeline = Pipeline(trained(*stream("person", PATH, WALK)), only("places"))
    steps = observed(mover("person", 0.5 + 0.9j, leg(-90, 0.2, WALK / 2), parts=False))
    for number, step in enumerate(steps):
        step.tracks["box"] = 0.48, 0.85 - 0.012 * number, 0.52, 1
    assert not any(pipeline.judge(step).alerts for step in steps)


def test_somebody_who_stays_near_the_lens_is_reported_but_not_one_who_passes():
    def near(length):
        return mover("person", 0.3 + 0.5j, leg(0, length, WALK), size=(0.2, 0.7))

    assert kinds(footpath(), near(0.08)) == []
    (alert,) = alerts(footpath(), near(0.2))
    assert "much closer to the camera" in alert.reason


def test_a_false_mark_makes_the_label_ordinary_along_its_path():
    cart = crossing("vehicle", PATH, WALK)
    marked = Recording("cart", observed(cart), verdict="ordinary", kind="unusual_object")
    assert kinds(trained(*stream("person", PATH, WALK), examples=[marked]), cart) == []


def car(start, *legs, at=0.0, inertia=4):
    """It takes `inertia` steps over each change of velocity."""
    velocities = [step for one in legs for step in (leg(*one, DRIVE) if one else [0j] * 10)]
    velocities = np.convolve(
        velocities[:1] * (inertia - 1) + velocities, [1 / inertia] * inertia, "valid"
    )
    return mover("vehicle", start, velocities, at=at, size=(0.06, 0.06))


def yard_traffic():
    """Cars drive straight across in every direction, so that no heading is odd anywhere."""
    random = np.random.default_rng(0)
    for number in range(160):
        way = np.exp(1j * np.radians(degrees := number * 47))
        start = 0.5 + 0.5j + way * (-0.38 + 1j * random.uniform(-0.25, 0.25))
        yield car(start, (degrees, 0.76), at=number * 0.6)


@cache
def yard():
    return trained(*yard_traffic())


MANOEUVRES = {
    "turning back": car(0.3 + 0.4j, (0, 0.28), (60, 0.04), (120, 0.04), (180, 0.28)),
    "stopping and going back": car(0.3 + 0.5j, (0, 0.28), (), (180, 0.28)),
    "going round in a circle": car(0.5 + 0.35j, *((turn, 0.04) for turn in range(0, 440, 20))),
    "zigzagging": car(0.12 + 0.45j, *((50 * (-1) ** n, 0.16) for n in range(7))),
}


@pytest.mark.parametrize("name", MANOEUVRES)
def test_a_long_pattern_raises_an_alert_that_no_three_of_its_steps_would(name):
    (alert,) = alerts(yard(), MANOEUVRES[name])
    assert (alert.kind, alert.label) == ("unusual_movement", "vehicle")
    assert name in alert.reason
    assert alert.raised - alert.start > 3 * STEP_SECONDS

    # The same steps again, under a track id that changes at every third of those that move.
    steps, pipeline = observed(MANOEUVRES[name]), Pipeline(yard(), only("movement"))
    for number, step in enumerate(steps):
        step.tracks["id"] = step.parts["track"] = 1 + number // 3
    assert not any(pipeline.judge(step).alerts for step in steps)


def test_a_turn_at_the_side_of_the_picture_may_be_one_car_leaving_and_another_coming():
    _, _, velocities, *_ = MANOEUVRES["turning back"]
    assert alerts(yard(), mover("vehicle", 0.3 + 0.4j, velocities, size=(0.06, 0.06)))
    assert not alerts(yard(), mover("vehicle", 0.65 + 0.4j, velocities, size=(0.06, 0.06)))


def test_what_sets_off_much_larger_than_it_halted_is_another_object():
    steps = observed(MANOEUVRES["stopping and going back"])
    for number, step in enumerate(steps):  # it grows gently, while it stands
        step.tracks["box"] += np.interp(number, (10, 16), (0, 0.03)) * np.array([-1, -1, 1, 1])
    pipeline = Pipeline(yard(), only("movement"))
    assert not any(pipeline.judge(step).alerts for step in steps)


@pytest.mark.parametrize(("ahead", "expected"), [(0, ["wrong_way"]), (0.2, [])])
def test_a_wrong_way_car_that_is_followed_in_snatches_adds_up_to_one(ahead, expected):
    def snatch(number):
        start = 0.95 - number * (0.16 + ahead) + 1j * ROAD
        return mover("vehicle", start, leg(180, 0.12, DRIVE), at=0.8 * number, size=(0.06, 0.06))

    assert kinds(street(), *map(snatch, range(3))) == expected


def test_a_corner_is_no_manoeuvre():
    assert kinds(yard(), car(0.3 + 0.3j, (0, 0.3), (90, 0.3))) == []


def test_an_id_that_passes_to_an_oncoming_car_is_no_manoeuvre():
    assert kinds(yard(), car(0.3 + 0.5j, (0, 0.28), (180, 0.28), inertia=1)) == []
    assert kinds(yard(), car(0.3 + 0.5j, (0, 0.28), (), (180, 0.28), inertia=1)) == []
    steps = observed(MANOEUVRES["stopping and going back"])
    for step in steps[-7:]:
        step.tracks["box"] += (0, 0.05, 0, 0.05)
    pipeline = Pipeline(yard(), only("movement"))
    assert not any(pipeline.judge(step).alerts for step in steps)


def test_a_box_that_is_dragged_back_with_no_part_of_its_own_makes_no_manoeuvre():
    steps = observed(MANOEUVRES["stopping and going back"])
    for step in steps[-7:]:
        step.parts["track"] = 2
    pipeline = Pipeline(yard(), only("movement"))
    assert not any(pipeline.judge(step).alerts for step in steps)


def test_a_sliver_of_a_vehicle_makes_no_manoeuvre():
    label, start, velocities, *_ = MANOEUVRES["stopping and going back"]
    assert kinds(yard(), mover(label, start, velocities, size=(0.012, 0.06))) == []


def test_a_manoeuvre_that_the_footage_shows_is_ordinary_there_alone():
    def turn(start, at=0.0):
        return car(start, (0, 0.2), (), (180, 0.2), at=at)

    bundle = trained(*yard_traffic(), *(turn(0.2 + 0.3j, at) for at in range(5, 95, 10)))
    assert kinds(bundle, turn(0.2 + 0.3j)) == []
    assert kinds(bundle, turn(0.5 + 0.7j)) == ["unusual_movement"]


def test_thin_footage_makes_no_manoeuvre_rare():
    circling = MANOEUVRES["going round in a circle"]
    found = alerts(trained(*[*yard_traffic()][:20]), circling)
    assert not any("circle" in alert.reason for alert in found)


def test_an_example_marked_real_teaches_its_own_long_pattern():
    def swerve(start):
        return car(start, (0, 0.2), (90, 0.12), (0, 0.2))

    assert kinds(yard(), swerve(0.3 + 0.5j)) == []
    example = Recording("swerve", observed(swerve(0.25 + 0.3j)), verdict="rare")
    (alert,) = alerts(trained(*yard_traffic(), examples=[example]), swerve(0.3 + 0.5j))
    assert "marked as rare" in alert.reason
