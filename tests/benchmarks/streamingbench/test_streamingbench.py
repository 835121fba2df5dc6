"""StreamingBench: the real release and published replies, and a stand-in model on generated videos."""

import csv
import json
from collections import Counter

import pytest

from avtempo.benchmarks.streamingbench import StreamingBench, official
from avtempo.benchmarks.streamingbench.release import load
from avtempo.core.errors import Stop
from support import streamingbench
from support.clips import clock_video, read_clock, read_mark
from support.project import shared, write_lines


def imported(path):
    return {"strategy": "imported", "path": str(path)}


def with_replies(path, entries, replies, key="model"):
    for question, reply in zip((one for entry in entries for one in entry["questions"]), replies, strict=False):
        question[key] = reply
    path.write_text(json.dumps(entries))
    return path


def test_published_replies_give_the_printed_figures(project):
    folder = shared("published-runs/streamingbench")
    questions = folder / "questions_real.json"
    project.config |= {"benchmarks": {"sb": {"format": "streamingbench", "annotations": questions}}, "systems": {}}
    project.config["report"]["resamples"] = 1000
    for name in ("ToMe", "VidCom2"):
        replies = json.loads((folder / f"replies-{name.lower()}.json").read_text())
        path = with_replies(project.folder / f"{name}.json", json.loads(questions.read_text()), replies, "rekv")
        project.config["systems"][name] = imported(path) | {"published_as": name}
    project.run()
    values = [project.metrics("sb", name)["realtime", "accuracy"]["value"] for name in ("ToMe", "VidCom2")]
    assert [round(value, 1) for value in values] == [59.4, 63.6]
    with (project.results / "report/published.csv").open() as file:
        assert [row["verdict"] for row in csv.DictReader(file)] == ["matches"] * 2


def test_the_real_release_loads_whole_and_the_careful_protocol_mends_its_oddities():
    entry = {"format": "streamingbench", "annotations": str(shared("published-runs/streamingbench"))}
    released, careful = (load(StreamingBench(**entry, protocol=protocol)) for protocol in ("released", "careful"))
    assert not released.faults + careful.faults
    assert Counter(item.kind for item in released.items) == {"ask": 4250, "watch": 250}
    moved = {one.time: two.time for one, two in zip(released.items, careful.items, strict=True) if one.time != two.time}
    assert moved == {12450: 780, 21 * 60: 21, 5 * 3600 + 11 * 60: 311}
    for item in careful.items:
        if item.kind == "ask":
            options = [line[:3] for line in item.prompt.splitlines()[-7:-3]]
            assert options == ["A. ", "B. ", "C. ", "D. "], item.id


def by_the_stripe(request):
    colour = read_mark(request.images[-1])
    if "SILENT" in request.text:
        return "Blue" if colour == "blue" else "SILENT"
    return f" {'ABCD'[streamingbench.COLOURS.index(colour)]}"


def test_a_live_model_takes_every_task_and_gets_answers_only_where_the_protocol_says(project, serve):
    release = streamingbench.write_release(project.folder / "release")
    server = serve(by_the_stripe)
    system = {"strategy": "recent_window", "model": "m", "window": 2, "input": {"fps": 5, "resolution": [160, 96]}}
    project.config |= {"models": {"m": {"model": "openai/m", "api_base": server.url}}, "systems": {"live": system}}
    for protocol in ("released", "careful"):
        server.requests.clear()
        project.config |= {"benchmarks": {"sb": release | {"protocol": protocol}}, "results": protocol}
        project.run()
        overall = project.metrics("sb", "live")["overall", "accuracy"]
        assert (overall["value"], overall["n"]) == (100, 20)
        assert ("hints:true-answers" in overall["signature"]) == (protocol == "released")
        for item in project.rows("sb/items.parquet"):
            if item["kind"] == "ask":
                (request,) = (one for one in server.requests if one.text.endswith(item["prompt"]))
                limit, seen = min(item["time"], streamingbench.SECONDS), list(map(read_clock, request.images))
                assert limit - 2 <= min(seen) <= limit - 0.21 < max(seen) < limit
        texts = [request.text for request in server.requests]
        assert not any(streamingbench.CAPTION in text for text in texts)
        hints = sum(text.count("Correct: ") for text in texts), any("Blue" in text for text in texts)
        assert hints == ((0 + 1 + 2, True) if protocol == "released" else (0, False))
        assert sum(text.count("You: ") for text in texts) == (0 if protocol == "released" else 3)


@pytest.mark.parametrize("name", ["sample_1_sqa.mp4", "videos/sample_1_sqa.mp4", "sqa/sample_1/video.mp4"])
def test_videos_are_found_in_the_folders_that_the_release_makes(project, name):
    (project.folder / "media" / name).parent.mkdir(parents=True)
    clock_video(project.folder / "media" / name, 6)
    benchmark = streamingbench.write_annotations(project.folder / "data") | {"media": "media", "tasks": "SQA"}
    project.config |= {"benchmarks": {"sb": benchmark}, "systems": {"x": {"strategy": "signal_detector"}}}
    project.run("sb/media.parquet")
    assert [row["status"] for row in project.rows("sb/media.parquet")] == ["ok"]


def test_both_readings_and_an_export_that_reads_back_the_same(project):
    replies = {  # The reply, and whether it is right by the official rule and by the careful reading.
        "real/1": ("Answer: C", 100, 0),
        "real/2": ("(B)", 0, 100),
        "real/3": ("\n C", 100, 100),
        "real/4": ("", 0, 0),
        "sqa/1": ("yellow", 0, 100),
    }
    outputs = [
        (2, "Blue", 100, 100),
        (6, "blue!", 0, 100),
        (4, "Bluest", 100, 0),
        (6.5, "Blue", 0, 0),
        (1, "Blue", 0, 0),
    ]
    lines = [{"id": identity, "response": reply} for identity, (reply, *_) in replies.items()]
    for number, (time, text, *expected) in enumerate(outputs, 1):
        lines.append({"id": f"proactive/{number}", "utterances": [{"text": text, "start": time}]})
        replies[f"proactive/{number}"] = (text, *expected)
    lines.append({"id": "proactive/6", "utterances": []})
    replies["proactive/6"] = ("", 0, 0)
    parts = streamingbench.parts()
    project.config |= {
        "benchmarks": {
            "sb": streamingbench.write_annotations(
                project.folder / "data", parts | {"proactive": parts["proactive"] * 6}
            )
        },
        "systems": {"lines": imported(write_lines(project.folder / "lines.jsonl", lines))},
    }
    project.run()
    scores = project.scores("sb", "lines")
    for identity, (_, *expected) in replies.items():
        assert [scores[identity, "accuracy_released"], scores[identity, "accuracy"]] == expected, identity
    assert [scores[f"proactive/{number}", "timing"] for number in range(1, 7)] == [100, 100, 100, 0, 0, 0]
    assert scores["real/5", "accuracy"] is None

    (project.results / "sb/lines/official").rename(project.folder / "exported")
    project.config["systems"] = {"again": imported(project.folder / "exported")}
    project.run()
    assert project.scores("sb", "again") == scores


def test_an_import_is_matched_by_its_questions_and_never_by_guess(tmp_path):
    entry = streamingbench.write_annotations(tmp_path / "data")
    benchmark, entries = StreamingBench(**entry), streamingbench.parts()["real"][::-1]
    path = with_replies(tmp_path / "replies.json", entries, [])
    with pytest.raises(Stop, match="no replies"):
        official.read(benchmark, path)
    with_replies(path, entries, [["A"], "B"])
    assert {one.id: one.text for one in official.read(benchmark, path).responses} == {"real/10": "A", "real/9": "B"}
    with_replies(path, entries, ["C"], "other")
    with pytest.raises(Stop, match=r"model, other\. Name one with `reply_key:`"):
        official.read(benchmark, path)
    benchmark = StreamingBench(**entry, reply_key="other")
    assert [one.text for one in official.read(benchmark, path).responses] == ["C"]
    with pytest.raises(Stop, match="answered more than once"):
        official.read(benchmark, with_replies(path, entries * 2, []))
    entries[0]["questions"][0]["options"] = streamingbench.OPTIONS[::-1]
    with pytest.raises(Stop, match="record 1: the annotations have no question"):
        official.read(benchmark, with_replies(path, entries, []))
