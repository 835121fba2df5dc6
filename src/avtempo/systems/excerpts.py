"""A clip that starts later than its file. A system takes it for a whole video, and records keep the file's times."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from avtempo.core.items import Item, Response
from avtempo.media.grid import since
from avtempo.media.view import View
from avtempo.systems.base import Deliver


def excerpt(items: Sequence[Item], whole: View, deliver: Deliver) -> tuple[Sequence[Item], View, Deliver]:
    """What a driver needs for one session, on the clock of its clip."""
    if not (origin := max(item.clip_start for item in items)):
        return items, whole, deliver
    moved = [
        replace(item, time=item.time and since(origin, item.time), until=item.until and since(origin, item.until))
        for item in items
    ]
    return moved, whole.starting_at(origin), lambda response, transient: deliver(_later(response, origin), transient)


def _later(response: Response, origin: float) -> Response:
    def at(time: float) -> float:
        return round(origin + time, 6)

    def each(times: Iterable[float]) -> tuple[float, ...]:
        return tuple(map(at, times))

    calls = (
        replace(
            call,
            time=at(call.time),
            frame_times=each(call.frame_times),
            sound_span=each(call.sound_span),
            file_span=each(call.file_span),
        )
        for call in response.calls
    )
    said = (replace(one, start=at(one.start), end=at(one.end)) for one in response.utterances)
    trace = (replace(step, time=at(step.time), evidence_times=each(step.evidence_times)) for step in response.trace)
    return replace(response, utterances=tuple(said), calls=tuple(calls), trace=tuple(trace))
