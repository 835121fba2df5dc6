"""The one letter, count or verdict that a reply gives."""

from typing import Any

from avtempo.benchmarks.base import Case
from avtempo.benchmarks.ovo_bench import OVOBench
from avtempo.models.calls import Calls
from avtempo.scoring.normalizer import Normalizer


async def grade(benchmark: OVOBench, case: Case, calls: Calls) -> dict[str, Any]:
    return await Normalizer(benchmark, benchmark.normalizer_model, calls).read(case.item, case.response.text)
