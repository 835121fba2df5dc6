"""Decoding the wanted frames of a picture stream and as few others as can be."""

import os
from collections import deque
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av

from avtempo.media.container import Container
from avtempo.media.index import Index
from avtempo.media.info import MediaError

THREADS = min(4, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
WORTH_A_SEEK = 4
"""Packets. Over fewer, decoding on is cheaper than emptying the decoder."""
LONGEST_DAMAGE = 2.0
"""Seconds for which the last good frame may stand in for frames that do not decode."""

Shown = tuple[int, av.VideoFrame]


class Decoder:
    """Keeps its place between calls, so a stream that is read bit by bit is decoded once. Not thread-safe."""

    def __init__(self, path: Path, name: str, index: Index, threads: int = THREADS) -> None:
        self._path, self._name, self._index, self._threads = path, name, index, threads
        self._careful = False
        self._open()

    def _open(self) -> None:
        self._container = Container(self._path, self._name)
        if self._container.picture is None:
            raise MediaError(f"{self._name}: there is no picture")
        self._stream = self._container.picture
        self._codec = self._stream.codec_context
        self._codec.thread_type = "AUTO"
        # Counting frames needs to know the decoder's delay, which threads add to.
        self._codec.thread_count = 1 if self._index.counted else self._threads
        self._may_skip = self._codec.name == "h264" and not self._index.counted
        self._start(self._container.packets(self._stream), 0)

    def _start(self, packets: Iterator["av.Packet[Any]"], position: int) -> None:
        self._packets, self._position, self._count = packets, position, position
        self._ready: deque[Shown] = deque()
        self._held: Shown | None = None
        self._passed: int | None = None
        self._ended = False

    def close(self) -> None:
        self._container.file.close()

    def is_past(self, stamp: int) -> bool:
        """Whether this frame can only be had by going back."""
        return self._passed is not None and stamp < self._passed

    def must_seek(self, stamp: int) -> bool:
        return self.is_past(stamp) or self._index.key_for(stamp, earlier=self._careful) > self._position + WORTH_A_SEEK

    def frames(self, stamps: list[int]) -> Iterator[av.VideoFrame]:
        """The frame for each of these ascending stamps."""
        wanted = set(stamps)
        for stamp in stamps:
            shown = self._reach(stamp, wanted, stamps[-1])
            if (shown is None or shown[0] != stamp) and not self._careful:
                # Not every stream can be entered at each key frame, or decoded in order with frames left out.
                self._careful = True
                self._seek(self._index.key_for(stamp, earlier=1))
                shown = self._reach(stamp, wanted, stamps[-1])
            time = self._index.clock(stamp)
            if shown is None or time - self._index.clock(shown[0]) > LONGEST_DAMAGE:
                raise MediaError(f"{self._name}: the picture is damaged at {time:.2f} s")
            yield shown[1]

    def _reach(self, stamp: int, wanted: Collection[int], last: int) -> Shown | None:
        if self.must_seek(stamp):
            self._seek(self._index.key_for(stamp, earlier=self._careful))
        self._passed = stamp
        while self._held is None or self._held[0] < stamp:
            while not self._ready and not self._ended:
                self._feed(wanted, last)
            if not self._ready or self._ready[0][0] > stamp:
                break
            self._held = self._ready.popleft()
        return self._held

    def _feed(self, wanted: Collection[int], last: int) -> None:
        packet = next(self._packets, None)
        if packet is None:
            self._ended = True
        else:
            self._position += 1
            if self._may_skip:
                # Frames after the last wanted one are kept, since the next call may want them.
                skip = not self._careful and packet.pts not in wanted and (packet.pts or 0) < last
                self._codec.skip_frame = "NONREF" if skip else "DEFAULT"
        try:
            frames = self._codec.decode(packet)
        except av.InvalidDataError:
            return
        for frame in frames:
            stamp = self._counted_stamp() if self._index.counted else frame.pts
            if stamp is not None:
                self._ready.append((stamp, frame))

    def _counted_stamp(self) -> int:
        # If frames were lost, the count lags, and a later picture would get an earlier time.
        number = max(self._count, self._position - 1 - self._codec.reorder_depth)
        self._count = number + 1
        return int(self._index.pts[min(number, len(self._index.pts) - 1)])

    def _seek(self, key: int) -> None:
        if key > self._index.keys[0]:
            pts, dts = int(self._index.pts[key]), int(self._index.dts[key])
            # Some formats seek by presentation time and some by decoding time.
            for aim in (pts, dts - 1):
                if self._try_seek(aim, pts):
                    self._codec.flush_buffers()
                    self._start(self._packets, key)
                    return
        self.close()
        self._open()
        self._start(islice(self._packets, key, None), key)

    def _try_seek(self, aim: int, pts: int) -> bool:
        try:
            self._container.file.seek(aim, stream=self._stream)
        except av.FFmpegError:
            return False
        packets = self._container.packets(self._stream)
        for packet in packets:
            if packet.pts == pts and packet.is_keyframe:
                self._packets = chain([packet], packets)
                return True
            if packet.dts is not None and packet.dts > pts:
                break
        return False
