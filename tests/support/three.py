"""A small project on all three benchmarks, and a server whose replies follow from each request alone."""

import hashlib
import json
import re
from dataclasses import replace

from support.arena import arena_release, question
from support.clips import clock_video, read_mark
from support.duplex import asks_for, row, write_release
from support.server import Completion
from support.trace import record, trace_release

COLOURS = ("red", "green", "blue", "cyan")


def write_data(folder, videos):
    """Each video shows its own colour from 3 s to 5 s."""
    records, questions, splits = [], [], {"RTD_OCR": [], "PR_event_reminder": []}
    for colour in COLOURS[:videos]:
        clip = clock_video(folder / f"media/{colour}.mp4", 6, fps=2, sound=False, marks=[(colour, 3, 5)])
        records += [record(f"{colour}-{kind}", kind, clip.name) for kind in ("Cat1", "Cat3", "Cat4")]
        questions += [
            question("Pro", 1, f"Tell me when it is {colour}.", colour, colour, ref_sec=3),
            question("RTP", 4, f"What colour is there, in {colour}?", colour, colour),
            question("HR", 6, f"What colour was there, in {colour}?", colour, colour),
        ]
        splits["RTD_OCR"].append(row(colour, f"Name each colour, such as {colour}.", video=clip))
        splits["PR_event_reminder"].append(row(colour, f"Remind me at {colour}.", video=clip, reminder1="3.0"))
    trace_release(folder / "trace", records)
    arena_release(folder / "arena", questions, 6)
    write_release(folder / "duplex", splits)


def settings(server, shards=1, **model):
    """The config for data in the folder `data`."""
    entries = {
        "trace": {"format": "avtrace", "sha256": "any", "media": "data/media", "normalizer": "grader"},
        "arena": {"format": "streamarena", "media": "data/media", "judge": "grader"},
        "duplex": {"format": "omni-duplexeval", "judge": "grader"},
    }
    return {
        "models": {name: server.model(f"hosted_vllm/{name}", **model) for name in ("omni", "grader")},
        "systems": {"live": {"strategy": "recent_window", "model": "omni"}},
        "benchmarks": {name: {"annotations": f"data/{name}", "shards": shards, **entries[name]} for name in entries},
    }


def fingerprint(request):
    """Of the first message, since a grader that is asked again gets more of them."""
    return hashlib.sha256(json.dumps(request.body["messages"][0]).encode()).hexdigest()[:16]


def _answer(request, chance):
    if "SILENT" in request.text:
        colour = read_mark(request.images[-1])
        return f"It is {colour}." if colour and f"] It is {colour}" not in request.text else "SILENT"
    if kind := re.search(r"Question \w+-(Cat\d)", request.text):
        options = {"Cat1": ["2.5", "3.25", "5"], "Cat3": ["yes", "no"], "Cat4": ["whisk the egg", "fry the egg"]}
        return options[kind[1]][chance % len(options[kind[1]])]
    return COLOURS[chance % len(COLOURS)]


def _verdict(request, chance):
    if reply := re.search(r"<reply>\n(.*)\n</reply>", request.text):
        text = json.loads(reply[1])
        return {"valid": True, "answer": float(text) if text[0].isdigit() else text}
    if '"correct"' in request.text:
        return {"reason": "It is a stand-in's verdict.", "correct": chance % 3 > 0}
    verdict = {"success_score": int(chance % 3 > 0)} if asks_for(request) == "success" else {}
    errors = [{"kind": "hallucination", "what": "a thing"}] * (chance % 3)
    return verdict or {"is_relevant": 1, "temporal_score": 1 + chance % 3, "errors": errors}


def calm(request):
    """Its reasoning names the request, so that a test can find the reply in the journal."""
    request = replace(request, raw=json.dumps(request.body | {"messages": request.body["messages"][:1]}).encode())
    chance = int(fingerprint(request), 16)
    text = json.dumps(_verdict(request, chance)) if request.model == "grader" else _answer(request, chance)
    return Completion(text, extra={"reasoning_content": fingerprint(request)})


def numbers(project):
    """Every score, total and interval, less the latencies, which are measured."""
    tables = [*(f"{name}/live/scores.parquet" for name in project.config["benchmarks"]), "report/metrics.parquet"]
    return {table: [row for row in project.rows(table) if "latency" not in row["metric"]] for table in tables}
