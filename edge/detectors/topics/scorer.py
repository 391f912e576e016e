"""Topics: movements that are each ordinary, but that never go on together."""

from collections import deque

import numpy as np

from edge.alerts.finding import Finding
from edge.config.detect import Detect
from edge.detectors.base import Scorer
from edge.detectors.topics.words import (
    CLIP_STEPS,
    FLOWS,
    PRESENT_WORDS,
    SITES,
    SIZES,
    WORDS,
    mixture,
    words_of,
)
from edge.formats.bundle import Arrays
from edge.jit import kernel
from edge.vision.observation import Observation

NEIGHBOURS = 20  # training clips that a new one is projected onto
SUPPORTERS = 2  # of them, that must show a word or one beside it
LASTING_STEPS = 3  # an object's latest words must all be out of place
REASON = "moving while other traffic moves that it never ordinarily moves with"


class TopicScorer(Scorer):
    """Scores a word by how strongly the clip's topics exclude it, unless like clips show it."""

    def __init__(self, arrays: Arrays, settings: Detect) -> None:
        self._flows = arrays["flows"].reshape(FLOWS, 3).astype(float)
        self._large_edges = float(arrays["large_edges"].item())
        self._topics = arrays["topics"].reshape(WORDS, -1).astype(np.float32)
        count = self._topics.shape[1]
        self._exclusion = arrays["exclusion"].reshape(SITES, count).astype(np.float32)
        self._power = 0.5 if settings.topic_distance == "bhattacharyya" else 1.0
        self._clips = self._direction(arrays["clips"].reshape(-1, count).astype(np.float32))
        self._shown = arrays["shown"].reshape(len(self._clips), SITES)
        # The clip so far: each step's time, and its objects' ids and words.
        self._steps: deque[tuple[float, dict[int, int]]] = deque(maxlen=CLIP_STEPS)

    def judge(self, observation: Observation, floor: float) -> list[Finding]:
        parts, said = observation.parts, {}
        if len(parts):
            words = words_of(parts, self._flows, self._large_edges).tolist()
            said = {i: w for i, w in zip(parts["id"].tolist(), words, strict=True) if w >= 0}
        self._steps.append((observation.time, said))
        if not said:
            return []
        clip = np.array([word for _, step in self._steps for word in step.values()])
        counts = mixture(clip, self._topics)
        latest = list(self._steps)[-LASTING_STEPS:]
        trails = np.array([[step.get(i, -1) for _, step in latest] for i in parts["id"].tolist()])
        scores = _excluded(trails, counts, self._exclusion)
        if scores.any():
            scores *= self._unsupported(counts)[trails[:, -1] // SIZES]
        rows = np.flatnonzero(scores >= floor).tolist() or [int(scores.argmax())]
        return [self._finding(parts[row], float(scores[row]), counts) for row in rows]

    def _direction(self, counts: np.ndarray) -> np.ndarray:
        """Unit vectors. Their product is the cosine, or with roots Bhattacharyya's coefficient."""
        powers = counts**self._power
        return powers / np.sqrt((powers**2).sum(axis=-1, keepdims=True) + 1e-12)

    def _unsupported(self, counts: np.ndarray) -> np.ndarray:
        """Which words the nearest training clips do not show, there or in a neighbouring cell."""
        likeness = self._clips @ self._direction(counts)
        nearest = np.argpartition(-likeness, min(NEIGHBOURS, len(likeness) - 1))[:NEIGHBOURS]
        return self._shown[nearest].sum(axis=0) < SUPPORTERS

    def _finding(self, found: np.void, score: float, counts: np.ndarray) -> Finding:
        subject, start = int(found["id"]), self._steps[-1][0]
        if score:
            going_on = counts >= PRESENT_WORDS
            start = min(
                time
                for time, step in self._steps
                if subject in step and self._exclusion[step[subject] // SIZES, going_on].any()
            )
        return Finding("unusual_scene", score, tuple(found["box"].tolist()), REASON, start, subject)


@kernel
def _excluded(trails: np.ndarray, counts: np.ndarray, exclusion: np.ndarray) -> np.ndarray:
    """For each object, how strongly the topics going on exclude all of its latest words."""
    scores = np.full(len(trails), np.inf if trails.shape[1] == LASTING_STEPS else 0.0)
    for row, trail in enumerate(trails):
        for word in trail:
            strongest = 0.0
            for topic in range(len(counts)):
                if word >= 0 and counts[topic] >= PRESENT_WORDS:
                    strongest = max(strongest, exclusion[word // SIZES, topic])
            scores[row] = min(scores[row], strongest)
    return scores
