"""Judging an answer or an alert."""

from typing import Any

from avtempo.benchmarks.base import Case
from avtempo.benchmarks.streamarena import ON_TIME, StreamArena
from avtempo.models.calls import Calls
from avtempo.scoring.judge import Judge


async def grade(benchmark: StreamArena, case: Case, calls: Calls) -> dict[str, Any]:
    assert case.reference is not None
    reference, judge = case.reference.answer, Judge(benchmark, benchmark.grader_model, calls)
    if case.item.kind == "ask":
        return await judge.answer(case.item, reference["answer"], case.response.text)
    return await judge.alert(case.item, reference["answer"], case.response, reference["ref_sec"], ON_TIME)
