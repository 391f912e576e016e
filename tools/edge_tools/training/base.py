"""What every fitter takes and gives."""

from collections.abc import Callable, Sequence

from edge.detectors.base import Arrays
from edge.recording import Recording

Fitter = Callable[[Sequence[Recording]], Arrays]


class TooLittle(Exception):
    """The footage cannot teach this detector, which stands down. The message says what it lacks."""
