"""What the tests of LiveCC and StreamingVLM share."""

import os
import subprocess

from support.adapters import python_of
from support.clips import clock_video
from support.duplex import row, seeing_judge, write_release
from support.project import REPOSITORY, write_lines

QUICK = {"min_pixels": 28 * 28, "max_pixels": 6 * 28 * 28, "max_new_tokens": 4, "max_answer_tokens": 4}


def run_checks(adapter, script, folder, *arguments):
    paths = os.pathsep.join(str(REPOSITORY / name) for name in ("adapters", "src"))
    command = [python_of(adapter), REPOSITORY / "tests" / "adapters" / script, *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-6000:]


def run_to_a_report(project, serve, system, *more_rows):
    """An ask, a watch and a narration. Returns the table's responses by id, and the narration's."""
    video = clock_video(project.folder / "clip.mp4", 5, fps=4)
    clock_video(project.folder / "long.mp4", 30, fps=2)
    rows = [
        {"id": "ask", "kind": "open", "question": "What colour is it?", "answer": "grey", "at": 3.5},
        {"id": "watch", "kind": "alert", "question": "Tell me when it flashes.", "start": 3},
        *more_rows,
    ]
    table = write_lines(project.folder / "questions.jsonl", [{"video": "clip.mp4"} | one for one in rows])
    release = write_release(project.folder / "release", {"RTD_counting": [row("story", video=video)]})
    project.config |= {
        "models": {"judge": serve(seeing_judge).model()},
        "systems": {"s": {"strategy": "plugin", "resources": {"gpus": 0}, **system}},
        "benchmarks": {
            "table": {"format": "table", "judge": "lexical", "annotations": table, "media": project.folder},
            "duplex": {"format": "omni-duplexeval", "annotations": release, "judge": "judge"},
        },
    }
    project.avtempo("run", "my.yaml")
    assert project.metrics("table", "s")
    assert project.metrics("duplex", "s")
    (narration,) = project.responses("duplex", "s").values()
    return project.responses("table", "s"), narration


def times(response):
    return [said["start"] for said in response["utterances"]]
