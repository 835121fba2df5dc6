"""Generated clips and questions that show whether a model really sees, hears and tells the time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from avtempo.core.files import digest, sha256
from avtempo.media.probe import probe
from avtempo.media.source import Source
from avtempo.media.synth import write_video
from avtempo.media.view import View
from avtempo.models.calls import Reply
from avtempo.scoring.readers import MOMENT, try_reading
from avtempo.systems.frame_labels import DEFAULT_LABEL
from avtempo.systems.inputs import Input

SECONDS, SIDE = 4, 224
COLOURS = {"red": (220, 0, 0), "green": (0, 180, 0), "blue": (0, 0, 230)}
# The pitch of a beep, or silence. The picture is the same in all, so only the sound tells them apart.
BEEPS = (880, 0, 0, 440)
SIGHT = "What colour fills the picture: red, green or blue? Answer with that one word."
HEARING = "Listen to the sound. Is there beeping, or is it silent? Answer with one word: beeping or silent."
GREETING = "Answer with one word: hello."
TIMING = "The picture is black, and flashes white once. When does the flash begin? Answer in seconds, as a number."
# A clip of this many frames has its flash after a third of them, and another after five sixths.
CLOCK_FRAMES, FLASHES = 12, (1 / 3, 5 / 6)


class Use(NamedTuple):
    """One way in which the run calls a model."""

    kind: Literal["chat", "grader", "speech", "embeddings"]
    input: Input = Input(video="none", audio=False)
    params: Mapping[str, Any] = {}
    system_prompt: str | None = None
    optional: Sequence[str] = ()

    @property
    def form(self) -> str:
        if self.kind != "chat":
            return f"as a {self.kind}" if self.kind == "grader" else f"for {self.kind}"
        picture = {"frames": "frames", "file": "a video file", "none": ""}[self.input.video]
        form = f"given {' with '.join(filter(None, [picture, 'sound' * self.input.audio])) or 'text'}"
        if self.input.video == "frames" and (label := self.input.frame_label) != DEFAULT_LABEL:
            form += f", labelled {label!r}" if label else ", unlabelled"
        return form + (f", after the system prompt {digest(self.system_prompt)[:6]}" if self.system_prompt else "")


@dataclass
class ProbeResult:
    lines: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    context_tokens: int | None = None
    calls: int = 0
    cost: float = 0.0


def plain_clip(folder: Path, colour: str, pitch: int) -> View:
    path = folder / f"{colour}-{pitch}.mp4"
    if not path.exists():
        picture = np.full((SIDE, SIDE, 3), COLOURS[colour], np.uint8)
        write_video(
            path,
            seconds=SECONDS,
            fps=4,
            size=(SIDE, SIDE),
            paint=lambda time: picture,
            sound=lambda times: 0.6 * np.sin(2 * np.pi * pitch * times) * (times % 1 < 0.6),
        )
    return Source(probe(path, path.name, sha256(path)), folder).view()


def _flash(folder: Path, period: float, frames: int, first: int) -> View:
    """Two of its frames are white, from number `first` on."""
    path = folder / f"flash-{period}-{frames}-{first}.mp4"
    if not path.exists():
        write_video(
            path,
            seconds=frames * period,
            fps=1 / period,
            size=(SIDE, SIDE),
            paint=lambda time: np.full((SIDE, SIDE, 3), 255 * (0 <= round(time / period) - first < 2), np.uint8),
            sound=np.zeros_like,
        )
    return Source(probe(path, path.name, sha256(path)), folder).view()


def _colour(text: str) -> str | None:
    named = set(re.findall(rf"\b({'|'.join(COLOURS)})\b", text.lower()))
    return named.pop() if len(named) == 1 else None


def _beeps(text: str) -> bool | None:
    if re.search(r"\bsilen|\b(no|not|nothing|cannot)\b|n't", text, re.IGNORECASE):
        return False
    return True if re.search(r"beep|\byes\b|\btone", text, re.IGNORECASE) else None


class Senses:
    """Asks about generated clips, by whatever way a subclass has of showing them."""

    carrier = "server"
    """What lies between avtempo and the model."""

    def __init__(self, name: str, folder: Path, found: ProbeResult) -> None:
        self._name, self._folder, self._found = name, folder, found

    async def _show(self, use: Use, question: str, view: View) -> Reply:
        raise NotImplementedError

    async def _ask(self, use: Use, question: str, colour: str = "blue", pitch: int = 0) -> Reply:
        return await self._show(use, question, plain_clip(self._folder, colour, pitch))

    def _sense(self, use: Use, verb: str, replies: list[Reply], right: list[bool], truth: str) -> str:
        if all(right):
            return f"{verb}s"
        said = ", ".join(repr(reply.text[:40]) for reply in replies)
        if any(reply.call.finish == "length" and not reply.text for reply in replies):
            advice = "It ran out of tokens before it answered: raise max_tokens, or turn its thinking off."
        elif verb == "hear":
            advice = f"Its {self.carrier} may be dropping the sound. If the model is deaf, set `audio: false`."
        else:
            advice = f"Its {self.carrier} may be dropping the pictures. Check that it runs a model that sees."
        self._found.problems.append(
            f"The model {self._name!r} does not seem to {verb} when it is {use.form}. For {truth} it said {said}. "
            + advice
        )
        return f"does not seem to {verb}"

    async def _clock(self, use: Use) -> list[str]:
        """A model may be bad at timing. But answers that are all off by one factor point to its server."""
        frames, fps = min(CLOCK_FRAMES, use.input.max_frames or CLOCK_FRAMES), min(use.input.fps, 2)
        if frames < CLOCK_FRAMES / 2:
            return []
        whole = use.input.model_copy(update={"fps": fps, "first_seconds": None, "shuffle_frames": False})
        firsts = [2 * int(frames * share / 2 + 0.01) for share in FLASHES]  # Qwen times its frames in pairs
        views = [_flash(self._folder, 1 / fps, frames, first) for first in firsts]
        replies = [await self._show(use._replace(input=whole), TIMING, view) for view in views]
        truths, said = [first / fps for first in firsts], [try_reading(MOMENT, reply.text).answer for reply in replies]
        pairs = [(time, truth) for time, truth in zip(said, truths, strict=True) if time is not None]
        if sum(abs(time - truth) <= 1 / fps for time, truth in pairs) == len(truths):
            return ["tells the time"]
        finding = (
            f"When it is {use.form}, the model {self._name!r} answered "
            f"{' and '.join(repr(reply.text[:40]) for reply in replies)} "
            f"for flashes at {truths[0]:g} s and {truths[1]:g} s."
        )
        factors = [time / truth for time, truth in pairs]
        if len(factors) == len(truths) and 0 < max(factors) < 1.25 * min(factors):
            self._found.problems.append(
                f"{finding} Its clock seems to run at {factors[-1]:.2g} times the true rate, which would spoil every "
                f"time that it gives. Check the frame rate that its {self.carrier} assumes, or try another `video:`."
            )
            return ["has a skewed clock"]
        self._found.notes.append(f"{finding} So nothing shows whether its {self.carrier} keeps the frames' times.")
        return []

    async def try_out(self, use: Use) -> str:
        senses = []
        if not use.input.needs_media:
            await self._ask(use, GREETING)
        if use.input.video != "none":
            replies = [await self._ask(use, SIGHT, colour) for colour in COLOURS]
            right = [_colour(reply.text) == colour for reply, colour in zip(replies, COLOURS, strict=True)]
            senses.append(self._sense(use, "see", replies, right, "a red, a green and a blue clip"))
        if use.input.audio:
            replies = [await self._ask(use, HEARING, pitch=pitch) for pitch in BEEPS]
            right = [_beeps(reply.text) == bool(pitch) for reply, pitch in zip(replies, BEEPS, strict=True)]
            senses.append(self._sense(use, "hear", replies, right, "beeps, silence, silence and beeps"))
        if senses[:1] == ["sees"]:
            senses += await self._clock(use)
        return " and ".join(senses) or "answers"
