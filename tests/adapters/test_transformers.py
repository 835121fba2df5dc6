"""The adapter for any chat model that transformers can load."""

import pytest

from avtempo.core.errors import Stop
from avtempo.media.view import View
from support.adapter_checks import check_names, run_checks, run_to_a_report
from support.driving import drive, item, make_system
from support.tiny_qwen import tiny_qwen

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transformers")
    return run_checks("transformers", "transformers_checks.py", folder, checkpoint=tiny_qwen("qwen2.5-vl"))


@pytest.mark.parametrize("name", check_names("transformers_checks.py"))
def test_in_its_environment(outcomes, name):
    assert outcomes[name] == "passed", outcomes[name]


def test_given_a_gpu_that_torch_cannot_find_it_stops(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    system = make_system(strategy="plugin", plugin="transformers", options={"checkpoint": str(tmp_path)})
    with pytest.raises(Stop, match=r"it was given a GPU, and torch 2\S+ finds none .* `resources: \{gpus: 0\}`"):
        drive(system, [item()], View.blank(1), {}, tmp_path)


def test_a_run_to_a_report(project, serve):
    options = {"checkpoint": tiny_qwen("qwen2.5-vl"), "max_new_tokens": 4}
    system = {"plugin": "transformers", "window": 2, "input": {"audio": False}, "options": options}
    responses = run_to_a_report(project, serve, system, narrate=True)
    seen = {kind: [call["frame_times"] for call in response["calls"]] for kind, response in responses.items()}
    assert seen == {"ask": [[1, 2]], "watch": [[0, 1]], "narrate": [[0], [0, 1], [1, 2], [2, 3]]}
    assert [len(responses[kind]["utterances"]) for kind in ("ask", "watch", "narrate")] == [1, 1, 4]
