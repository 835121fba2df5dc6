"""What is known about one media file: a row of `media.parquet`."""

from dataclasses import dataclass
from typing import Literal

from avtempo.errors import ItemError

MediaStatus = Literal["ok", "missing", "changed", "undecodable", "wrong_length", "gone", "blocked"]


class MediaError(ItemError):
    """A file that cannot be decoded or cut. The message names it."""


@dataclass(frozen=True)
class MediaInfo:
    id: str
    """The benchmark's name for the file."""
    status: MediaStatus = "ok"
    reason: str = ""
    path: str = ""
    """Absolute, or relative to the results folder."""
    origin: str = ""
    """Where it came from: a folder, an archive or a URL."""
    substitute: bool = False
    sha256: str = ""
    size: int = 0
    picture_hash: str = ""
    """Of the picture's packets. It stays the same when the streams are muxed again."""
    sound_hash: str = ""
    duration: float = 0.0
    has_picture: bool = False
    picture_start: float = 0.0
    width: int = 0
    """Upright and with square pixels, as `height` is."""
    height: int = 0
    fps: float = 0.0
    codec: str = ""
    has_sound: bool = False
    sound_start: float = 0.0
    sample_rate: int = 0
    notes: tuple[str, ...] = ()
    captions: tuple[str, ...] = ()
    """Paths of the caption files that came with it."""


@dataclass(frozen=True)
class Cue:
    """Words spoken over a stretch of time."""

    text: str
    start: float
    end: float
    joint: str | None = None
    """Set where it goes on with the line of the cue before: what stands between the two, a space or nothing."""
