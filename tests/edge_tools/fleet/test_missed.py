"""The time of a missed event, as people type it."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from edge.config.detect import Detect
from edge.errors import UserError
from edge.fleet.commands import State
from edge_tools.fleet.missed import Site, parse_time
from edge_tools.fleet.roster import Device

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 11, 1, 9, 30, tzinfo=BERLIN).timestamp()  # a Monday; the clocks have gone back


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("9:05", "2027-11-01T09:05+01:00"),
        ("09.05", "2027-11-01T09:05+01:00"),
        ("23:10:15", "2027-10-31T23:10:15+01:00"),
        (" Yesterday at 11:10  PM", "2027-10-31T23:10+01:00"),
        ("today 12 a.m.", "2027-11-01T00:00+01:00"),
        ("Fri, 14h32", "2027-10-29T14:32+02:00"),
        ("monday 10:00", "2027-10-25T10:00+02:00"),
        ("2027-10-30 22:30", "2027-10-30T22:30+02:00"),
        ("2027-10-30T22:30", "2027-10-30T22:30+02:00"),
        ("2027-10-31T02:30+01:00", "2027-10-31T02:30+01:00"),
        ("2027-10-31T02:30Z", "2027-10-31T02:30Z"),
        ("5 minutes ago", "2027-11-01T09:25+01:00"),
        ("now", "2027-11-01T09:30+01:00"),
    ],
)
def test_a_time_is_the_latest_such_one_at_the_site(text, meant):
    assert parse_time(text, BERLIN, NOW) == datetime.fromisoformat(meant).timestamp()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((text, "is not a time") for text in ("", "9", "25:00", "13 pm", "2027-10-30", "x 9:05")),
        ("1/11/2027 9:05", "is not a time"),
        ("today 23:00", "not in the recent past"),
        ("1960-01-01 9:05", "not in the recent past"),
        ("yesterday 2:30", "the clocks change"),
    ],
)
def test_a_time_that_could_be_misread_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_time(text, BERLIN, NOW)


def test_the_cameras_zone_and_its_wrong_clock_are_allowed_for():
    state = State(detect=Detect(time_zone="Asia/Tokyo"))
    site = Site.of(Device("gate", states={"yard": state}, clock_error=3600.2), "yard", "UTC")
    time = site.box_time("2020-01-01 09:00")
    assert time == datetime.fromisoformat("2019-12-31T23:00Z").timestamp()
    assert site.shown(time) == "Wed 2020-01-01 09:00:00 JST"
