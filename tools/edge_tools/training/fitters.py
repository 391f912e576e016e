"""The list of fitters: one for each detector that learns anything."""

from dataclasses import dataclass

from edge_tools.training import blocks, gait, movement, routes, still, tamper, topics
from edge_tools.training.base import Fitter


@dataclass(frozen=True)
class Learner:
    fit: Fitter
    least_limit: float = 0.0  # on its own scale: calibration never puts the threshold lower
    most_limit: float = float("inf")  # nor higher, where it would be blind


LEARNERS: dict[str, Learner] = {
    "movement": Learner(movement.fit, least_limit=0.5, most_limit=0.65),
    "still": Learner(still.fit),
    "tamper": Learner(tamper.fit),
    "routes": Learner(routes.fit, least_limit=1.0),
    "topics": Learner(topics.fit, least_limit=1.0),
    "blocks": Learner(blocks.fit, least_limit=0.35),
    "gait": Learner(gait.fit, least_limit=1.0),
}
