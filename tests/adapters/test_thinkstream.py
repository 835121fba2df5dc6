"""ThinkStream beside its authors' engine, with tiny random checkpoints."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support.adapters import clone, python_of
from support.clips import clock_video
from support.duplex import row, seeing_judge, write_release
from support.project import REPOSITORY, write_lines
from support.tiny_qwen import tiny_qwen

pytestmark = pytest.mark.slow
UPSTREAM = "CASIA-IVA-Lab/ThinkStream"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    upstream, folder = clone(UPSTREAM), tmp_path_factory.mktemp("thinkstream")
    script = Path(__file__).with_name("thinkstream_checks.py")
    path = {"PYTHONPATH": f"{REPOSITORY / 'src'}:{REPOSITORY / 'adapters'}"}
    command = [python_of("thinkstream"), script, tiny_qwen("qwen2.5-vl"), upstream, folder]
    subprocess.run(command, env=os.environ | path, check=True)
    return folder


@pytest.fixture(scope="module")
def checks(folder):
    return json.loads((folder / "checks.json").read_text())


@pytest.mark.parametrize(("loop", "chunks"), [("demo", 6), ("evaluation", 6), ("long evaluation", 3)])
def test_it_has_the_ids_positions_and_logits_of_its_authors_engine(checks, loop, chunks):
    """The window holds three chunks, so the first two loops evict."""
    ours, theirs = checks[loop], checks[f"authors' {loop}"]
    assert sum(len(one["ids"][0]) > 1 for one in theirs) == chunks
    for one, other in zip(ours, theirs, strict=True):
        assert one == other | {"logits": pytest.approx(other["logits"], abs=1e-4)}


def test_an_answer_counts_the_tokens_of_every_chunk(checks):
    reply, lengths = checks["evaluation's reply"], [len(one["ids"][0]) for one in checks["authors' evaluation"]]
    assert reply["text"] and reply["finish"] == "length"
    assert reply["output_tokens"] == lengths.count(1) == sum(lengths) - reply["input_tokens"]


def test_a_second_stream_equals_the_first_though_it_samples(checks):
    assert checks["again"] == checks["first"] and all(checks["first"])


def test_a_change_to_the_video_changes_nothing_before_it(checks):
    first, changed = checks["first"], checks["changed from 3 s"]
    assert changed[:3] == first[:3] and changed[3:] != first[3:]


def test_a_question_leaves_the_stream_as_it_was(checks):
    *said, on_the_second, between = checks["with questions"]
    assert said == checks["first"] and on_the_second and between
    zero, one, asked_at_2, two, asked_at_3_2, three, *_ = checks["starts with questions"]
    assert zero < one == asked_at_2 < two < asked_at_3_2 == three


def test_silence_is_forced_until_an_instruction_and_speech_for_a_question(checks):
    assert list(map(bool, checks["instructed at 2 s"])) == [False, False, True, True]
    assert list(map(bool, checks["mute"])) == [False, False, False, True]


def test_a_full_context_is_named(checks):
    pattern = r"at [\d.]+ s, (\d+) tokens and 10 for the reply do not fit in its context of (\d+)"
    needed, context = map(int, re.fullmatch(pattern, checks["overflow"]).groups())
    assert needed + 10 > context


def test_a_run_asks_watches_and_narrates_to_a_report(project, folder, serve):
    video = clock_video(project.folder / "clip.mp4", 3, marks={"red": (1, 3)})
    rows = [
        {"id": "open", "video": "clip.mp4", "kind": "open", "question": "What colour?", "answer": "red", "at": 2.2},
        {"id": "alert", "video": "clip.mp4", "kind": "alert", "question": "Say when it is red.", "start": 2, "at": 1},
    ]
    options = {"checkpoint": folder / "talker", "min_pixels": 3136, "max_pixels": 6272}
    options |= {"max_think_tokens": 4, "max_new_tokens": 10, "max_answer_tokens": 12}
    system = {"strategy": "plugin", "upstream": clone(UPSTREAM), "options": options, "resources": {"gpus": 0}}
    release = write_release(project.folder / "release", {"RTD_OCR": [row(1, video=video)]})
    project.config |= {
        "models": {"judge": serve(seeing_judge).model()},
        "systems": {"replay": system | {"plugin": "thinkstream"}, "live": system | {"plugin": "thinkstream-live"}},
        "benchmarks": {
            "mine": {
                "format": "table",
                "judge": "lexical",
                "annotations": write_lines(project.folder / "rows.jsonl", rows),
                "media": ".",
            },
            "duplex": {"format": "omni-duplexeval", "annotations": release, "judge": "judge"},
        },
    }
    project.avtempo("run", "my.yaml")

    replay, live = project.responses("mine", "replay"), project.responses("mine", "live")
    assert replay["open"]["utterances"][0]["text"] and replay["alert"]["status"] == "unsupported"
    assert live["open"]["utterances"][0]["text"]
    assert [one["start"] for one in live["alert"]["utterances"]] == [2]
    (narration,) = project.responses("duplex", "live").values()
    assert [one["start"] for one in narration["utterances"]][:3] == [1, 2, 3]
    assert project.metrics("mine", "live")["alert", "timing"]["value"] == 100
