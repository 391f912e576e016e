"""Whether the alerts of another day fall within the forecast, by default and with a target.

python -m tests.soak.forecast [--scene FOLDER] [--train-hours 5] [--seed 1]

With no scene it is the simulated plaza: it is trained on as much as the hub keeps, from all hours,
and then watched for a whole day. A scene's normal/ and test/ each hold about a day, as video or as
observations; clips with labels are left out. Every alert counts, of whatever kind.
"""

import argparse
import csv
import sys
import time
from collections import Counter
from pathlib import Path

from edge.config.camera import Camera
from edge.config.detect import Detect
from edge.pipeline import Pipeline
from edge.vision.masks import NO_MASKS
from edge_tools.footage.sources import Sources
from edge_tools.simulator.plaza import Plaza
from edge_tools.training.notes import summary
from edge_tools.training.trainer import train
from tests.helpers.simulated import recordings

SETTINGS = {"default": Detect(), "target of 20": Detect(alerts_per_day=20)}
STRETCHES = 12  # into which a shortened day is cut, so that it keeps its night, dawn and dusk


def plaza(hours, seed):
    for number in range(STRETCHES):
        stream = Plaza(seed * STRETCHES + number, hour=24 * number / STRETCHES)
        for one in recordings(stream.frames(hours * 3600 / STRETCHES)):
            one.name = f"{seed}-{number}"
            yield one


def footage(folder):
    labels = folder.parent / "labels.csv"
    rows = csv.DictReader(labels.read_text().splitlines()) if labels.exists() else []
    labelled = {row["clip"] for row in rows}
    sources = Sources.find([str(folder)], Camera(), None, None)
    return (one for one in sources.recordings(lambda _: None, NO_MASKS) if one.name not in labelled)


def watch(bundle, day):
    """The kinds of alert under each of the settings, and the length of the footage in days."""
    pipelines = {name: Pipeline(bundle, settings) for name, settings in SETTINGS.items()}
    kinds, seconds, clip = {name: Counter() for name in SETTINGS}, 0.0, None
    for one in day:
        for name, pipeline in pipelines.items():
            if one.name != clip:
                pipeline.restart()
            for step in one.observations:
                kinds[name].update(a.kind for a in pipeline.judge(step).alerts if a.end is None)
        seconds, clip = seconds + one.seconds, one.name
    return kinds, seconds / 86_400


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scene", type=Path)
    parser.add_argument("--train-hours", type=float, default=5, help="of the plaza")
    parser.add_argument("--seed", type=int, default=1, help="of the plaza's traffic")
    options = parser.parse_args()
    if options.scene:
        first, second = footage(options.scene / "normal"), footage(options.scene / "test")
    else:
        first = plaza(options.train_hours, options.seed + 1)
        second = recordings(Plaza(options.seed).frames(86_400))
    stages = {}
    bundle = train(first, progress=lambda stage: stages.setdefault(stage, time.process_time()))
    whole, last = (time.process_time() - pick(stages.values()) for pick in (min, max))
    print(f"{bundle.info.readiness}\nfitting took {whole:.0f} s of CPU, the forecast {last:.1f} s")
    kinds, days = watch(bundle, second)
    outside = 0
    for name, settings in SETTINGS.items():
        rate, per_day = summary(bundle.info, settings).rate, kinds[name].total() / days
        outside += not rate.low <= per_day <= rate.high
        print(
            f"{name}: threshold {rate.threshold:.2f}, forecast {rate.expected:.1f} a day "
            f"({rate.low:.0f} to {rate.high:.0f}); {per_day:.1f} a day in {24 * days:.1f} hours: "
            f"{dict(kinds[name])}"
        )
    return outside > 0


if __name__ == "__main__":
    sys.exit(main())
