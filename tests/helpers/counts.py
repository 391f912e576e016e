"""The counts messages of a made-up camera."""

from datetime import timedelta

from msgspec.structs import replace

from edge.mqtt.messages import CountsMessage, Total

RIGHT = ("right", "person")


class CountingCamera:
    """It has one line, and reports once a minute."""

    def __init__(self, began, epoch="first", device="gate", line="door"):
        self.line, self.time, self.counts = line, began, {("left", None): 0, ("right", None): 0}
        self.last = CountsMessage(
            device=device, camera="yard", time=began, began=began, epoch=epoch
        )

    def run(self, minutes, each=0, series=(RIGHT,)):
        """The messages of so many minutes, with `each` crossings a minute in each series."""
        messages = []
        for _ in range(minutes):
            self.time += timedelta(minutes=1)
            self.counts |= {one: self.counts.get(one, 0) + each for one in series if each}
            self.last = replace(
                self.last,
                time=self.time,
                sequence=self.last.sequence + 1,
                totals=tuple(Total(self.line, *one, n) for one, n in self.counts.items()),
                watched={self.line: self.last.watched.get(self.line, 0) + 60},
            )
            messages.append(self.last)
        return messages

    def down(self, minutes):
        self.time += timedelta(minutes=minutes)
        return self
