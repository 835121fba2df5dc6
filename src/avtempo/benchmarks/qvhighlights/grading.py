"""Turning a reply into a line of an official submission. This cannot reach the reference."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError, model_validator

from avtempo.benchmarks.base import Case
from avtempo.benchmarks.qvhighlights import CLIP_SECONDS, QVHighlights
from avtempo.core.records import parse_json
from avtempo.core.replies import unfenced
from avtempo.models.calls import Calls
from avtempo.scoring.normalizer import Normalizer
from avtempo.scoring.overlap import Span
from avtempo.scoring.readers import read_moment, read_spans
from avtempo.scoring.times import Unsure

_MOST_CLIPS = 1800
_LABEL = re.compile(r"[*_]{0,2}\b(?:moments?|(highlights?))[*_ ]{0,3}[:：][*_]{0,2}", re.IGNORECASE)
_RANGE = re.compile(r"(\d{1,6}(?:\.\d+)?) ?s? ?[-–] ?(\d{1,6}(?:\.\d+)?) ?(?:seconds|s)?")
_RANGES = re.compile(rf"\s*+(?:{_RANGE.pattern}(?:[,;\s]++|\.?\s*\Z))++")
_WINDOWS = TypeAdapter(list[tuple[FiniteFloat, FiniteFloat, FiniteFloat]])


class Prediction(BaseModel):
    """A line of a submission, without its id. It is imported as this JSON, and its numbers count as they are."""

    pred_relevant_windows: list[tuple[FiniteFloat, FiniteFloat, FiniteFloat]] | None = None
    pred_saliency_scores: list[FiniteFloat] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _predicts_something(self) -> Self:
        if self.pred_relevant_windows is None and self.pred_saliency_scores is None:
            raise ValueError("it needs pred_relevant_windows or pred_saliency_scores")
        return self


def _spans(text: str) -> list[tuple[float, float]]:
    """A bare list may have spans that overlap, since it is a ranking. In prose those would be rival answers."""
    listed = [(float(start), float(end)) for start, end in _RANGE.findall(text)] if _RANGES.fullmatch(text) else []
    return listed if listed and all(start <= end for start, end in listed) else read_spans(text)


def _moments(text: str) -> Sequence[Span]:
    """A third number, if the reply gives one, is a confidence."""
    with suppress(ValidationError):
        if given := _WINDOWS.validate_json(unfenced(text)):
            return [list(window) for window in given]
    return _spans(text)


def _windows(moments: Sequence[Span]) -> list[list[float]]:
    """Each with its confidence: the reply's own, or else one that falls with its rank."""
    return [[*moment, 1 / rank][:3] for rank, moment in enumerate(moments, 1)]


def _highlights(text: str) -> list[tuple[float, float]]:
    try:
        return _spans(text)
    except Unsure:
        return [(moment := read_moment(text), moment)]


def _saliency(highlights: Sequence[Span]) -> list[float]:
    """A clip is rated by the rank of the first highlight that touches it, and 0 if none does."""
    ratings: dict[int, float] = {}
    for rank, (start, end) in enumerate(highlights, 1):
        first = max(0, math.floor(start / CLIP_SECONDS))
        for clip in range(first, min(_MOST_CLIPS, max(first + 1, math.ceil(end / CLIP_SECONDS)))):
            ratings.setdefault(clip, 1 / rank)
    # A careful scorer gives the clips after the list its lowest rating, so it ends with a 0.
    return [ratings.get(clip, 0.0) for clip in range(max(ratings) + 2)] if ratings else []


def _parts(reply: str) -> tuple[str, str]:
    """What a reply says under the label of the moments, and under that of the highlights. The last label counts."""
    with suppress(ValueError):
        if isinstance(fields := parse_json(unfenced(reply)), dict) and "highlights" in fields:
            highlights = fields.pop("highlights")
            return json.dumps(fields), json.dumps(highlights)
    opening, *labelled = _LABEL.split(reply)
    parts = {bool(label): text for label, text in zip(labelled[::2], labelled[1::2], strict=True)}
    return parts.get(False, opening), parts.get(True, "")


def _submitted(reply: str) -> dict[str, Any] | None:
    with suppress(ValidationError):
        given = Prediction.model_validate_json(reply)
        return {"windows": given.pred_relevant_windows, "saliency": given.pred_saliency_scores}
    return None


def _asked_parts(benchmark: QVHighlights, reply: str) -> dict[str, tuple[str, Callable[[str], Sequence[Span]]]]:
    """The text of each, and the rules for it."""
    if not benchmark.highlights:
        return {"moments": (reply, _moments)}
    moments, highlights = _parts(reply)
    return {"moments": (moments, _moments), "highlights": (highlights, _highlights)}


def _line(spans: Mapping[str, Sequence[Span]]) -> dict[str, Any]:
    """`saliency` is None where it was not asked for. Either is empty where the reply gives none."""
    saliency = _saliency(spans["highlights"]) if "highlights" in spans else None
    return {"windows": _windows(spans["moments"]), "saliency": saliency}


def reading(benchmark: QVHighlights, reply: str) -> dict[str, Any]:
    """By the rules alone: what the official scorer is given."""
    if submitted := _submitted(reply):
        return submitted
    spans: dict[str, Sequence[Span]] = {}
    for part, (text, rules) in _asked_parts(benchmark, reply).items():
        spans[part] = []
        with suppress(Unsure):
            spans[part] = rules(text)
    return _line(spans)


async def grade(benchmark: QVHighlights, case: Case, calls: Calls) -> dict[str, Any]:
    if submitted := _submitted(case.response.text):
        return submitted
    normalizer, spans, notes = Normalizer(benchmark, benchmark.normalizer_model, calls), {}, dict[str, Any]()
    for part, (text, rules) in _asked_parts(benchmark, case.response.text).items():
        found = await normalizer.read(case.item, text, rules)
        spans[part] = found.pop("answer") or []
        notes |= found | ({} if spans[part] else {"answer": None, "why": f"it gives no {part}: {found['why']}"})
    return notes | _line(spans)
