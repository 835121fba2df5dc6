"""SmolVLM2, served for real, on real footage, through all three benchmarks. Its answers are printed with `-rP`.

The questions and references are model-labelled: the footage dissolves to a close shot between 5 s and 6 s, and cuts
away at 8 s.
"""

import shutil

import pytest

from support.arena import arena_release, question
from support.duplex import row, write_release
from support.project import shared
from support.smolvlm import smolvlm_model
from support.trace import record, trace_release

SECONDS = 13.0
QUESTIONS = {
    "Cat1": ("When does the picture first cut away from the close shot?", 8.0),
    "Cat2": ("When is the close shot on screen?", {"start": 5.5, "end": 8.0}),
    "Cat4": (
        "What does the video show next?",
        {
            "observed_steps": [{"step": "a wide shot", "start": 0.0, "end": 4.0}],
            "target_step": {"event": "a close shot of the people", "start": 5.5, "end": 8.0},
        },
    ),
}


@pytest.mark.slow
def test_a_real_model_on_real_footage(project):
    footage, data = shared("media/nasa_13013.mp4"), project.folder
    records = [
        record(name, name, duration=SECONDS, question=text, answer=answer) for name, (text, answer) in QUESTIONS.items()
    ]
    questions = [
        question("RTP", 7, "What is on screen now?", "people"),
        question(
            "Pro", 6, "Tell me when the picture cuts away from the close shot.", "The picture cut away", ref_sec=8
        ),
    ]
    narration = row(1, "Describe what you see as it happens.", video=footage, answer1="A wide shot, then a close shot.")
    duplex = write_release(data / "duplex", {"RTD_Omni": [narration]})
    seeing = {"model": "smol", "input": {"audio": False, "max_frames": 1}}
    workers = {
        name: {"frames": 1, "params": {"max_tokens": 24}, "thinking": None}
        for name in ("front", "monitor", "router", "recall", "writer")
    }
    project.config |= {
        "models": {"smol": smolvlm_model()},
        "systems": {
            "offline": {"strategy": "offline", "model": "smol", "input": {"audio": False, "max_frames": 3}},
            "window": {"strategy": "recent_window", "period": 2, **seeing},
            "narrator": {"strategy": "recent_window", "period": 4, **seeing},
            "mind": {"strategy": "streammind", "model": "smol", "workers": workers},
        },
        "benchmarks": {
            "trace": trace_release(data / "trace", records, systems=["offline"]),
            "arena": arena_release(data / "arena", questions, SECONDS, systems=["window", "mind"]),
            "duplex": {
                "format": "omni-duplexeval",
                "annotations": duplex,
                "tasks": ["RTD_Omni"],
                "judge": "lexical",
                "systems": ["narrator"],
            },
        },
    }
    shutil.copy(footage, data / "trace/media/a.mp4")
    shutil.copy(footage, data / "arena/media/v1.mp4")
    print(project.run())

    responses = {}
    for benchmark, entry in project.config["benchmarks"].items():
        for system in entry["systems"]:
            for identity, response in project.responses(benchmark, system).items():
                print(benchmark, system, identity, [(call["time"], call["raw"]) for call in response["calls"]])
                assert response["status"] == "ok" and response["calls"], response["reason"]
                assert all(call["input_tokens"] > 64 * len(call["frame_times"]) for call in response["calls"])
                assert all(time < call["time"] for call in response["calls"] for time in call["frame_times"])
                responses[system, identity] = response
    assert responses["offline", "Cat4"]["calls"][0]["frame_times"] == [0, 2, 4]
    assert all(responses["offline", name]["utterances"][0]["text"] for name in QUESTIONS)
    assert responses["window", "v1/2"]["calls"][0]["time"] == 8
    assert project.metrics("arena", "mind")["Pro", "timing"]["n"] == 1
    assert responses["narrator", "RTD_Omni/1"]["utterances"]
    assert project.metrics("trace", "offline")["Cat4", "token_f1"]["n"] == 1
    assert (project.results / "report/index.html").exists()
