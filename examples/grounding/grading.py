"""Read the span that a reply gives. The benchmark is blind, so this gets no reference."""

from typing import Any

from avtempo.benchmarks.base import Case
from avtempo.models.calls import Calls
from avtempo.scoring.normalizer import Normalizer
from grounding import Grounding


async def grade(benchmark: Grounding, case: Case, calls: Calls) -> dict[str, Any]:
    return await Normalizer(benchmark, benchmark.normalizer_model, calls).read(case.item, case.response.text)
