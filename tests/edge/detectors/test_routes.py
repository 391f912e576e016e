from dataclasses import replace

import numpy as np
import pytest

from edge.config.detect import Detect
from edge.detectors.routes.journeys import LEG
from edge.detectors.routes.scorer import RouteScorer, route_names
from edge.formats.recording import Recording
from edge.vision.observation import PART, STEP_SECONDS, TRACK, Observation
from edge_tools.training.base import TooLittle
from edge_tools.training.fitters.routes import SAMPLE, fit, spectral_labels
from edge_tools.training.trainer import train
from tests.helpers import junctions
from tests.helpers.simulated import alerts, recordings

EAST, WEST = [(0.05, 0.5), (0.95, 0.5)], [(0.95, 0.8), (0.05, 0.8)]
SOUTH, TURN = [(0.5, 0.05), (0.5, 0.95)], [(0.05, 0.5), (0.45, 0.5), (0.5, 0.55), (0.5, 0.95)]


def journey(corners, part=slice(None)):
    """One object's passage through the corners, as vision would report it."""
    corners = np.array(corners)
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(corners, axis=0).T))]
    places = np.c_[*(np.interp(np.arange(0, along[-1], 0.03), along, axis) for axis in corners.T)]
    tracks, parts = np.zeros(len(places), TRACK), np.zeros(1, PART)
    tracks["id"], tracks["box"] = 1, np.c_[places - 0.02, places + 0.02]
    tracks["velocity"] = np.gradient(places, STEP_SECONDS, axis=0)
    parts["track"], parts["steadiness"] = 1, 1
    steps = [Observation(n * STEP_SECONDS, 1, parts, tracks[n : n + 1]) for n in range(len(tracks))]
    return Recording("journey", steps[part])


def follow(arrays, recording):
    """The object's highest score, and its route at the end."""
    scorer = RouteScorer(arrays, Detect())
    scores = [scorer.judge(step, 1)[0].score for step in recording.observations]
    return max(scores), scorer.route_of(1)


@pytest.fixture(scope="module")
def crossing():
    return [journey(EAST)] * 200 + [journey(SOUTH)] * 150


def test_a_route_made_of_ordinary_steps_is_caught_on_video_where_strings_miss_it():
    bundle = train(recordings(junctions.frames(junctions.shared_stretch(450, seed=0), 450)))
    assert route_names(bundle.arrays["routes"]["paths"]) == [
        "1: top left to top right",
        "2: bottom left to bottom right",
    ]
    control = junctions.shared_stretch(20, seed=1)
    event = [*control[:2], (control[2][0], junctions.SWITCHING), *control[3:]]
    [alert] = alerts(bundle, junctions.frames(event, 20))
    assert alert.kind == "unusual_route" and "route from top left to top right" in alert.reason
    assert alert.box[0] > 0.6 and alert.box[1] > 0.5
    assert not alerts(bundle, junctions.frames(event, 20), Detect(detectors={"routes": False}))
    assert not alerts(bundle, junctions.frames(control, 20))


@pytest.mark.parametrize("count", [1, 2, 5, 9])
def test_the_number_of_clusters_comes_from_the_data(count):
    truth = np.repeat(np.arange(count), 5 + 4 * np.arange(count))
    noise = np.random.default_rng(0).uniform(0, 0.1, (len(truth), len(truth)))
    labels = spectral_labels(0.7 * (truth != truth[:, None]) + noise + noise.T)
    assert np.array_equal(labels == labels[:, None], truth == truth[:, None])


def test_an_object_is_named_for_the_route_that_it_keeps_to(crossing):
    arrays = fit(crossing)
    assert follow(arrays, journey(EAST)) == (0, "1: left to right")
    assert follow(arrays, journey(SOUTH)) == (0, "2: top to bottom")
    assert follow(arrays, journey(EAST[::-1]))[1] is None


def test_pieces_of_tracks_make_no_routes_of_their_own(crossing):
    pieces = [journey(EAST, slice(start, start + 10)) for start in (0, 10, 20)] * 100
    assert len(fit(crossing + pieces)["paths"]) == 2


def test_being_followed_past_what_usually_hides_traffic_is_no_odd_route():
    halves = [journey(EAST, slice(13)), journey(EAST, slice(16, None))] * 200
    arrays = fit(halves)
    assert len(arrays["paths"]) == 2
    assert follow(arrays, journey(EAST))[0] < 0.1


def test_a_rare_event_in_training_stays_odd_until_it_is_taught(crossing):
    turn = journey(TURN)
    assert follow(fit([*crossing, turn]), turn)[0] > 1
    assert follow(fit([*crossing, replace(turn, verdict="ordinary")]), turn)[0] < 0.5


def test_an_id_that_hops_to_another_object_makes_no_odd_route(crossing):
    east, south = journey(EAST).observations, journey(SOUTH).observations
    assert follow(fit(crossing), Recording("hop", east[:15] + south[15:]))[0] < 0.1


def test_an_id_that_passes_slowly_to_oncoming_traffic_makes_no_odd_route():
    there, back = [(0.05, 0.5), (0.6, 0.5)], [(0.6, 0.5), (0.05, 0.5)]
    arrays = fit([journey(EAST)] * 200 + [journey(EAST[::-1])] * 10)
    steps = journey(there).observations + journey(back).observations
    for number, step in enumerate(steps):
        step.time = number * STEP_SECONDS
        step.tracks["velocity"] *= min(abs(number - len(steps) / 2 + 0.5) / 12, 1)
    assert follow(arrays, Recording("hop", steps))[0] < 0.1


@pytest.mark.parametrize(("halt", "odd"), [(10, False), (0, True)])
def test_an_id_that_is_left_on_the_oncoming_queue_makes_no_odd_route_but_a_u_turn_does(halt, odd):
    arrays = fit([journey(EAST)] * 200 + [journey([(0.95, 0.56), (0.05, 0.56)])] * 100)
    speed = LEG / 12 / STEP_SECONDS  # too slow for a turn to be a swerve
    velocities = speed * np.repeat([1, 1j, 0, -1], [12 * 18, 18, halt, 12 * 16])
    step, steps = journey(EAST).observations[0], []
    for number, velocity in enumerate(velocities):
        tracks, place = step.tracks.copy(), 0.05 + 0.5j + STEP_SECONDS * velocities[:number].sum()
        tracks["box"] = np.tile([place.real, place.imag], 2) + 0.02 * np.array([-1, -1, 1, 1])
        tracks["velocity"] = velocity.real, velocity.imag
        steps.append(replace(step, time=number * STEP_SECONDS, tracks=tracks))
    assert (follow(arrays, Recording("turn", steps))[0] > 1) == odd


def test_a_track_with_nothing_solid_in_it_makes_no_journey(crossing):
    beam = [replace(step, parts=step.parts[:0]) for step in journey(TURN).observations]
    assert follow(fit(crossing), Recording("beam", beam))[0] == 0


def test_a_halt_does_not_end_a_journey(crossing):
    steps = journey(TURN).observations
    steps[10:10] = [replace(steps[10], parts=steps[10].parts[:0])] * 50
    steps = [replace(step, time=n * STEP_SECONDS) for n, step in enumerate(steps)]
    assert follow(fit(crossing), Recording("halt", steps))[0] > 1


def test_a_quiet_route_is_found_among_far_more_journeys_than_are_clustered_at_once():
    arrays = fit([journey(EAST)] * 10 * SAMPLE + [journey(WEST)] * 6)
    assert arrays["journeys"].tolist() == [10 * SAMPLE, 6]


def test_it_is_skipped_on_a_few_journeys():
    with pytest.raises(TooLittle):
        fit([journey(EAST)] * 5)
