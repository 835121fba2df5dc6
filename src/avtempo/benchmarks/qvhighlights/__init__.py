"""QVHighlights: every moment of a clip that matches a sentence, and how much of a highlight each two seconds are."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import NonNegativeFloat

from avtempo.benchmarks.base import Metric
from avtempo.benchmarks.protocols import Grounding
from avtempo.benchmarks.totals import span_definitions

TASK = "all"
METRICS = ("r1@0.5", "r1@0.7", "map@0.5", "map@0.75", "map", "highlight_map", "hit@1")
CLIP_SECONDS = 2
MOST_WINDOWS = 10
FILES = {"val": "highlight_val_release.jsonl", "test": "highlight_test_with_gt.jsonl"}
OFFICIAL_SHA256 = {
    "val": "f668a1eaea156ec5315e14718999cea043a8cf948d3cafbd8e8d655318c3cd02",
    "test": "bd50ec6bb5dd3f72571126ba5fdc7418efdd9219a9487984e483a02e2ce5d493",
}
_DEFINITIONS = span_definitions((0.5, 0.7)) | {
    "map@0.5": "The average precision of up to ten ranked spans, each a hit at a tIoU of 0.5 or more.",
    "map@0.75": "The average precision of up to ten ranked spans, each a hit at a tIoU of 0.75 or more.",
    "map": "The average precision of up to ten ranked spans, averaged over tIoU thresholds from 0.5 to 0.95.",
    "highlight_map": "The average precision of the clips' ratings, against each annotator's “very good” clips.",
    "hit@1": "100 if some annotator called the top-rated clip “very good”.",
}


class QVHighlights(Grounding):
    title = "QVHighlights"
    prompt_folder = Path(__file__).parent / "prompts"
    gives_lengths = True
    release_files = tuple(FILES.values())
    columns = tuple((TASK, name) for name in METRICS)
    released_rule = "It follows the official scorer."
    careful_rule = (
        "It follows our rules: the most confident span is first, a reversed one misses, and tied clips share."
    )
    media_advice = "Name the folder of its videos, or their archive under `archives:`, as the preset qvhighlights does."

    # The release counts lengths in whole clips of two seconds.
    length_tolerance: NonNegativeFloat = 2.5
    split: Literal["val", "test"] | None = None
    """Which annotations to take from a folder: `test` if left out. A file may be of either split."""
    highlights: bool = False
    """Whether the prompt also asks for highlights. If not, `highlight_map` and `hit@1` apply to submissions alone."""

    def metrics(self) -> Mapping[str, Sequence[Metric]]:
        return {TASK: self.both_readings({name: _DEFINITIONS[name] for name in METRICS}, optional=True)}

    def signature(self) -> dict[str, str]:
        return super().signature() | ({"highlights": "asked"} if self.highlights else {})

    def caveats(self, model_names: Sequence[str]) -> list[str]:
        if not model_names:
            return []
        return [
            "QVHighlights has no official prompt or reader of text. A model that names one moment gets a lower mAP "
            "than it would with the ten that published systems rank."
        ]
