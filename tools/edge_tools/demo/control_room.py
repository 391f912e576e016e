"""What `demo --hub` adds: rules, a line and a mask, and traffic that meets the rules."""

from pathlib import Path

from edge_tools.demo.show import Show, with_progress
from edge_tools.footage.observing import Advance
from edge_tools.simulator.plaza import Plaza, write_video
from edge_tools.simulator.traffic import Event

TRAFFIC_SECONDS = 100
EVENTS = (Event("u_turn", 14), Event("queue", 45, seconds=35))
SETTINGS = """
[cameras.lanes.detect]
time_zone = "UTC"
lines = [{ name = "road", points = [[0.1, 0.48], [0.76, 0.86]] }]

[[cameras.lanes.detect.ignore]]  # the windows of the office
polygon = [[0.26, 0.15], [0.39, 0.1], [0.39, 0.18], [0.26, 0.23]]
blank = true

[[cameras.lanes.detect.areas]]
name = "booths"
polygon = [[0.3, 0.4], [0.44, 0.29], [0.63, 0.37], [0.48, 0.54]]
feet = true

[[cameras.lanes.detect.areas]]
name = "lawn"
polygon = [[0, 0], [0.6, 0], [0, 0.48]]
feet = true

[cameras.lanes.detect.rules.u_turn]
when = "left left (up | down)? right right"
title = "U-turn before the booths"
severity = "critical"

[cameras.lanes.detect.rules.held_up]
when = "vehicle in booths for 25s"
title = "Held up at a booth"
severity = "info"

[cameras.lanes.detect.rules.intruder]
when = "person in lawn for 10s"
title = "Intruder at the office"
schedule = "22:00-06:00"
"""


def prepare(show: Show, scratch: Path, advance: Advance) -> Path:
    """Gives a configuration whose camera plays the events, and then more traffic."""
    (playlist := scratch / "playlist").mkdir()
    frames = Plaza(3, EVENTS).frames(TRAFFIC_SECONDS, width=640, colour=True)
    write_video(playlist / "2.mp4", with_progress(frames, advance))
    (playlist / "1.mp4").symlink_to(show.events.resolve())
    (scratch / show.bundle.name).symlink_to(show.bundle.resolve())
    text = show.config.read_text().replace(show.events.name, playlist.name)
    (config := scratch / show.config.name).write_text(text + SETTINGS)
    return config
