"""Read the span that a reply gives. The benchmark is blind, so this gets no reference."""

from typing import Any

from avtempo.benchmarks.avtrace.rules import normalize
from avtempo.benchmarks.base import Case
from avtempo.models.calls import Calls
from grounding import Grounding


async def grade(benchmark: Grounding, case: Case, calls: Calls) -> dict[str, Any]:
    # AVTrace's Cat2 asks for spans too, and its rules read them in JSON or in prose. Of several, the first counts.
    spans, why = normalize("Cat2", case.response.text)
    return {"answer": [spans[0]["start"], spans[0]["end"]] if spans else None, "why": why}
