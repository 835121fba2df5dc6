"""When each of a live stream's items is put to the model."""

from typing import NamedTuple

from avtempo.core.items import Item
from avtempo.systems.clocks import EPSILON
from avtempo.systems.live.chunks import grid


class Slot(NamedTuple):
    item: Item
    since: float
    until: float

    @classmethod
    def of(cls, item: Item, end: float) -> "Slot":
        since = min(end if item.kind == "ask" else 0.0, end) if item.time is None else min(item.time, end)
        until = since if item.kind == "ask" else end if item.until is None else min(item.until, end)
        return cls(item, since, max(since, until))

    def is_open(self, time: float) -> bool:
        """A watch with no end of its own also takes what is said after the video."""
        is_over = self.item.until is not None and time > self.until + EPSILON
        return self.item.kind != "ask" and time > self.since + EPSILON and not is_over


def poll_times(slots: list[Slot], period: float, video_end: float) -> list[float]:
    """On a fixed grid, and once more at the end of the video, while anything is open."""
    times = sorted({*grid(period, video_end), video_end})
    return [time for time in times if any(slot.is_open(time) for slot in slots)]
