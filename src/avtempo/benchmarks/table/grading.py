"""Rules read choices, moments and spans, and are not shown the right answer. The judge grades words."""

from string import ascii_uppercase
from typing import Any

from avtempo.benchmarks.base import Case
from avtempo.benchmarks.table import ON_TIME, Table
from avtempo.benchmarks.table.truths import event_alerted_on
from avtempo.models.calls import Calls
from avtempo.scoring.choices import read_choice
from avtempo.scoring.judge import Judge
from avtempo.scoring.readers import no_reading, read_moment, read_spans
from avtempo.scoring.times import Unsure


def _read(kind: str, reply: str, options: list[str]) -> dict[str, Any]:
    try:
        if kind == "choice":
            return {"answer": ascii_uppercase[read_choice(reply, options)]}
        return {"answer": read_moment(reply) if kind == "moment" else [list(span) for span in read_spans(reply)]}
    except Unsure as reason:
        reading = no_reading(reason)
        return {"answer": None, "why": reading.why, "unsure": reading.unsure}


async def grade(benchmark: Table, case: Case, calls: Calls) -> dict[str, Any]:
    assert case.reference is not None
    row, judge = case.reference.answer, Judge(benchmark, benchmark.grader_model, calls)
    if row["kind"] == "open":
        return await judge.answer(case.item, row["answer"], case.response.text)
    if row["kind"] == "alert":
        row = event_alerted_on(row, case.response)
        window = ON_TIME._replace(latest=round(row["end"] - row["start"], 6))
        return await judge.alert(case.item, row.get("answer"), case.response, row["start"], window)
    return _read(row["kind"], case.response.text, row.get("options", []))
