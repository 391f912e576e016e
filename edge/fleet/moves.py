"""The two requests that follow a camera's move: relearning its view, and confirming its masks."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from edge.fleet.commands import ConfirmMasks, Reply
from edge.fleet.link import Link, RunningCamera
from edge.fleet.updates import Updates
from edge.fleet.view import CameraView
from edge.mqtt import topics

log = logging.getLogger(__name__)

TAMPERED = "the camera is covered or has been moved: put it right, or relearn its view, first"
OTHER_MASKS = "its masks have changed meanwhile: look at them again"


@dataclass(frozen=True)
class Moves:
    """Each request begins on the worker, goes by way of the loop, and is answered once stored."""

    link: Link
    camera: RunningCamera
    view: CameraView
    updates: Updates
    drop_footage: Callable[[], None]

    def relearn(self, to: str) -> None:
        self.updates.relearn()
        self.link.device.call_soon(partial(self._start_afresh, to, self.updates.view))

    def confirm(self, to: str, request: ConfirmMasks) -> None:
        self.link.device.call_soon(partial(self._confirm, to, request))

    def _start_afresh(self, to: str, number: int) -> None:
        log.info("%s is relearning its view", self.link.camera)
        self.view.relearn(number)
        self.camera.start_afresh()  # which stores what was being recorded, so that it goes too
        self.link.worker.submit(self.drop_footage, always=True)
        self.view.save()
        self.link.worker.submit(self.updates.publish_state, always=True)
        self._answer(Reply(to))

    def _confirm(self, to: str, request: ConfirmMasks) -> None:
        error = None
        if set(request.masks) != set(ConfirmMasks.of(self.updates.setup.detect).masks):
            error = OTHER_MASKS
        elif request.masks and self.camera.tampered:
            error = TAMPERED
        elif not self.view.masks_confirmed:
            log.info("%s: the masks are confirmed", self.link.camera)
            self.view.aligner.confirm()
            self.view.save()
        self._answer(Reply(to, error))

    def _answer(self, reply: Reply) -> None:
        publish = partial(self.link.publish, topics.reply, reply.pack())
        self.link.worker.submit(publish, always=True)
