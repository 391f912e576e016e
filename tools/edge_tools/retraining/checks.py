"""Compares a candidate with the running bundle. It is pushed only if nothing speaks against it."""

from collections.abc import Iterator

from edge.config.detect import Detect
from edge.formats.bundle import Bundle
from edge_tools.retraining.footage import Footage, alerts
from edge_tools.retraining.probes import PACES, made_up
from edge_tools.training.replay import strongest
from edge_tools.wording import count, length

# Of the made-up events, by which the number caught may fall. Borderline ones come and go between
# any two fits; one lane of several that goes blind is more than this.
MAX_LOSS = 0.1
MAX_NAMED = 3  # alerts, in a sentence


def objections(
    candidate: Bundle, running: Bundle, footage: Footage, settings: Detect
) -> Iterator[str]:
    """A sentence or two for each check that the candidate fails."""
    lost = [
        one.name
        for one in footage.examples
        if one.verdict != "ordinary"
        and one.kind != "rule"  # it alerts with any bundle, so training does not try to keep it
        and strongest(running, one, settings)
        and not strongest(candidate, one, settings)
    ]
    if lost:
        yield f"It would miss {count(len(lost), 'event')} marked real or missed: {_named(lost)}."

    for kind in PACES:
        events = [made_up(steps, kind) for steps in footage.crossings]
        new, old = (
            sum(bool(alerts(bundle, event, settings)) for event in events)
            for bundle in (candidate, running)
        )
        if old - new > MAX_LOSS * len(events):
            marks = [o.name for o in footage.examples if (o.verdict, o.kind) == ("ordinary", kind)]
            yield (
                f"It catches {new} of {len(events)} made-up {kind} events, and the running "
                f"bundle catches {old}."
            ) + (f" Look again at what is marked false: {_named(marks)}." if marks else "")

    new, old = (
        sum(len(alerts(bundle, one, settings)) for one in footage.held_out)
        for bundle in (candidate, running)
    )
    if not footage.held_out:
        yield "There is no footage yet that it was not fitted on, to check it with."
    elif new > old:
        seconds = sum(one.seconds for one in footage.held_out)
        yield (
            f"It is noisier: {count(new, 'alert')} on {length(seconds)} of footage that it was "
            f"not fitted on, where the running bundle raises {old}."
        )


def _named(names: list[str]) -> str:
    more = len(names) - MAX_NAMED
    return ", ".join(names[:MAX_NAMED]) + (f" and {more} more" if more > 0 else "")
