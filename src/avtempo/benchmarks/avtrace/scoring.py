"""One item's values, from its normalized answer."""

from typing import Any

from avtempo.benchmarks.avtrace import AVTrace
from avtempo.benchmarks.avtrace.answers import parses
from avtempo.benchmarks.avtrace.metrics import measure
from avtempo.core.items import Item, Reference, Response


def score(benchmark: AVTrace, item: Item, reference: Reference, response: Response, result: Any) -> dict[str, float]:
    return {**measure(item.task, result["answer"], reference.answer), "valid_rate": result["answer"] is not None}


def score_as_written(benchmark: AVTrace, item: Item, reference: Reference, response: Response) -> dict[str, float]:
    return {"parse_rate": parses(item.task, response.text)}
