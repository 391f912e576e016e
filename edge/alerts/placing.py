"""Alerts are made in the learned view, and reported in the picture of a camera that has moved."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from edge.alerts.alert import Alert
from edge.vision.alignment.pose import HOME, Pose


def placed(alert: Alert, pose: Pose) -> Alert:
    if pose == HOME:
        return alert
    trail = np.clip(pose.points(alert.trail), 0, 1).round(4).tolist()
    return structs.replace(alert, box=pose.box(alert.box), trail=tuple(map(tuple, trail)))


class Placer:
    """Gives every report of an alert the box that it was raised with, wherever the camera goes."""

    def __init__(self) -> None:
        self._poses: dict[str, Pose] = {}  # of the open alerts

    def place(self, alerts: Sequence[Alert], pose: Pose) -> list[Alert]:
        reports = [placed(alert, self._poses.setdefault(alert.id, pose)) for alert in alerts]
        for alert in alerts:
            if alert.end is not None:
                self._poses.pop(alert.id, None)  # after a take-over, two may have had one id
        return reports
