"""The list of fitters: one for each detector that learns anything."""

from dataclasses import dataclass

from edge_tools.training import movement
from edge_tools.training.base import Fitter


@dataclass(frozen=True)
class Learner:
    fit: Fitter
    least_limit: float = 0.0  # on its own scale: calibration never puts the threshold lower


LEARNERS: dict[str, Learner] = {
    "movement": Learner(movement.fit, least_limit=0.3),
}
