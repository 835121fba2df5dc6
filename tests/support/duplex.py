"""Releases and response folders in Omni-DuplexEval's formats, and a judge that looks at what it is sent."""

import json
import re
from pathlib import Path

from avtempo.benchmarks.omni_duplexeval import OmniDuplexEval
from avtempo.demo.duplex import hum, write_split
from avtempo.media.probe import probe
from support.clips import COLOURS, read_mark


def row(identity, question="Name each colour.", *, video=None, speech=None, **columns):
    """`video` is any video file, or None for a row with no media. The question is hummed over the span `speech`."""
    seconds = columns.pop("video_duration") if "video_duration" in columns else _length(video)
    return {
        "id": str(identity),
        "question_text": question,
        "answer1": "Red. Green. Blue.",
        "video_duration": seconds,
        "video": Path(video).read_bytes() if video else None,
        "question_audio": hum(seconds, *speech) if speech else None,
        **columns,
    }


def _length(video):
    return probe(Path(video), "video", "").duration if video else 30.0


def write_release(folder, splits, shards=1):
    """`splits` maps each split's name to its rows. Returns the folder."""
    for split, rows in splits.items():
        for number in range(shards):
            path = Path(folder, "data", f"{split}-{number:05}-of-{shards:05}.parquet")
            write_split(path, rows[number::shards], row_group_size=2)
    return Path(folder)


def said(*utterances):
    """A response file's content, from (text, start) or (text, start, end)."""
    return [{"sentence": text, "start": times[0], "end": times[-1]} for text, *times in utterances]


def write_responses(folder, files):
    """`files` maps each path, less its .json, to the content. Returns the folder."""
    for name, content in files.items():
        path = Path(folder, f"{name}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    return Path(folder)


def benchmark(annotations="/nowhere", **settings):
    return OmniDuplexEval.model_validate({"format": "omni-duplexeval", "annotations": str(annotations), **settings})


def asks_for(request):
    """Which question a request puts to the judge."""
    form = request.text.rpartition("Reply with one JSON object")[2]
    kinds = {"success_score": "success", "temporal_score": "temporal", "content_score": "content", "errors": "content"}
    return next((kind for field, kind in kinds.items() if field in form), "relevance")


def graded_text(request):
    return json.loads(re.search(r"^The assistant said: (.*)$", request.text, re.MULTILINE)[1])


def seeing_judge(request):
    """Judges talk of colours by the marks in the frames of a clock video. It reads no time and no reference."""
    named = {colour for colour in COLOURS if colour in graded_text(request).lower()}
    seen = set(filter(None, map(read_mark, request.images)))
    verdict = {"reasoning": f"It names {sorted(named)}; I see {sorted(seen)}.", "is_relevant": int(bool(named))}
    match asks_for(request):
        case "success":
            return verdict | {"success_score": int(bool(named))}
        case "temporal":
            return verdict | {"temporal_score": 3 if named and named <= seen else 0}
        case "content":
            errors = [{"kind": "hallucination", "what": colour} for colour in sorted(named - seen)]
            errors += [{"kind": "key_omission", "what": colour} for colour in sorted(seen - named)]
            return verdict | {"errors": errors, "content_score": max(0, 3 - len(errors))}
    return verdict
