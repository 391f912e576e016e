"""One automatic camera and its hub in one thread, on a clock that the caller sets.

The pipeline, the box's stores, the hub's database, the pull and the round are the product's.
Only the broker between them, and the camera's trial of a new bundle, are left out.
"""

import itertools
from contextlib import ExitStack, nullcontext
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import patch

from msgspec import structs

from edge.config.schema import Fleet
from edge.fleet import collector
from edge.fleet.collector import Collector
from edge.fleet.commands import PROTOCOL, List, Outcome, Reply, State
from edge.fleet.stores import Stores
from edge.formats.recording import SUFFIX
from edge.pipeline import DEFAULTS, Pipeline
from edge.vision.masks import NO_MASKS
from edge_tools.fleet import pulling
from edge_tools.fleet.roster import Target
from edge_tools.hub import store
from edge_tools.hub.database import Database
from edge_tools.hub.reviews import StoredReviews
from edge_tools.retraining import round as training_round
from edge_tools.retraining import status
from edge_tools.retraining.job import Job
from edge_tools.retraining.status import Inputs, Status
from tests.helpers.fleet import alert_message


class Unwired(ExitStack):
    target = Target("plaza", "road")

    def __init__(self, folder):
        super().__init__()
        self.now = 0.0  # Unix time
        self.share = 1.0  # of the usual time between the sample's minutes
        self._database, self._sequence = Database(folder / "hub.sqlite"), itertools.count(1)
        self._reviews = StoredReviews(self._database)
        self.status, self._folder = Status(), folder / "hub"
        self._new_id = map("a{}".format, itertools.count(1)).__next__
        self.pipeline = Pipeline(new_id=self._new_id)
        stores = Stores(folder, Fleet().recordings_mb * 1e6)
        self.sample, self.missed, self._stores = stores.sample, stores.missed, stores.named
        self.collector = Collector(
            "road", self._keep, lambda eager: max(self.sample.stride(eager) * self.share, 1)
        )
        clock = SimpleNamespace(**vars(status.time) | {"time": lambda: self.now})
        tokens = map("{:06x}".format, itertools.count())  # so that a run can be repeated
        for module, name, stand_in in (
            (collector, "time", clock),
            (collector, "secrets", SimpleNamespace(token_hex=lambda _: next(tokens))),
            (status, "time", clock),
            (store, "time", clock),
            (pulling, "_reviews", self._verdicts),
            (training_round, "Connection", nullcontext),
            (training_round, "Remote", lambda *_: self),
            (training_round, "_offer", self._install),
        ):
            self.enter_context(patch.object(module, name, stand_in))

    def keep(self, result, colour):
        """Give the collector what the pipeline made of a frame."""
        viewpoint = self.pipeline.viewpoint
        if result.observation:
            self.collector.add(
                result.observation,
                lambda: viewpoint.realign(colour(), NO_MASKS),
                untrained=not self.pipeline.bundle,
            )
        self.collector.follow(result.alerts, viewpoint.pose)
        for alert in result.alerts:
            fields = structs.asdict(alert) | {"time": datetime.fromtimestamp(self.now, UTC)}
            message = alert_message(next(self._sequence), *self.target, **fields)
            with self._database.writing() as sql:
                store.add_alert(sql, structs.replace(message, phase="end" if alert.end else "new"))

    def mark(self, alert, verdict):
        with self._database.writing() as sql:
            [number] = sql.execute("SELECT number FROM alerts WHERE id = ?", (alert.id,)).fetchone()
            store.review(sql, number, verdict)

    def train_if_due(self):
        """The result of the round, if there was one."""
        bundle, home = self.pipeline.bundle, SimpleNamespace(hub_key=lambda: None)
        state = State(bundle=bundle and bundle.id, protocol=PROTOCOL, missed=self.missed.reports())
        marks = self._reviews.checksums().get(self.target, 0.0)
        inputs = Inputs(self.sample.seconds, marks, (), state.standing_reports())
        if not self.status.is_due(inputs):
            return None
        spans = self._reviews.spans(self.target, view_known=self.pipeline.view_known)
        job = Job(None, home, self.target, state, self._folder, spans)
        result = structs.replace(training_round.run(job, lambda _: None), time=self.now)
        self.status = Status(result=result, inputs=inputs)
        return result

    def ask(self, request):
        shelf = self._stores[request.shelf]
        if isinstance(request, List):
            return Reply("", files={n: s for n, s in shelf.sizes.items() if n > request.after}), b""
        files = {name: shelf.read(name) for name in request.names}
        sizes = {name: len(data) for name, data in files.items()}
        return Reply("", files=sizes), b"".join(files.values())

    def running_bundle(self):
        return self.pipeline.bundle.to_bytes()

    def _verdicts(self, _remote):
        found = store.verdicts(self._database.sql).values()
        return {alert + SUFFIX: mark for one in found for alert, mark in one.alerts.items()}

    def _keep(self, shelf, name, recording):
        rolling = shelf == "recordings" and not self.collector.eager
        (self.sample.renew if rolling else self._stores[shelf].put)(name, recording)

    def _install(self, _remote, bundle, _replaces):
        earlier, self.pipeline = self.pipeline, Pipeline(bundle, DEFAULTS, new_id=self._new_id)
        self.pipeline.take_over(earlier)
        self.collector.restart()
        return Outcome("", "confirmed")
