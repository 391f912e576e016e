"""Made-up tracks through a pipeline, for rules and lines."""

import numpy as np

from edge.core.kinds import LABELS
from edge.pipeline import Pipeline
from edge.vision.observation import STEP_SECONDS, TRACK, Observation


class Walker:
    """One object, 0.06 wide and 0.2 tall in a square picture. It keeps what the pipeline says."""

    def __init__(self, settings, at=0.2 + 0.5j, label="person"):
        self.pipeline, self.at, self.label = Pipeline(None, settings), at, label
        self.id, self.time, self.alerts, self.crossings = 1, 0.0, [], []
        self.errors = 0, 0, 0, 0  # added to the sides of its box

    def go(self, seconds, velocity=0j, *, seen=True):
        for _ in range(round(seconds / STEP_SECONDS)):
            self.time += STEP_SECONDS
            self.at += velocity * STEP_SECONDS
            tracks, (x, y) = np.zeros(int(seen), TRACK), (self.at.real, self.at.imag)
            tracks["id"], tracks["label"] = self.id, LABELS.index(self.label)
            tracks["box"] = x - 0.03, y - 0.1, x + 0.03, y + 0.1
            tracks["box"] += self.errors
            tracks["velocity"] = velocity.real, velocity.imag
            result = self.pipeline.judge(Observation(self.time, 1, tracks=tracks))
            self.alerts += result.alerts
            self.crossings += result.crossings
        return self

    def push(self, settings):
        earlier, self.pipeline = self.pipeline, Pipeline(None, settings)
        self.pipeline.take_over(earlier)
        return self

    def interrupt(self, seconds):
        self.time += seconds
        self.alerts += self.pipeline.restart(same_camera=True)
        return self

    @property
    def raised(self):
        return [alert.raised for alert in self.alerts if alert.end is None]
