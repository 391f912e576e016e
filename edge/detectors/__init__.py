"""One scorer for each method, and the list of them."""

from collections.abc import Callable
from dataclasses import dataclass

from edge.detectors.base import Arrays, Scorer
from edge.detectors.blocks import BlockScorer
from edge.detectors.gait import GaitScorer
from edge.detectors.movement import Movement
from edge.detectors.routes import RouteScorer
from edge.detectors.rules import RuleScorer
from edge.detectors.still import StillScorer
from edge.detectors.tamper import TamperScorer
from edge.detectors.topics import TopicScorer
from edge.settings import Detect


@dataclass(frozen=True)
class Detector:
    scorer: Callable[[Arrays, Detect], Scorer]
    # A learned detector needs its arrays, is calibrated, follows `sensitivity`, and is silent in
    # a view that is not the bundle's. Any other reports only what should alert.
    learned: bool = True
    default: bool = True


DETECTORS: dict[str, Detector] = {
    "movement": Detector(Movement),
    "still": Detector(StillScorer, learned=False),
    "tamper": Detector(TamperScorer, learned=False),
    "blocks": Detector(BlockScorer),
    "gait": Detector(GaitScorer),
    "rules": Detector(RuleScorer, learned=False),
    "routes": Detector(RouteScorer),
    "topics": Detector(TopicScorer),
}


def enabled(settings: Detect) -> dict[str, Detector]:
    chosen: dict[str, bool] = {**settings.detectors}  # type: ignore[dict-item]
    return {name: one for name, one in DETECTORS.items() if chosen.get(name, one.default)}
