"""The room that a run's prepared media and journal will take."""

import math
from collections.abc import Iterable
from pathlib import Path

from avtempo.check.data import Data
from avtempo.config.schema import Config
from avtempo.media.grid import SOUND_RATE, fit
from avtempo.models.estimates import JPEG_BYTES
from avtempo.stages.prepare import what_to_prepare
from avtempo.stages.videos import by_video
from avtempo.workflow.resources import Sizing

# A reply is kept in the journal and again in a table.
BYTES_FOR_A_CALL = 500
BYTES_FOR_A_TOKEN = 6


def prepared_bytes(config: Config, name: str, data: Data) -> dict[tuple[object, ...], float]:
    """By what each file of the cache holds, since benchmarks with the same videos share it."""
    systems = [config.systems[system] for system in config.systems_of(name) if config.systems[system].needs_media]
    faults, files = data.faults(), dict[tuple[object, ...], float]()
    for items in by_video(item for item in data.items if item.id not in faults):
        info = data.media[items[0].video]
        _, grids, sound, until = what_to_prepare(systems, items, info)
        for fps, size in grids:
            shape = fit((info.width, info.height), size)
            files[info.sha256, fps, shape] = until * fps * math.prod(shape) * JPEG_BYTES
        if sound and info.has_sound:
            files[info.sha256, "sound"] = until * SOUND_RATE * 2
    held = Sizing(config).shards_held(name) / config.benchmarks[name].shards
    return {file: size * held for file, size in files.items()}


def bytes_in(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.is_file())


def readable(count: float) -> str:
    if count >= 1e9:
        return f"{count / 1e9:,.1f} GB"
    return f"{count / 1e6:,.0f} MB" if count >= 1e6 else "under 1 MB"
