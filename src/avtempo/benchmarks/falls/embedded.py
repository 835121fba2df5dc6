"""The clips: as they are, or with the first and last frames held."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import ffmpeg

from avtempo.benchmarks.falls import HELD_SECONDS, Falls
from avtempo.core.files import atomic
from avtempo.core.hub import main_file
from avtempo.media.ffmpeg import run

# The same bytes on every run, since replies are stored by the video's digest.
_ENCODING = {"vcodec": "libx264", "preset": "superfast", "crf": 18, "threads": 1, "fflags": "+bitexact", "f": "mp4"}
_TIMEOUT_SECONDS = 600


def _hold(clip: Path, seconds: float, target: Path) -> None:
    source = ffmpeg.input(f"file:{clip}")
    held = {"start_duration": seconds, "start_mode": "clone", "stop": -1, "stop_mode": "clone"}
    picture = source.video.filter("fps", 30).filter("tpad", **held)
    sound = source.audio.filter("adelay", round(1000 * seconds), all=1).filter("apad")
    output = ffmpeg.output(picture, sound, f"file:{target}", t=HELD_SECONDS, **_ENCODING)
    run(output, name=str(clip), timeout=_TIMEOUT_SECONDS)


def extract(benchmark: Falls, names: Sequence[str], folder: Path) -> dict[str, Path]:
    for name in names:
        clip, _, hold = name.partition("+")
        with atomic(folder / name) as target:
            if hold:
                _hold(main_file(benchmark.annotations, clip), float(hold.removesuffix("s.mp4")), target)
            else:
                shutil.copyfile(main_file(benchmark.annotations, clip), target)
    return {name: folder / name for name in names}
