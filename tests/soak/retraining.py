"""CPU time of one round of the hub's training, on a full sample, and an estimate for a fleet.

    python -m tests.soak.retraining SCENE...

Each scene's ordinary footage is repeated until there is as much as the hub keeps. Each repeat
starts a step later. The topics fitter cuts footage into clips of fixed length, so exact copies
would all be cut alike, and what meets only across a cut would seem never to meet in five hours.
"""

import itertools
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from edge.capture.footage import find_clips
from edge.detectors.topics.words import CLIP_STEPS
from edge.formats.recording import SECONDS, SUFFIX
from edge.pipeline import DEFAULTS
from edge_tools.footage.observing import recordings
from edge_tools.retraining.checks import objections
from edge_tools.retraining.footage import Footage
from edge_tools.retraining.job import Spans
from edge_tools.retraining.round import MAX_RECORDINGS
from edge_tools.training.trainer import train

CAMERAS = 200


def measure(scene, folder):
    seen = list(recordings(find_clips([scene / "normal"]), lambda seconds: None))
    running, seconds = train(seen), 0.0
    repeats = (
        replace(one, observations=one.observations[first:])
        for first in range(CLIP_STEPS)
        for one in seen
    )
    stored = ((one.to_bytes(), one.seconds) for one in repeats if one.observations)
    for number, (data, length) in enumerate(itertools.cycle(stored)):
        (folder / f"{number:06}{SUFFIX}").write_bytes(data)
        if (seconds := seconds + length) >= MAX_RECORDINGS * SECONDS:
            break
    began = time.process_time()
    footage = Footage(folder, running, DEFAULTS, Spans())
    candidate = train(footage.for_fitting(), unfitted=footage.unfitted())
    trained = time.process_time()
    found = list(objections(candidate, running, footage, DEFAULTS))
    total = time.process_time() - began
    print(
        f"{scene.name}: {candidate.info.seconds / 3600:.1f} h fitted; {trained - began:.0f} s to "
        f"train, {total - trained + began:.0f} s to check; {total * CAMERAS / 3600:.1f} h for "
        f"{CAMERAS} cameras; peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB",
        *found,
        sep="\n",
        flush=True,
    )


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(name), Path(scratch))
