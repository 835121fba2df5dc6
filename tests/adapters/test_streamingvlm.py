"""StreamingVLM's adapter, on its authors' code and a tiny random Qwen2.5-VL. Only flash-attn is replaced."""

import shutil
from pathlib import Path

import pytest

from support.adapters import clone, python_of
from support.clips import clock_video
from support.commentary import QUICK, run_checks, run_to_a_report, times
from support.tiny_qwen import tiny_qwen

pytestmark = pytest.mark.slow


@pytest.fixture
def upstream(tmp_path):
    package = tmp_path / "upstream" / "streaming_vlm"
    shutil.copytree(clone("mit-han-lab/streaming-vlm") / package.name, package)
    shutil.copyfile(Path(__file__).with_name("streamingvlm_without_flash.py"), package / "__init__.py")
    return package.parent


def system(upstream):
    return {
        "plugin": "streamingvlm",
        "upstream": upstream,
        "environment": {"venv": python_of("streamingvlm").parents[1]},
        "options": {"checkpoint": tiny_qwen("qwen2.5-vl"), "window_size": 2, "text_round": 2, **QUICK},
    }


def test_it_equals_the_authors_loop_and_keeps_to_its_window(upstream, tmp_path):
    video = clock_video(tmp_path / "clip.mp4", 19, fps=7, sound=False)
    run_checks("streamingvlm", "streamingvlm_checks.py", tmp_path, tiny_qwen("qwen2.5-vl"), upstream, video)


def test_a_run_reaches_a_report(upstream, project, serve):
    table, narration = run_to_a_report(project, serve, system(upstream))

    assert {name: one["status"] for name, one in table.items()} == {"ask": "ok", "watch": "ok"}
    assert times(table["ask"]) == [3.5]
    assert times(table["watch"])[0] == 1
    assert times(narration) == [1, 2, 3, 4, 5]


def test_without_flash_attention_it_says_what_it_needs(project):
    entry = system(clone("mit-han-lab/streaming-vlm"))
    clock_video(project.folder / "clip.mp4", 2)
    (project.folder / "questions.csv").write_text("video,kind,question,answer\nclip.mp4,open,What is it?,a clock\n")
    project.config |= {
        "systems": {"s": {"strategy": "plugin", "resources": {"gpus": 0}, **entry}},
        "benchmarks": {"table": {"format": "table", "judge": "lexical", "annotations": "questions.csv", "media": "."}},
    }
    assert "runs only on a CUDA GPU, with flash-attn installed" in project.run(ok=False)
