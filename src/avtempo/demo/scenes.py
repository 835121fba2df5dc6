"""Clips of coloured shapes and beeps."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from avtempo.media.synth import write_video

SIZE = (320, 180)
COLOURS = {"red": (230, 40, 40), "green": (40, 200, 70), "blue": (50, 100, 255), "yellow": (245, 220, 40)}
SHAPES = ("circle", "square", "triangle")


class Shape(NamedTuple):
    colour: str
    form: str
    start: float
    end: float

    @property
    def name(self) -> str:
        return f"{self.colour} {self.form}"


@cache
def picture(colour: str | None = None, form: str | None = None) -> NDArray[Any]:
    image = Image.new("RGB", SIZE, (24, 24, 28))
    draw, box = ImageDraw.Draw(image), (85, 15, 235, 165)
    if colour and form == "circle":
        draw.ellipse(box, COLOURS[colour])
    elif colour and form == "square":
        draw.rectangle(box, COLOURS[colour])
    elif colour:
        draw.polygon([(60, 165), (160, 15), (260, 165)], COLOURS[colour])
    return np.asarray(image)


def write_scene(
    path: Path, seconds: float, shapes: Sequence[Shape], beeps: Sequence[tuple[float, float]] = (), fps: float = 10
) -> None:
    def paint(time: float) -> NDArray[Any]:
        showing = (shape for shape in shapes if shape.start - 1e-6 <= time < shape.end - 1e-6)
        return next((picture(shape.colour, shape.form) for shape in showing), picture())

    def sound(times: NDArray[np.float64]) -> NDArray[Any]:
        beeping = sum(((start <= times) & (times < end) for start, end in beeps), np.zeros(len(times)))
        return 0.01 * np.sin(2 * np.pi * 120 * times) + 0.5 * beeping * np.sin(2 * np.pi * 880 * times)

    write_video(path, seconds=seconds, fps=fps, size=SIZE, paint=paint, sound=sound)
