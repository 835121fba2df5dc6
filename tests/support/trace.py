"""Small releases in AVTrace's format."""

import json
from pathlib import Path

from support.project import write_lines

ANSWERS = {
    "Cat1": 2.5,
    "Cat2": [{"start": 1.0, "end": 2.0}, {"start": 4.0, "end": 5.5}],
    "Cat3": "no",
    "Cat4": {
        "observed_steps": [{"step": "crack the egg", "start": 0.5, "end": 2.0}],
        "target_step": {"event": "whisk the egg", "start": 5.0, "end": 5.8},
    },
    "Cat5": {"start": 1.0, "end": 3.0, "description": "a door slams"},
    "Cat6": [{"step": "open the lid", "start": 0.5, "end": 2.0}, {"step": "pour water", "start": 2.5, "end": 5.0}],
    "Cat7": {
        "anchor_start": 1.0,
        "anchor_end": 2.0,
        "relation": "after",
        "target_start": 3.0,
        "target_end": 4.0,
        "answer": "门开了",
    },
}
CUTOFF = 4.0
"""Of the Cat4 answer above."""


def record(identity, category="Cat1", video="a.mp4", duration=6.0, **more):
    about = {"id": identity, "category": category, "video_path": video, "duration": duration}
    return {**about, "question": f"Question {identity}?", "answer": ANSWERS.get(category), **more}


def as_reply(row):
    """A record's reference, as a model would give it."""
    return row["answer"]["target_step"]["event"] if row["category"] == "Cat4" else json.dumps(row["answer"])


def trace_release(folder, records, **settings):
    """Write the annotations, and return an entry for `benchmarks:`. The videos belong in `<folder>/media`."""
    folder = Path(folder)
    (folder / "media").mkdir(parents=True, exist_ok=True)
    (folder / "test.json").write_text(json.dumps(records))
    sources = [{"id": row["id"], "source_dataset": "tests", "source_video_id": row["video_path"]} for row in records]
    write_lines(folder / "provenance.jsonl", sources)
    entry = {"format": "avtrace", "annotations": str(folder / "test.json"), "media": str(folder / "media")}
    return entry | {"sha256": "any"} | settings
