"""Cutting an MP4 of [0, end), and checking it by its packets' times.

Each stream is copied where that is safe, and otherwise encoded afresh from the very frames and samples that a view
hands out. So the ffmpeg program never opens the source, and has no say in where time 0 is.
"""

import heapq
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import takewhile
from pathlib import Path
from typing import Any

import av
import ffmpeg
import numpy as np
from av.stream import Stream
from av.video.reformatter import ColorRange

from avtempo.media.container import Container, deadline, tick
from avtempo.media.ffmpeg import run
from avtempo.media.grid import SAME_TIME, SOUND_RATE, slots_before
from avtempo.media.handles import Cut, Media
from avtempo.media.images import Scaler
from avtempo.media.index import Index
from avtempo.media.info import MediaError, MediaInfo
from avtempo.media.pcm import JITTER, piped
from avtempo.media.pictures import Decoder
from avtempo.media.probe import TURNED

MOST_MISSING = 0.25
NEARLY_AT_ONCE = 0.05
"""A picture that starts later than this gets black before it, for the many readers that ignore a late start."""
STAMP_ROUNDING = 0.001
HIGHEST_FPS = 120
PLAIN_PIXELS = ("yuv420p", "yuvj420p")


def write_clip(media: Media, index: Index | None, cut: Cut, target: Path) -> None:
    info, path = media.info, Path(media.info.path)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:

        def opened(file: Path) -> Container:
            return stack.enter_context(Container(file, info.id))

        tracks: list[tuple[Container, Any, float]] = []
        last_needed = None
        if index is not None:
            container = opened(path)
            if _can_copy_picture(container, info, index, cut):
                last_needed = float(index.clock(index.on_screen([cut.end - MOST_MISSING - SAME_TIME])[0]))
            else:
                rate = _rate(cut.fps or min(info.fps, HIGHEST_FPS) or 1)
                container = opened(_encode_picture(info, index, cut, rate, Path(folder) / "picture.mp4"))
                last_needed = float((slots_before(cut.end - MOST_MISSING, float(rate)) - 1) / rate)
            tracks.append((container, container.picture, cut.end))
        if cut.sound_end is not None:
            if media.voice is None and _can_copy_sound(opened(path), cut.end, cut.sound_end):
                container = opened(path)
            else:
                container = opened(_encode_sound(media, cut.sound_end, Path(folder) / "sound.mp4"))
            tracks.append((container, container.sound, cut.sound_end))
        _mux(tracks, target)
    check(target, info.id, cut, last_needed)


def _rate(fps: float) -> Fraction:
    return Fraction(fps).limit_denominator(100_000)


def _can_copy_picture(container: Container, info: MediaInfo, index: Index, cut: Cut) -> bool:
    stream = container.picture
    if stream is None or stream.codec_context.name != "h264" or stream.codec_context.pix_fmt not in PLAIN_PIXELS:
        return False
    if index.counted or not index.all_shown or index.keys[0] != 0 or not 0 <= index.times[0] <= NEARLY_AT_ONCE:
        return False
    if not cut.shape == (info.width, info.height) == (stream.width, stream.height):
        return False
    if cut.fps is not None and not np.allclose(index.times, np.arange(len(index.times)) / cut.fps, 0, SAME_TIME):
        return False
    if any(note.startswith(TURNED) for note in info.notes):
        return False
    times = index.clock(index.pts)
    late = np.flatnonzero(times >= cut.end - SAME_TIME)
    return not len(late) or bool(late[0] > 0 and times[late[0] :].min() >= cut.end - MOST_MISSING)


def _can_copy_sound(container: Container, end: float, sound_end: float) -> bool:
    """Plain AAC that runs unbroken from 0 to nearly the end. Readers of sound count samples and ignore stamps."""
    stream = container.sound
    if stream is None or container.format != "mov" or (stream.codec_context.name, stream.profile) != ("aac", "LC"):
        return False
    clock, step, reached = container.clock(stream), 1024 / stream.codec_context.sample_rate, None
    for packet in _kept(container, stream, sound_end):
        time = clock(packet.pts)
        if not (-4 * step <= time <= SAME_TIME if reached is None else abs(time - reached) <= JITTER):
            return False
        reached = (time if reached is None else reached) + step
    return reached is not None and reached >= end - MOST_MISSING


def _encode_picture(info: MediaInfo, index: Index, cut: Cut, rate: Fraction, target: Path) -> Path:
    assert cut.shape is not None
    width, height = (max(2, side - side % 2) for side in cut.shape)
    # At the source's own rate, a stamp that was rounded up must not push its frame into the next slot.
    slack = 0 if cut.fps else STAMP_ROUNDING
    times = [min(float(slot / rate) + slack, cut.end - SAME_TIME) for slot in range(slots_before(cut.end, float(rate)))]
    blank_until = info.picture_start
    if info.picture_start <= min(NEARLY_AT_ONCE, cut.end - 2 * SAME_TIME):
        blank_until = 0
    shown = [time for time in times if time >= blank_until - SAME_TIME / 1000]

    def pictures() -> Iterator[bytes]:
        black = bytes([16]) * (width * height) + bytes([128]) * (width * height // 2)
        yield from [black] * (len(times) - len(shown))
        scale = Scaler((width, height), ColorRange.MPEG)
        with closing(Decoder(Path(info.path), info.id, index)) as decoder:
            yield from (scale(frame).to_ndarray().tobytes() for frame in decoder.frames(index.on_screen(shown)))

    raw = ffmpeg.input("pipe:", f="rawvideo", pix_fmt="yuv420p", s=f"{width}x{height}", framerate=str(rate))
    # A fixed number of threads, since x264's output depends on it.
    options = {"vcodec": "libx264", "preset": "veryfast", "crf": 20, "bf": 0, "threads": 4}
    spec = raw.filter("setparams", colorspace="smpte170m", range="tv").output(f"file:{target}", **options)
    run(spec, name=info.id, timeout=deadline(cut.end), stdin=pictures())
    return target


def _encode_sound(media: Media, end: float, target: Path) -> Path:
    options = {"acodec": "aac", "audio_bitrate": "64k", "aac_coder": "fast", "movie_timescale": SOUND_RATE}
    spec = piped().output(f"file:{target}", **options)
    run(spec, name=media.info.id, timeout=deadline(end), stdin=media.pcm(0, round(end * SOUND_RATE)))
    return target


def _kept(container: Container, stream: Stream, end: float) -> Iterator["av.Packet[Any]"]:
    """The longest run of packets, in decoding order, that are shown (or for sound, have ended) before `end`."""
    clock, packets = container.clock(stream), container.packets(stream)
    if stream.type == "video":
        return takewhile(lambda packet: clock(packet.pts) < end - SAME_TIME, packets)
    return takewhile(lambda packet: clock(packet.pts + (packet.duration or 0)) <= end + SAME_TIME, packets)


def _mux(tracks: list[tuple[Container, Any, float]], target: Path) -> None:
    options = {"fflags": "+bitexact", "movflags": "+faststart", "movie_timescale": "48000"}
    with av.open(f"file:{target.absolute()}", "w", format="mp4", container_options=options) as output:
        runs = [
            _moved(container, stream, end, output.add_stream_from_template(stream, opaque=True))
            for container, stream, end in tracks
        ]
        for _, packet in heapq.merge(*runs, key=lambda entry: entry[0]):
            output.mux(packet)


def _moved(container: Container, stream: Stream, end: float, to: Stream) -> Iterator[tuple[float, "av.Packet[Any]"]]:
    """Packets for the new file, on its clock, each with its decoding time."""
    unit = tick(stream)
    shift, limit = round(container.zero / unit), int((end + SAME_TIME) / unit)
    for number, packet in enumerate(_kept(container, stream, end)):
        assert packet.pts is not None
        packet.pts -= shift
        # Matroska gives the first few packets no decoding time.
        packet.dts = -(16 - number) * max(1, packet.duration or 1) if packet.dts is None else packet.dts - shift
        packet.duration = max(1, min(packet.duration or 1, limit - packet.pts))
        packet.stream = to
        yield float(packet.dts * unit), packet


def check(path: Path, name: str, cut: Cut, last_needed: float | None) -> None:
    """Refuse a clip that holds anything from the limit on, or that ends too early.

    `last_needed` is the time of the frame that is on screen when the allowed loss begins.
    """
    latest: dict[str, float] = {}
    with Container(path, name) as container:
        kinds = [stream.type for stream in container.file.streams]
        units = [float(tick(stream)) for stream in container.file.streams]
        for packet in container.packets(*container.file.streams):
            kind = kinds[packet.stream_index]
            stamp = (packet.pts or 0) + ((packet.duration or 0) if kind == "audio" else 0)
            latest[kind] = max(latest.get(kind, 0.0), stamp * units[packet.stream_index])
    fault = None
    if kinds != ["video"] * (cut.shape is not None) + ["audio"] * (cut.sound_end is not None) or len(latest) < len(
        kinds
    ):
        fault = f"has the wrong streams ({', '.join(latest) or 'none'})"
    elif last_needed is not None and not last_needed - STAMP_ROUNDING <= latest["video"] < cut.end - SAME_TIME:
        fault = f"has its last frame at {latest['video']:.3f} s"
    elif cut.sound_end is not None:
        least = min(cut.sound_end, cut.end - MOST_MISSING) - JITTER
        if not least <= latest["audio"] <= cut.sound_end + STAMP_ROUNDING:
            fault = f"has sound up to {latest['audio']:.3f} s"
    if fault:
        raise MediaError(f"{name}: the clip cut at {cut.end:.3f} s {fault}, so it is not used")
