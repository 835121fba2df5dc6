"""MiniCPM-o's adapter, on its authors' code and tokenizer with tiny random weights."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support.adapters import clone, python_of
from support.clips import clock_video
from support.duplex import row, write_release
from support.project import REPOSITORY

pytestmark = pytest.mark.slow

UPSTREAM = "OpenBMB/MiniCPM-o-Demo"
SCRIPT = Path(__file__).with_name("minicpm_o_checks.py")


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """The folder that the script wrote."""
    upstream, folder = clone(UPSTREAM), tmp_path_factory.mktemp("minicpm-o")
    variables = {
        "PYTHONPATH": os.pathsep.join(str(REPOSITORY / name) for name in ("adapters", "src")),
        "PYTHONDONTWRITEBYTECODE": "1",
        "HF_MODULES_CACHE": str(folder / "modules"),
    }
    command = [python_of("minicpm-o"), SCRIPT, upstream, folder]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-6000:]
    return folder


@pytest.mark.parametrize("name", re.findall(r"^def check_(\w+)", SCRIPT.read_text(), re.MULTILINE))
def test_in_its_environment(name, checked):
    failure = json.loads((checked / "outcomes.json").read_text())[f"check_{name}"]
    assert failure is None, failure


def test_typed_and_spoken_questions_reach_a_report(checked, project):
    clip = clock_video(project.folder / "clip.mp4", 5.5)
    clock_video(project.folder / "mute.mp4", 2, sound=False)
    clock_video(project.folder / "long.mp4", 30)
    (project.folder / "questions.csv").write_text(
        "id,video,kind,question,answer,start,at\n"
        "ask,clip.mp4,open,What is it?,a clock,,2.5\n"
        "watch,clip.mp4,alert,Tell me when it turns red.,,3,1\n"
        "mute,mute.mp4,open,What is it?,a clock,,\n"
        "overflow,long.mp4,open,What is it?,a clock,,\n"
    )
    release = write_release(project.folder / "duplex", {"RTD_OCR": [row(1, video=clip, speech=(0, 1))]})
    system = {
        "strategy": "plugin",
        "plugin": "minicpm-o",
        "upstream": clone(UPSTREAM),
        "resources": {"gpus": 0},
        "options": {"checkpoint": checked / "checkpoint", "tokens_per_unit": 4, "answer_seconds": 3},
    }
    project.config |= {
        "systems": {"s": system},
        "benchmarks": {
            "table": {"format": "table", "judge": "lexical", "annotations": "questions.csv", "media": "."},
            "duplex": {"format": "omni-duplexeval", "judge": "lexical", "annotations": release, "question": "speech"},
        },
    }
    project.avtempo("run", "my.yaml")

    table = project.responses("table", "s")
    assert {name for name, one in table.items() if one["status"] == "ok"} == {"ask", "watch", "mute"}
    assert "do not fit in its context of 2000" in table["overflow"]["reason"]
    [answer] = table["ask"]["utterances"]
    assert answer["text"]
    assert answer["start"] == 2.5
    assert table["mute"]["utterances"][0]["text"]
    assert table["watch"]["utterances"][0]["start"] >= 2
    narration = project.responses("duplex", "s")["RTD_OCR/1"]["utterances"]
    assert any(piece["continues"] for piece in narration)
    assert {piece["start"] for piece in narration} <= {1, 2, 3, 4, 5, 5.5}
    assert ("open", "accuracy") in project.metrics("table", "s")
    assert ("RTD_OCR", "content") in project.metrics("duplex", "s")
