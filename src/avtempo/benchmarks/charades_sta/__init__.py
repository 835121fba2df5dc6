"""Charades-STA: the one span of an indoor video that a sentence describes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from avtempo.benchmarks.base import Metric
from avtempo.benchmarks.protocols import Grounding
from avtempo.benchmarks.totals import span_definitions

TASK = "all"
THRESHOLDS = (0.3, 0.5, 0.7)
METRICS = (*(f"r1@{threshold}" for threshold in THRESHOLDS), "miou")
FILE = "charades_sta_test.txt"
OFFICIAL_SHA256 = "fab341679c20b0917173dcffffde367a71113fe63f3a645558cef2ebfbfefb55"


class CharadesSTA(Grounding):
    title = "Charades-STA"
    prompt_folder = Path(__file__).parent / "prompts"
    release_files = (FILE,)
    columns = tuple((TASK, name) for name in METRICS)
    released_rule = "The reply is read as TimeChat's scorer reads it."
    careful_rule = "A reply that gives no span scores 0."
    media_advice = "Name the folder Charades_v1_480, or its zip under `archives:`, as the preset charades-sta does."

    def metrics(self) -> Mapping[str, Sequence[Metric]]:
        return {TASK: self.both_readings(span_definitions(THRESHOLDS))}
