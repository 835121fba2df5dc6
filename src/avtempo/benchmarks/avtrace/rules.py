"""The `rules` normalizer: reads a reply without a model, and says invalid when unsure."""

from typing import Any, NamedTuple

from avtempo.benchmarks.avtrace.answers import canonical
from avtempo.replies import json_values, split_thinking


class Normalized(NamedTuple):
    """A canonical answer and how it was read, or None and the reason."""

    answer: Any | None
    why: str


def normalize(category: str, reply: str) -> Normalized:
    """The canonical answer that a reply gives."""
    text = split_thinking(reply).answer
    for value in (*json_values(text), text):
        if (answer := canonical(category, value)) is not None:
            return Normalized(answer, "read as JSON")
    return Normalized(None, "no answer found")
