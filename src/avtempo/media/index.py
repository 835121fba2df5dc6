"""Where each frame of a picture stream is, and when it is shown."""

from array import array
from typing import Any

import av
import numpy as np
from av.video.stream import VideoStream

from avtempo.media.container import Container
from avtempo.media.info import MediaError

ROUNDING = 1e-9
# These store only the order of decoding. The presentation times that ffmpeg gives their packets are guesses.
WITHOUT_SHOWING_TIMES = ("avi", "asf")


class PacketLog:
    """The packet data that an index is built from."""

    def __init__(self) -> None:
        self.pts, self.dts, self.key, self.hidden = array("q"), array("q"), array("b"), array("b")
        self.guessed = False
        self.last_duration = 0

    def add(self, packet: "av.Packet[Any]") -> None:
        pts, dts = packet.pts, packet.dts
        self.guessed |= pts is None
        if dts is None:
            dts = pts if pts is not None else self.dts[-1] + max(1, self.last_duration) if self.dts else 0
        self.pts.append(dts if pts is None else pts)
        self.dts.append(dts)
        self.key.append(packet.is_keyframe)
        self.hidden.append(packet.is_discard)
        self.last_duration = packet.duration or 0


class Index:
    """A *position* counts packets in the order of decoding. A *stamp* is a presentation time in the stream's units."""

    def __init__(self, container: Container, stream: VideoStream, notes: PacketLog, name: str) -> None:
        keys = np.flatnonzero(notes.key)
        if not len(keys):
            raise MediaError(f"{name}: the picture has no key frame")
        clock = container.clock(stream)
        self.dts = np.array(notes.dts)
        if (np.diff(clock(self.dts)) < -1).any():
            raise MediaError(f"{name}: the picture's times run backwards; mux it again with ffmpeg")
        reorders = bool(stream.codec_context.has_b_frames)
        self.counted = notes.guessed or (reorders and container.format in WITHOUT_SHOWING_TIMES)
        """Whether packets lack true times, so that frames must be counted from the start."""
        self.pts = np.sort(self.dts) if self.counted else np.array(notes.pts)
        self.keys = keys[:1] if self.counted else keys
        self.key_stamps = self.pts[self.keys]
        shown = (np.array(notes.hidden) == 0) & (self.pts >= self.key_stamps[0])
        self.all_shown = bool(shown.all())
        if not shown.any():
            raise MediaError(f"{name}: the picture has no frames")
        ordered = np.sort(self.pts[shown])
        self.stamps = ordered[np.append(True, ordered[1:] != ordered[:-1])]  # np.unique builds a large hash table
        self.clock = clock
        self.times = clock(self.stamps)
        steps = np.diff(self.stamps)
        last = notes.last_duration or (int(np.median(steps)) if len(steps) else 0)
        if container.format == "avi" and len(steps):
            last = int(np.median(steps))
        self.end = float(clock(self.stamps[-1] + last))

    @classmethod
    def read(cls, container: Container, name: str) -> "Index":
        if container.picture is None:
            raise MediaError(f"{name}: there is no picture")
        notes = PacketLog()
        for packet in container.packets(container.picture):
            notes.add(packet)
        return cls(container, container.picture, notes, name)

    def on_screen(self, times: list[float]) -> list[int]:
        """The stamp of the last frame shown at or before each time; before the picture starts, of the first."""
        found = np.searchsorted(self.times, np.array(times) + ROUNDING, side="right") - 1
        return list(self.stamps[np.maximum(found, 0)].tolist())

    def next_key_time(self, time: float) -> float:
        """When the first key frame from this time on is shown, or the picture ends."""
        times = self.clock(self.key_stamps)
        return float(times[times >= time].min(initial=self.end))

    def key_for(self, stamp: int, earlier: int = 0) -> int:
        """The position to decode from, to get this frame; or that of a key frame `earlier` than that one."""
        return int(self.keys[max(0, int(np.searchsorted(self.key_stamps, stamp, side="right")) - 1 - earlier)])
