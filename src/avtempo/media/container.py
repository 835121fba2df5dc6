"""Opening a media file safely, choosing its streams and setting its clock."""

import errno
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from fractions import Fraction
from pathlib import Path
from typing import Any, Self, TypeVar

import av
from av.stream import Discard, Disposition, Stream

from avtempo.core.errors import TransientError
from avtempo.media.info import MediaError

# Formats that hold their own media. Playlists (HLS, DASH, concat) would make ffmpeg open other files and URLs.
FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,wav,w64,aiff,caf,mp3,flac,aac"
READ_TIMEOUT = 120.0
BASE_DEADLINE = 120.0
DEADLINE_PER_SECOND = 20.0
PRIMING = Fraction(1, 10)
MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ESTALE, errno.EAGAIN, errno.ETIMEDOUT)

Result = TypeVar("Result")


class Container:
    """An open file, with the one picture and one sound stream that are used."""

    def __init__(self, path: Path, name: str) -> None:
        if not path.is_file():
            raise MediaError(f"{name}: there is no such file")
        self.file = av.open(
            f"file:{path.absolute()}",
            "r",
            container_options={"format_whitelist": FORMATS, "protocol_whitelist": "file"},
            metadata_errors="replace",
            timeout=READ_TIMEOUT,
        )
        self.format = self.file.format.name.split(",")[0]
        self.pictures = [s for s in self.file.streams.video if not s.disposition & Disposition.attached_pic]
        self.sounds = list(self.file.streams.audio)
        self.picture = min(self.pictures, key=lambda s: not _is_default(s), default=None)
        self.sound = min(self.sounds, key=lambda s: (*_how_dubbed(s), not _is_default(s)), default=None)
        self.zero = _start_of_playback(self.picture, self.sound)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def choices(self) -> tuple[str, str]:
        """What marks of default change about the picture and about the sound: another stream, or another time 0."""
        unmarked = next(iter(self.pictures), None), min(self.sounds, key=_how_dubbed, default=None)
        is_shifted = _start_of_playback(*unmarked) != self.zero
        picture, sound = (
            f"stream {used.index} from {self.zero} s" if used and (is_shifted or used is not other) else ""
            for used, other in zip((self.picture, self.sound), unmarked, strict=True)
        )
        return picture, sound

    def clock(self, stream: Stream) -> Callable[[Any], Any]:
        """From a stream's time stamps (one, or an array) to seconds since the start of playback."""
        origin, unit = float(self.zero / tick(stream)), tick(stream)
        numerator, denominator = unit.as_integer_ratio()
        return lambda stamp: (stamp - origin) * numerator / denominator

    def packets(self, *streams: Stream) -> Iterator["av.Packet[Any]"]:
        """The packets of these streams, from where the file now stands. The others are not even read."""
        for stream in self.file.streams:
            stream.discard = Discard.default if stream.index in [s.index for s in streams] else Discard.all
        return (packet for packet in self.file.demux(*streams) if packet.size)


def _is_default(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.default)


def _start_of_playback(*streams: Stream | None) -> Fraction:
    zero = min((s.start_time * tick(s) for s in streams if s and s.start_time is not None), default=Fraction(0))
    # A start just before 0 is a sound codec warming up, which players do not play.
    return Fraction(0) if -PRIMING < zero < 0 else zero


def _how_dubbed(stream: Stream) -> tuple[bool, bool]:
    return not stream.disposition & Disposition.original, bool(stream.disposition & Disposition.dub)


def tick(stream: Stream) -> Fraction:
    base = stream.time_base or Fraction(1, av.time_base)
    return Fraction(base.numerator, base.denominator)


def deadline(seconds_of_media: float) -> float:
    """How long work on this much media may take: far more than a busy machine needs."""
    return BASE_DEADLINE + DEADLINE_PER_SECOND * seconds_of_media


def started(work: Callable[[], Result]) -> Future[Result]:
    """Run `work` in a daemon thread. An executor's thread that hangs would keep the process from ending."""
    outcome: Future[Result] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return outcome


def guarded(work: Callable[[], Result], *, name: str, timeout: float) -> Result:
    """Do PyAV work so that its errors name the file, and a hang ends at a deadline.

    A thread cannot be killed, so one that hangs is left behind: the caller must not reuse what it was working on.
    """
    outcome = started(work)
    if not wait([outcome], timeout).done:
        raise TransientError(f"{name}: decoding was given up after {timeout:g} s")
    try:
        return outcome.result()
    except av.ExitError as error:
        raise TransientError(f"{name}: reading was given up after {READ_TIMEOUT:g} s") from error
    except av.FFmpegError as error:
        if error.errno in MACHINE_FAULTS:
            raise TransientError(f"{name}: {error.strerror}") from error
        raise MediaError(f"{name}: cannot be read as media ({error.strerror})") from error
