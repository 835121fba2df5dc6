"""From decoded frames to upright pictures and JPEGs."""

import io
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, cast

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from avtempo.media.colours import has_odd_matrix, to_rgb
from avtempo.media.grid import Edit, Shape

QUANTISER = 3
EDIT_QUALITY = 90


def quarter_turns(frame: av.VideoFrame) -> int:
    """How often the frame must be turned anticlockwise to be upright."""
    return round(frame.rotation / 90) % 4


def is_mirrored(frame: av.VideoFrame) -> bool:
    """Whether its top and bottom must change places before it is turned."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return False
    a, b, _, c, d = np.frombuffer(cast(bytes, matrix), np.int32)[:5].tolist()
    return bool(a * d < b * c)


def _array(plane: VideoPlane, dtype: str = "u1") -> NDArray[Any]:
    rows = np.frombuffer(cast(bytes, plane), dtype).reshape(plane.height, -1)
    return rows[:, : plane.width]


def _range(frame: av.VideoFrame) -> ColorRange:
    return ColorRange.JPEG if frame.color_range == ColorRange.JPEG else ColorRange.MPEG


class Scaler:
    """Makes frames upright 8-bit 4:2:0 of one shape, in BT.601 colours as JPEG has them."""

    def __init__(self, shape: Shape, colour_range: ColorRange) -> None:
        self._shape, self._range = shape, colour_range
        self._reformatter, self._unpacker = VideoReformatter(), VideoReformatter()
        self._row_step = 0

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        # Read once, as a frame whose side data has been read stays in memory until the next garbage collection.
        self._row_step = self._row_step or (-1 if is_mirrored(frame) else 1)
        turns = quarter_turns(frame)
        width, height = self._shape[::-1] if turns % 2 else self._shape
        if has_odd_matrix(frame):
            frame = self._as_rgb(frame, width, height)
        scaled = self._reformatter.reformat(
            frame,
            width,
            height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU601,
            src_color_range=_range(frame),
            dst_color_range=self._range,
            interpolation="BILINEAR",
            threads=1,
        )
        # A new frame also leaves behind the source's side data, such as its turn and its captions.
        upright = av.VideoFrame(*self._shape, "yuv420p")
        for source, target in zip(scaled.planes, upright.planes, strict=True):
            _array(target)[:] = np.rot90(_array(source)[:: self._row_step], turns)
        upright.color_range = self._range
        return upright

    def _as_rgb(self, frame: av.VideoFrame, width: int, height: int) -> av.VideoFrame:
        # Told that both sides have one matrix, the scaler resizes the planes and leaves their meaning alone.
        planes = self._unpacker.reformat(
            frame,
            width,
            height,
            "yuv444p16le",
            src_colorspace=Colorspace.ITU601,
            dst_colorspace=Colorspace.ITU601,
            src_color_range=_range(frame),
            dst_color_range=ColorRange.JPEG,
            threads=1,
        ).planes
        stored = np.stack([_array(plane, "<u2") for plane in planes], axis=-1) / 65535 - [0, 0.5, 0.5]
        return av.VideoFrame.from_ndarray(to_rgb(stored, frame), "rgb24")


class JpegEncoder:
    """The same frame gives the same bytes, whatever came before it."""

    def __init__(self, shape: Shape) -> None:
        self._scale = Scaler(shape, ColorRange.JPEG)
        self._codec = av.CodecContext.create("mjpeg", "w")
        self._codec.width, self._codec.height = shape
        self._codec.pix_fmt = "yuv420p"
        self._codec.color_range = ColorRange.JPEG
        self._codec.time_base = Fraction(1, 25)
        self._codec.sample_aspect_ratio = Fraction(1)
        self._codec.qmin = self._codec.qmax = QUANTISER
        self._codec.thread_count = 1
        self._codec.options = {"flags": "+bitexact"}

    def __call__(self, frame: av.VideoFrame) -> bytes:
        (packet,) = self._codec.encode(self._scale(frame))
        return bytes(packet)


def pixels(jpeg: bytes) -> NDArray[np.uint8]:
    return np.array(Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB"))


def edited(jpeg: bytes, edits: Iterable[Edit]) -> bytes:
    image: Image.Image = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    for region, shape in edits:
        image = image.crop(region).resize(shape, Image.Resampling.BILINEAR)
    output = io.BytesIO()
    image.save(output, "JPEG", quality=EDIT_QUALITY)
    return output.getvalue()
