"""Finding events in raw sound and pictures."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avtempo.media.grid import SOUND_RATE
from avtempo.media.view import Frame, Sound
from avtempo.systems.forms import Span

_HOP_SECONDS = 0.02
# Below these, a rise is noise: of full scale, for loudness and for pixel values.
_LEAST_LOUDNESS = 0.02
_LEAST_CHANGE = 0.02
_SHORTEST_GAP = 0.1


def _raised(levels: NDArray[Any], edges: Sequence[float], least: float) -> list[Span]:
    """Where levels stand out from their floor. Level i holds from edge i to edge i + 1."""
    floor = float(np.percentile(levels, 10))
    is_raised = levels > floor + max(least, 0.3 * (float(levels.max()) - floor))
    spans: list[Span] = []
    for first, stop in np.flatnonzero(np.diff(is_raised, prepend=False, append=False)).reshape(-1, 2):
        start = spans.pop()[0] if spans and edges[first] - spans[-1][1] < _SHORTEST_GAP else edges[first]
        spans.append((start, edges[stop]))
    return spans


def loud_spans(sound: Sound | None) -> list[Span]:
    hop = round(_HOP_SECONDS * SOUND_RATE)
    if sound is None or (count := len(samples := sound.samples()) // hop) == 0:
        return []
    loudness = (samples[: count * hop].reshape(count, hop).astype(np.float32) / 32768).std(axis=1)
    return _raised(loudness, [sound.start + index * _HOP_SECONDS for index in range(count + 1)], _LEAST_LOUDNESS)


def changed_spans(frames: Sequence[Frame], end: float) -> list[Span]:
    if not frames:
        return []
    pictures = np.stack([frame.pixels() for frame in frames])
    usual = np.median(pictures, axis=0).astype(np.float32)
    change = np.array([np.abs(picture - usual).mean() / 255 for picture in pictures])
    return _raised(change, [*(frame.time for frame in frames), end], _LEAST_CHANGE)


def begin_together(heard: Sequence[Span], seen: Sequence[Span], tolerance: float) -> bool:
    """Whether most sounds begin within the tolerance of some change in the picture."""
    if not heard or not seen:
        return False
    return float(np.median([min(abs(sound - sight) for sight, _ in seen) for sound, _ in heard])) <= tolerance


def largest_change(frames: Sequence[Frame]) -> float:
    """The largest mean difference between neighbouring frames, from 0 to 1."""
    pictures = [frame.pixels().astype(np.float32) for frame in frames]
    return max((float(np.abs(later - earlier).mean()) / 255 for earlier, later in pairwise(pictures)), default=0.0)
