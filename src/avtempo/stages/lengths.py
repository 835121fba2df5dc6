"""The lengths of videos, for systems that take no media."""

from collections.abc import Collection, Mapping, Sequence

from avtempo.core.errors import Stop
from avtempo.core.items import Item
from avtempo.media.info import Cue, MediaInfo
from avtempo.media.view import View
from avtempo.stages.spec import JobSpec
from avtempo.stages.task_prompts import for_baselines
from avtempo.systems.base import LengthUse, System
from avtempo.systems.forms import form_of

_BEYOND = 3600


def lacks_length(item: Item, uses: Collection[LengthUse]) -> bool:
    """Whether, for these uses, it needs a length that only the video's file can give."""
    if item.duration is not None or (item.time if item.kind == "ask" else item.until) is not None:
        return False
    return item.kind in uses or ("times" in uses and item.kind == "ask" and "<seconds>" in (form_of(item.prompt) or ""))


def to_measure(job: JobSpec, items: Sequence[Item]) -> list[Item]:
    """The items whose files must be opened for their length alone."""
    benchmark = job.benchmark
    lacking = [item for item in for_baselines(benchmark, items) if lacks_length(item, job.lengths_for)]
    if lacking and not (benchmark.media or benchmark.media_is_embedded):
        raise Stop(
            f"{job.name}: a system that sees no video must still know how long it lasts, and the annotations do not "
            f"say for {lacking[0].video}. Add this line to the benchmark:\n  media: FOLDER\n{benchmark.media_advice}"
        )
    ids = {item.id for item in lacking}
    return [item for item in items if item.id in ids]


def blank_view(system: System, items: Sequence[Item], media: Mapping[str, MediaInfo], cues: Sequence[Cue]) -> View:
    """Where no length is needed or known, the view outlasts each watch, whose end its last tick would give away."""
    uses = system.length_matters_to
    lengths = [media[item.video].duration if lacks_length(item, uses) else item.duration for item in items]
    times = [time for time in (*lengths, *(item.time for item in items)) if time is not None]
    if not any(lengths):
        times += [item.until + _BEYOND for item in items if item.until is not None]
    return View.blank(max(times, default=0.0), cues)
