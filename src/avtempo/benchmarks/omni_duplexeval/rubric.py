"""The arithmetic of the two protocols, on the judge's scale of 0 to 3."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

BEST = 3
FLOOR = 0.01
DEDUCTIONS = {
    "hallucination": 1.5,
    "critical_error": 1.0,
    "partly_right": 0.75,
    "key_omission": 0.75,
    "vague": 0.5,
    "irrelevant": 0.5,
    "minor_error": 0.25,
    "minor_omission": 0.25,
    "repetition": 0.1,
}


def content_after(errors: Iterable[str], *, relevant: bool) -> float:
    """The paper's `content`. The judge names the errors, and is not trusted with the sum."""
    return max(FLOOR, round(BEST - sum(DEDUCTIONS[kind] for kind in errors), 2)) if relevant else 0.0


def temporal(sentences: Sequence[Mapping[str, Any]], protocol: str) -> float:
    scores = [sentence["score"] for sentence in sentences if sentence["relevant"]]
    if not scores:
        return 0.0
    irrelevant_share = 1 - len(scores) / len(sentences) if protocol == "paper" else 0.0
    return float(sum(scores) / len(scores) * (1 - irrelevant_share))
