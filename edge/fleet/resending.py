"""The device's answer when the hub has missed alerts."""

from collections.abc import Callable, Iterable

from edge.fleet.commands import MOST_AT_ONCE, Span, Spans


def send_again(wanted: Spans, resend: Callable[[str, int, int], Iterable[int]]) -> Spans:
    """Have `resend` queue what it still has of each span, and give what it has not."""
    lost = []
    for span in wanted.spans:
        kept = sorted(resend(span.epoch, span.first, span.last))
        for before, after in zip([span.first - 1, *kept], [*kept, span.last + 1], strict=True):
            if after - before > 1:
                lost.append(Span(span.epoch, before + 1, after - 1))
    return Spans(tuple(lost[:MOST_AT_ONCE]))  # the hub will ask again for any others
