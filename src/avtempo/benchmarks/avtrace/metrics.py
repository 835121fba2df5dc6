"""The metrics of one record: a canonical answer against its reference. docs/formats/avtrace.md defines them."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from avtempo.benchmarks.avtrace import METRICS
from avtempo.scoring.overlap import tiou as span_tiou
from avtempo.scoring.text import bag_f1, exact_match, rouge_l, token_f1, tokens

# Thresholds are inclusive, and in floats 1.1 - 0.6 is above 0.5.
_SLACK = 1e-9
STEP_THRESHOLD = 0.5

Record = Mapping[str, Any]


def measure(category: str, answer: Any | None, reference: Any) -> dict[str, float]:
    """Every metric of the category. An invalid answer (None) gets 0 for each, and no `mae`."""
    names = [metric.name for metric in METRICS[category]]
    if answer is None:
        return {name: 0.0 for name in names if name != "mae"}
    return dict(zip(names, map(float, _MEASURES[category](answer, reference)), strict=True))


def tiou(a: Record, b: Record, prefix: str = "") -> float:
    return span_tiou(*((span[prefix + "start"], span[prefix + "end"]) for span in (a, b)))


def _onset(answer: float, reference: float) -> tuple[float, ...]:
    error = abs(answer - reference)
    return error <= 0.5 + _SLACK, error <= 1 + _SLACK, error


def _spans(answer: Sequence[Record], reference: Record | Sequence[Record]) -> tuple[float, ...]:
    spans = [reference] if isinstance(reference, Mapping) else reference
    overlaps = [[tiou(given, span) for span in spans] for given in answer]
    matched = (
        _best_matching([[reaches(overlap, threshold) for overlap in row] for row in overlaps])
        for threshold in (0.3, 0.5, 0.7)
    )
    return *(2 * count / (len(answer) + len(spans)) for count in matched), _best_matching(overlaps) / len(spans)


def _sync(answer: str, reference: str) -> tuple[float, ...]:
    return answer == reference.strip().lower(), answer == "yes"


def _next_step(answer: str, reference: Record) -> tuple[float, ...]:
    event = reference["target_step"]["event"]
    return token_f1(answer, event), rouge_l(answer, event), exact_match(answer, event)


def _localization(answer: Record, reference: Record) -> tuple[float, ...]:
    texts = answer["description"], reference["description"]
    overlap, f1 = tiou(answer, reference), token_f1(*texts)
    return overlap, f1, rouge_l(*texts), math.sqrt(overlap * f1)


def _chain(answer: Sequence[Record], reference: Sequence[Record]) -> tuple[float, ...]:
    given, wanted = ([(step, Counter(tokens(step["step"]))) for step in steps] for steps in (answer, reference))
    hits = [
        [
            reaches(tiou(a, b), STEP_THRESHOLD) and reaches(bag_f1(a_words, b_words), STEP_THRESHOLD)
            for b, b_words in wanted
        ]
        for a, a_words in given
    ]
    ordered, total = _longest_ordered(hits), len(answer) + len(reference)
    return 2 * ordered / total, 2 * _best_matching(hits) / total, ordered == len(answer) == len(reference)


def _conditioned(answer: Record, reference: Record) -> tuple[float, ...]:
    texts = answer["answer"], reference["answer"]
    anchor, target, f1 = tiou(answer, reference, "anchor_"), tiou(answer, reference, "target_"), token_f1(*texts)
    return anchor, target, f1, rouge_l(*texts), math.sqrt(anchor * target) * f1


def reaches(value: float, threshold: float) -> bool:
    return value >= threshold - _SLACK


def _best_matching(weights: Sequence[Sequence[float]]) -> float:
    """The largest total weight of a one-to-one matching of rows with columns."""
    if len(weights) == 1 or len(weights[0]) <= 1:
        return max((weight for row in weights for weight in row), default=0.0)
    from scipy.optimize import linear_sum_assignment  # slow to import, and most records have one span

    rows, columns = linear_sum_assignment(weights, maximize=True)
    return math.fsum(weights[row][column] for row, column in zip(rows, columns, strict=True))


def _longest_ordered(hits: Sequence[Sequence[bool]]) -> int:
    """The longest common subsequence, where a row equals a column if they are a hit."""
    above = [0] * (len(hits[0]) + 1)
    for row in hits:
        here = [0]
        for column, hit in enumerate(row):
            here.append(max(above[column] + hit, above[column + 1], here[column]))
        above = here
    return above[-1]


_MEASURES: dict[str, Callable[[Any, Any], tuple[float, ...]]] = {
    "Cat1": _onset,
    "Cat2": _spans,
    "Cat3": _sync,
    "Cat4": _next_step,
    "Cat5": _localization,
    "Cat6": _chain,
    "Cat7": _conditioned,
}
