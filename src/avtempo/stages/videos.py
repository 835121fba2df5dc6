"""What the stages that work video by video share."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from avtempo.benchmarks.base import seeded_order
from avtempo.core import tables
from avtempo.core.files import write_text
from avtempo.core.items import Item
from avtempo.core.layout import ResultsFolder
from avtempo.core.notices import warn
from avtempo.media.info import MediaInfo
from avtempo.models.calls import finish_all
from avtempo.models.endpoint import Endpoints
from avtempo.models.settings import Model
from avtempo.stages.spec import JobSpec

# A question may come this long after the last frame: lengths in annotations are rounded.
END_SLACK = 0.25
RETRY_ADVICE = "Every reply so far is kept: run the same command again to ask only for these."

Work = TypeVar("Work")


def by_video(items: Iterable[Item]) -> list[list[Item]]:
    """In one seeded order, so that systems which stop early have finished the same videos."""
    groups: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for item in items:
        groups[item.video, item.voice or ""].append(item)
    return [groups[key] for key in sorted(groups, key=lambda key: (seeded_order(key[0]), key))]


def read_media(results: ResultsFolder, path: Path | None) -> dict[str, MediaInfo]:
    """With paths that hold in any working folder."""
    return {
        info.id: replace(
            info, path=str(results / info.path), captions=tuple(str(results / one) for one in info.captions)
        )
        for info in (tables.read(path, MediaInfo) if path else ())
    }


def media_fault(item: Item, media: Mapping[str, MediaInfo]) -> str | None:
    """Why this item has no usable media, if so."""
    for name in filter(None, (item.video, item.voice)):
        if media[name].status != "ok":
            return f"{media[name].status.replace('_', ' ')}: {media[name].reason or name}"
    duration = media[item.video].duration
    if item.id in media[item.video].too_short_for:
        return f"time outside the video: its clip or reference lies after the end of {item.video}, at {duration:g} s"
    if item.time is not None and item.time > duration + END_SLACK and not item.may_be_late:
        return f"time outside the video: it is asked at {item.time:g} s, and {item.video} lasts {duration:g} s"
    return None


async def side_by_side(
    work: Iterable[Work], do: Callable[[Work], Awaitable[None]], endpoints: Endpoints, models: Mapping[str, Model]
) -> None:
    """Process just enough videos concurrently to reach each model's concurrency limit."""
    pending = iter(work)

    async def worker() -> None:
        for piece in pending:
            async with endpoints.video_limiter.video():
                endpoints.raise_if_halted()
                try:
                    await do(piece)
                except Exception as error:
                    endpoints.halt(error)
                    raise
            await asyncio.sleep(0)

    await finish_all(worker() for _ in range(4 + sum(model.concurrency for model in models.values())))


def handle_limits(job: JobSpec, endpoints: Endpoints) -> None:
    """What a limit left undone is asked for next run. At a max_cost this run fails once it has written its report."""
    if endpoints.hit_outside_limit:
        job.try_again_next_run()
    if (message := endpoints.video_limiter.stop_message()) is None:
        return
    if job.benchmark.on_error == "stop":
        write_text(job.cap_mark, message)
    else:
        warn(message)
    job.try_again_next_run()
