"""A row's moments, spans and alert windows on the timeline, and which rows a judge decides."""

from typing import Any

from avtempo.benchmarks.base import Benchmark
from avtempo.benchmarks.reporting import Judgement, Mark, answer_judgements
from avtempo.benchmarks.table import ON_TIME
from avtempo.benchmarks.table.truths import event_alerted_on, truths
from avtempo.core.items import Item, Response


def reference_marks(item: Item, answer: Any) -> list[Mark]:
    return [mark for truth in truths(answer) for mark in _marks(truth)]


def _marks(answer: Any) -> list[Mark]:
    if (start := answer.get("start")) is None:
        return []
    if answer["kind"] == "alert":
        window = Mark(max(0.0, start + ON_TIME.earliest), answer["end"], "on time", "window")
        return [window, Mark(start, start, answer.get("answer", "event"))]
    return [Mark(start, answer.get("end", start), answer["kind"])]


def response_marks(benchmark: Benchmark, item: Item, response: Response, result: Any) -> list[Mark]:
    if item.kind == "watch":
        return [Mark(said.start, said.end, said.text) for said in response.utterances]
    given = result and result.get("answer")
    if isinstance(given, list):
        return [Mark(start, end, "span") for start, end in given]
    return [Mark(given, given, "moment")] if isinstance(given, int | float) else []


def judgements(benchmark: Benchmark, item: Item, answer: Any, response: Response, result: Any) -> list[Judgement]:
    answer = event_alerted_on(answer, response) if answer["kind"] == "alert" else answer
    is_judged = answer["kind"] in ("open", "alert")
    return answer_judgements(item, answer.get("answer"), response, result) if is_judged else []
