"""The bytes of a packet that stay the same in every container, for stream hashes."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import av
from av.stream import Stream

Reader = Callable[["av.Packet[Any]"], Iterable[bytes | memoryview]]

# For each codec: where its header gives the size of a length prefix, and which first bytes mark picture data.
_UNITS: dict[str, tuple[int, Callable[[int], bool]]] = {
    "h264": (4, lambda first: 1 <= first & 0x1F <= 5),
    "hevc": (21, lambda first: first >> 1 & 0x3F < 32),
}


def payload_reader(stream: Stream) -> Reader:
    codec, header = stream.codec_context.name, stream.codec_context.extradata or b""
    if codec == "aac":
        return lambda packet: [_without_adts(memoryview(packet))]
    if codec not in _UNITS:
        return lambda packet: [memoryview(packet)]
    place, is_picture = _UNITS[codec]
    prefix = (header[place] & 3) + 1 if len(header) > place and header[0] == 1 else 0

    def slices(packet: "av.Packet[Any]") -> Iterator[bytes | memoryview]:
        units = _prefixed(memoryview(packet), prefix) if prefix else _delimited(bytes(packet))
        return (unit for unit in units if len(unit) and is_picture(unit[0]))

    return slices


def _prefixed(data: memoryview, prefix: int) -> Iterator[bytes | memoryview]:
    at = 0
    while at + prefix < len(data):
        end = at + prefix + int.from_bytes(data[at : at + prefix])
        unit = data[at + prefix : end]
        yield bytes(unit).rstrip(b"\0") if len(unit) and unit[-1] == 0 else unit
        at = end


def _delimited(data: bytes) -> Iterator[bytes | memoryview]:
    return (unit.rstrip(b"\0") for unit in data.split(b"\0\0\1"))


def _without_adts(data: memoryview) -> memoryview:
    if len(data) > 7 and data[0] == 0xFF and data[1] & 0xF6 == 0xF0:
        return data[7 if data[1] & 1 else 9 :]
    return data
