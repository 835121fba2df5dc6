"""The lengths of videos, for systems that take no media."""

from collections.abc import Mapping, Sequence

from avtempo.core.errors import Stop
from avtempo.core.items import Item
from avtempo.media.info import Cue, MediaInfo
from avtempo.media.view import View
from avtempo.stages.spec import JobSpec
from avtempo.stages.task_prompts import as_given
from avtempo.systems.base import System

_BEYOND = 3600


def to_measure(job: JobSpec, items: Sequence[Item]) -> list[Item]:
    """The items whose files must be opened, for their length alone, on behalf of the job's systems."""
    benchmark, found = job.benchmark, {}
    for name, system in job.systems.items():
        lacking = list(filter(system.lacks_length, as_given(system, job.name, benchmark, items)))
        if lacking and not (benchmark.media or benchmark.media_is_embedded):
            raise Stop(
                f"{job.name}: the system {name!r} needs to know how long each video lasts, and the annotations do not "
                f"say for {lacking[0].video}. Add this line to the benchmark:\n  media: FOLDER\n"
                f"{benchmark.media_advice}"
            )
        found |= {item.id: item for item in lacking}
    return list(found.values())


def blank_view(system: System, items: Sequence[Item], media: Mapping[str, MediaInfo], cues: Sequence[Cue]) -> View:
    """Where no length is needed or known, the view outlasts each watch, whose end its last tick would give away."""
    lengths = [media[item.video].duration if system.lacks_length(item) else item.duration for item in items]
    times = [time for time in (*lengths, *(item.time for item in items)) if time is not None]
    if not any(lengths):
        times += [item.until + _BEYOND for item in items if item.until is not None]
    return View.blank(max(times, default=0.0), cues)
