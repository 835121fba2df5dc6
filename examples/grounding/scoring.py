"""One item's values. Of several spans the first counts, and a reply that gives none scores 0."""

from typing import Any

from avtempo.core.items import Item, Reference, Response
from avtempo.scoring.overlap import tiou
from grounding import THRESHOLDS, Grounding


def score(benchmark: Grounding, item: Item, reference: Reference, response: Response, result: Any) -> dict[str, float]:
    found = round(tiou(result["answer"][0], reference.answer), 9) if result["answer"] else 0.0
    recalls = {name: 100.0 * (found >= threshold) for name, threshold in THRESHOLDS.items()}
    return {**recalls, "miou": 100.0 * found, "valid_rate": 100.0 * bool(result["answer"])}
