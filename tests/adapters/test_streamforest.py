"""StreamForest on its authors' code, with a tiny random checkpoint."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.adapters import clone, python_of
from support.clips import clock_video
from support.project import REPOSITORY, write_lines

pytestmark = pytest.mark.slow
UPSTREAM = "MCG-NJU/StreamForest"
SIGLIP = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    upstream, folder = clone(UPSTREAM), tmp_path_factory.mktemp("streamforest")
    script = Path(__file__).with_name("streamforest_checks.py")
    path = {"PYTHONPATH": f"{REPOSITORY / 'src'}:{REPOSITORY / 'adapters'}"}
    command = [python_of("streamforest"), script, upstream, folder, json.dumps(SIGLIP)]
    subprocess.run(command, env=os.environ | path, check=True)
    return folder


@pytest.fixture(scope="module")
def checks(folder):
    return json.loads((folder / "checks.json").read_text())


def test_it_has_the_ids_positions_and_reply_of_its_authors_evaluation(checks):
    ours, theirs = checks["long"], checks["authors'"]
    assert ours["prompt"] == theirs["prompt"] and ours["text"] == theirs["text"] != ""
    for one, other in zip(ours["passes"], theirs["passes"], strict=True):
        assert one == other | {"logits": pytest.approx(other["logits"], abs=1e-4)}
    assert ours["input_tokens"] == len(theirs["passes"][0]["positions"][0])
    assert ours["output_tokens"] == len(theirs["passes"])


def test_a_question_depends_on_its_video_and_not_on_the_one_before(checks):
    assert checks["again"] == checks["first"]
    assert checks["other"]["passes"][0]["logits"] != pytest.approx(checks["first"]["passes"][0]["logits"], abs=1e-2)


def test_earlier_questions_are_earlier_turns(checks):
    assert checks["conversation"].endswith(
        " Who?<|im_end|>\n<|im_start|>assistant\nAnn.<|im_end|>\n"
        "<|im_start|>user\nAnd image?<|im_end|>\n<|im_start|>assistant\n"
    )


def test_an_input_that_is_too_long_is_refused_and_not_cut(checks):
    length = checks["first"]["input_tokens"]
    assert checks["just fits"] == checks["first"]
    assert checks["overflow"] == f"{length + 128} tokens and 12 for the reply do not fit in {length + 12}"


def test_a_checkpoint_without_its_vision_tower_is_refused(checks):
    assert "such as model.vision_tower." in checks["no tower"]


def test_a_run_reaches_a_report_and_sees_nothing_after_the_question(project, folder):
    clock_video(project.folder / "plain.mp4", 5)
    clock_video(project.folder / "marked.mp4", 5, marks={"red": (2.5, 5)}, flashes=[(2.5, 5)])
    asked = {"kind": "open", "question": "What colour?", "answer": "red"}
    rows = [
        asked | {"id": f"{name} {at}", "video": f"{name}.mp4", "at": at}
        for name in ("plain", "marked")
        for at in (2.5, 5)
    ]
    rows.append(
        {"id": "alert", "video": "marked.mp4", "kind": "alert", "question": "Say when it is red.", "start": 2.5}
    )
    options = {"checkpoint": folder / "checkpoint", "siglip": SIGLIP, "max_new_tokens": 24}
    system = {"strategy": "plugin", "plugin": "streamforest", "upstream": clone(UPSTREAM), "options": options}
    system |= {"resources": {"gpus": 0, "mem_mb": 2000}}
    table = {
        "format": "table",
        "judge": "lexical",
        "annotations": write_lines(project.folder / "rows.jsonl", rows),
        "media": ".",
    }
    project.config |= {"systems": {"forest": system}, "benchmarks": {"mine": table}}
    project.avtempo("run", "my.yaml")

    responses = project.responses("mine", "forest")
    assert responses.pop("alert")["status"] == "unsupported"
    said = {name: response["utterances"][0]["text"] for name, response in responses.items()}
    assert said["plain 2.5"] == said["marked 2.5"] and said["plain 5"] != said["marked 5"]
    assert ("open", "accuracy") in project.metrics("mine", "forest")
