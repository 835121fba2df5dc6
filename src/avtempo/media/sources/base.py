"""What a source says about each file that it is asked for."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

from filelock import FileLock
from tqdm import tqdm

from avtempo.core.files import digest
from avtempo.media.info import MediaStatus

CAPTION_SUFFIXES = (".vtt", ".srt")
VIDEO_SUFFIXES = (".mp4", ".mkv", ".webm")

Result = TypeVar("Result")


class Found(NamedTuple):
    path: Path
    listed_as: str
    """Its path in a plain media folder, for the manifest."""
    origin: str
    captions: tuple[Path, ...] = ()
    substitute: bool = False
    notes: tuple[str, ...] = ()


class Unavailable(NamedTuple):
    status: MediaStatus
    reason: str


Outcome = Found | Unavailable


def plain(name: str) -> str:
    """One spelling of a path, whichever system wrote it."""
    return str(PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/"))))


def spellings(name: str) -> list[str]:
    """The paths at which a folder or a manifest may have the file."""
    name = plain(name)
    stems = (name, f"{name}/{PurePosixPath(name).name}")
    return [name, *(stem + suffix for suffix in VIDEO_SUFFIXES for stem in stems)]


def wildcard(pattern: str) -> re.Pattern[str]:
    """`*` stands for any part of one name in a path, but for no hidden file, such as the `._NAME` that macOS adds."""
    return re.compile(r"(?!(.*/)?\.[^/]*$)" + "[^/]*".join(map(re.escape, pattern.split("*"))))


@contextmanager
def locked_work_dir(root: Path, name: str) -> Iterator[Path]:
    """Where one file is fetched, by one job at a time: two benchmarks can share their videos."""
    place = root / ".partial" / digest(name)[:16]
    place.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(place.with_suffix(".lock")):
        yield place


def for_each(names: Sequence[str], work: Callable[[str], Result], doing: str, threads: int) -> dict[str, Result]:
    """Do the work for each name, side by side, and show the progress."""
    pool = ThreadPoolExecutor(threads)
    try:
        results = tqdm(pool.map(work, names), doing, len(names), leave=False, unit="file", disable=None)
        return dict(zip(names, results, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)
