"""Fetching a camera's recordings, and its reviewed alerts as examples, for training."""

import logging
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import msgspec

from edge.config.patch import masks, zone_name
from edge.core.files import make_private, write_state
from edge.errors import UserError
from edge.fleet.commands import (
    MAX_AT_ONCE,
    PROTOCOL,
    Fetch,
    List,
    Review,
    State,
    StoreName,
    Verdicts,
)
from edge.fleet.masks import WHOLE_PICTURE
from edge.fleet.missed import STANDS, covers, report_name
from edge.fleet.recordings import span_of, time_of
from edge.formats.recording import FORMAT, SUFFIX, Recording, Verdict, without_masked
from edge.mqtt import topics
from edge.mqtt.messages import decode, encode
from edge.vision.masks import NO_MASKS, Masks
from edge_tools.fleet.remote import Remote, retained

log = logging.getLogger(__name__)

EXAMPLE = "alert-"  # starts the file name of a reviewed alert
EXAMPLES = (EXAMPLE, STANDS)  # and of any example
VERDICTS: dict[Review, Verdict] = {"real": "rare", "false": "ordinary"}


@dataclass
class Pulled:
    recordings: int  # that were new
    size: int  # their bytes
    held: int  # all the recordings in the folder
    real: int  # examples in the folder for the hub's verdicts
    false: int
    missing: int  # reviewed alerts whose observations the device does not have
    missed: int  # examples in the folder for events that were reported as missed
    sample_seconds: float  # of footage on the device


class _Index(msgspec.Struct):
    """The files that one camera has put in a folder, so that those deleted stay deleted."""

    fetched: set[str] = set()
    masks: set[str] = set()  # those that have been applied to the folder
    view: int | None = 0  # the camera's, as in `State`; None if it has put nothing here
    version: int = 1


def pull(
    remote: Remote,
    folder: Path,
    state: State,  # as the camera last reported it
    stage: Callable[[str, float], None] = lambda text, total: None,
    advance: Callable[[float], None] = lambda amount: None,
    most: int | None = None,
) -> Pulled:
    """Fetch what the folder has never had, so a pull that was cut off goes on where it stopped.

    With `most`, the folder keeps only that many recordings, evenly from those that the device has,
    and none of an earlier view.
    """
    if WHOLE_PICTURE in state.detect.ignore:
        raise UserError(f"{remote.target}: the whole picture is masked")
    stored = listing(remote, "recordings")
    sample_seconds = sum(end - start for start, end in filter(None, map(span_of, stored)))
    present = {path.name for path in folder.glob(f"*{SUFFIX}")}
    index_file = folder / f".pulled-{'+'.join(remote.target)}.json"
    index = _read_index(index_file, stored, present)
    if index.view not in (None, state.view) and (earlier := index.fetched & present):
        if not most:
            raise UserError(
                f"{folder} has footage from before {remote.target} relearned its view: "
                "delete it, or pull into another folder"
            )
        for name in earlier:
            (folder / name).unlink()
        present -= earlier
    index.view = state.view
    if most:
        stored = {name: stored[name] for name in sorted(sorted(stored, key=_checksum)[:most])}
        dropped = {name for name in present if name not in stored and not name.startswith(EXAMPLES)}
        for name in dropped:
            (folder / name).unlink()
        present -= dropped
        index.fetched &= present
    make_private(folder / name for name in present)
    named = set(map(zone_name, masks(state.detect)))
    if present and named - index.masks:
        stage("Applying the camera's masks to the folder", len(present))
        _redact(folder, present, index_file, Masks.of(state.detect), advance)
    index.masks = named
    # A device of protocol 1 sends what it saw under its masks too.
    hidden = Masks.of(state.detect) if state.protocol < PROTOCOL else NO_MASKS
    reports = _update_reports(remote, folder, index, state)
    wanted = [name for name in stored if name not in index.fetched and not _shows(reports, name)]
    stage(f"Fetching {len(wanted)} recordings", sum(stored[name] for name in wanted))
    size = count = 0
    write_state(index_file, encode(index))
    try:
        for name, data in fetched(remote, "recordings", wanted, hidden):
            write_state(folder / name, data)
            index.fetched.add(name)
            size, count = size + len(data), count + 1
            advance(len(data))
        reviews, missing = _update_examples(remote, folder, index, hidden)
    finally:
        write_state(index_file, encode(index))
    held = sum(not path.name.startswith(EXAMPLES) for path in folder.glob(f"*{SUFFIX}"))
    real, false = reviews.count("real"), reviews.count("false")
    return Pulled(count, size, held, real, false, missing, len(reports), sample_seconds)


def _update_reports(remote: Remote, folder: Path, index: _Index, state: State) -> list[int]:
    """Make the folder agree with the reports of missed events, and give the time of each.

    The recordings that show such an event go, so that it is not learned as ordinary.
    """
    for time in (time for time, stands in (state.missed or {}).items() if not stands):
        if (name := report_name(time)) in index.fetched:
            (folder / name).unlink(missing_ok=True)
            index.fetched.discard(name)
    wanted = [
        name for name in map(report_name, state.standing_reports()) if name not in index.fetched
    ]
    for name, data in fetched(remote, "missed", wanted, NO_MASKS):
        write_state(folder / name, data)
        index.fetched.add(name)
    reports = [time_of(name) for name in index.fetched if name.startswith(STANDS)]
    for name in [name for name in index.fetched if _shows(reports, name)]:
        (folder / name).unlink(missing_ok=True)
        index.fetched.discard(name)
    return reports


def _shows(reports: list[int], name: str) -> bool:
    return any(covers(time, name) for time in reports)


def _checksum(name: str) -> int:
    """A random order that stays as files come and go, so that few need fetching."""
    return zlib.crc32(name.encode())


def _read_index(path: Path, stored: dict[str, int], present: set[str]) -> _Index:
    try:
        index = decode(path.read_bytes(), _Index)
    except FileNotFoundError:  # files come in order, so any before the newest here were deleted
        newest = max(present & stored.keys(), default="")
        index = _Index({name for name in stored if name < newest}, view=None)
    except UserError as error:
        raise UserError(f"cannot use {path}; delete it: {error}") from None
    index.fetched |= present & stored.keys()
    return index


def _redact(
    folder: Path, names: set[str], own_index: Path, hidden: Masks, advance: Callable[[float], None]
) -> None:
    """Take what is under the masks out of these files, except those of other cameras."""
    for other in set(folder.glob(".pulled-*.json")) - {own_index}:
        names = names - _read_index(other, {}, set()).fetched
    for path in map(folder.joinpath, names):
        if data := _masked(FORMAT.read(path), str(path), hidden):
            write_state(path, data)
        else:
            path.unlink()
        advance(1)


def _masked(data: bytes, name: str, hidden: Masks) -> bytes:
    """Empty for an example whose object is under a mask."""
    if not hidden:
        return data
    kept = without_masked(Recording.from_bytes(data, name), hidden)
    return kept.to_bytes() if kept.observations else b""


def _reviews(remote: Remote) -> dict[str, Review | None]:
    """The hub's verdicts, by the name of the alert's file on the device."""
    topic = topics.verdicts(*remote.target)
    payload = retained(remote.connection, topic).get(topic)
    alerts = decode(payload, Verdicts).alerts if payload else {}
    return {alert + SUFFIX: review for alert, review in alerts.items()}


def _update_examples(
    remote: Remote, folder: Path, index: _Index, hidden: Masks
) -> tuple[list[Review], int]:
    """Make the folder's examples agree with the reviews. Those that the hub has dropped stay.

    Gives the reviews that have an example, and the number that the device had none for.
    """
    reviews = _reviews(remote)
    applied: list[Review] = []

    def label(name: str, example: Recording, review: Review) -> None:
        if example.verdict != VERDICTS[review]:
            data = replace(example, verdict=VERDICTS[review]).to_bytes()
            write_state(folder / (EXAMPLE + name), data)
        index.fetched.add(EXAMPLE + name)
        applied.append(review)

    held = {path.name.removeprefix(EXAMPLE): path for path in folder.glob(f"{EXAMPLE}*{SUFFIX}")}
    for name in held.keys() & reviews.keys():
        index.fetched.discard(EXAMPLE + name)  # so that one that is damaged is fetched again
        if review := reviews[name]:
            with _skipping_damaged():
                label(name, Recording.load(held[name]), review)
        else:
            held[name].unlink()
    lacking = {
        name: review
        for name, review in reviews.items()
        if review and EXAMPLE + name not in index.fetched
    }
    wanted = [name for name in listing(remote, "lessons") if name in lacking] if lacking else []
    for name, data in fetched(remote, "lessons", wanted, hidden):
        with _skipping_damaged():
            label(name, Recording.from_bytes(data, f"{remote.target}'s {name}"), lacking[name])
            del lacking[name]
    return applied, len(lacking)


@contextmanager
def _skipping_damaged() -> Iterator[None]:
    """An example is kept for months, so one that cannot be read must not fail every pull."""
    try:
        yield
    except UserError as fault:
        log.warning("skipped: %s", fault)


def listing(remote: Remote, store: StoreName) -> dict[str, int]:
    sizes: dict[str, int] = {}
    after = ""
    while (page := remote.ask(List(store, after))[0].files) and max(page) > after:
        sizes |= {name: size for name, size in page.items() if name.endswith(SUFFIX)}
        after = max(page)
    return sizes


def fetched(
    remote: Remote, store: StoreName, names: list[str], hidden: Masks = NO_MASKS
) -> Iterator[tuple[str, bytes]]:
    """Each file that the device still has."""
    left = dict.fromkeys(names)
    while asked := tuple(islice(left, MAX_AT_ONCE)):
        reply, body = remote.ask(Fetch(store, asked))
        if not reply.files or reply.files.keys() - asked or sum(reply.files.values()) != len(body):
            raise UserError(f"{remote.target} sent something other than what it was asked for")
        at = 0
        for name, size in reply.files.items():
            del left[name]
            if size and (data := _masked(body[at : at + size], name, hidden)):
                yield name, data
            at += size
