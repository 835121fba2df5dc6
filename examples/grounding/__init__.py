"""An example benchmark: given a sentence, find the stretch of a video that it describes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from avtempo.benchmarks.base import Metric
from avtempo.benchmarks.graders import Normalized

TASK = "grounding"
THRESHOLDS = {"r@0.3": 0.3, "r@0.5": 0.5, "r@0.7": 0.7}


class Grounding(Normalized):
    title = "Temporal grounding"
    kinds = frozenset({"ask"})
    scale = 100
    blind = True
    prompt_folder = Path(__file__).parent / "prompts"
    release_files = ("queries.jsonl",)
    columns = ((TASK, "r@0.5"), (TASK, "r@0.7"), (TASK, "miou"))

    def metrics(self) -> Mapping[str, Sequence[Metric]]:
        return {TASK: [Metric(name) for name in (*THRESHOLDS, "miou", "valid_rate")]}
