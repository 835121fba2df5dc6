"""AURA's requests through vLLM's real front end: what would the model get?"""

import base64
import json
import os
import re
import runpy
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import msgpack
import psutil
import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from avtempo.core.errors import Stop
from avtempo.media.info import Cue
from support.adapters import clone
from support.clips import clock_video, read_clock
from support.driving import drive, item, make_system
from support.media import source
from support.project import REPOSITORY, write_lines
from support.vllm import ENVIRONMENT, _array, _pictures, front_end
from support.vllm_models import parts_template

pytestmark = pytest.mark.slow
FLAGS = "--max-model-len 32768 --limit-mm-per-prompt.video 50 --gpu-memory-utilization 0.9 --trust-request-mm-kwargs"
PROMPTS = {"system_prompt": "Watch.", "acknowledgement": "Will do."}
CLIP, SILENT = "<0.5 seconds><|vision_start|><|video_pad|><|vision_end|>", "<|silent|>"
QUIET_SECOND = [("user", CLIP), ("assistant", SILENT)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A Qwen3-VL without weights. It is written directly, since importing transformers takes long."""
    if not (ENVIRONMENT / "bin" / "vllm").exists():
        pytest.skip("vLLM's environment is missing: `make .venv-vllm/.installed` builds it")
    folder = tmp_path_factory.mktemp("aura")
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: number for number, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    media = {"image": "<|image_pad|>", "video": "<|video_pad|>"}
    media |= {"vision_start": "<|vision_start|>", "vision_end": "<|vision_end|>"}
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>", *media.values()])
    tokenizer.add_tokens([SILENT])
    tokenizer.save(str(folder / "tokenizer.json"))
    template = parts_template(*(f"<|vision_start|>{media[kind]}<|vision_end|>" for kind in ("image", "video")))
    (folder / "chat_template.jinja").write_text(f"{template}\n")  # Jinja drops the last newline
    rope = {"rope_type": "default", "rope_theta": 5e5, "mrope_section": [24, 20, 20]}
    files = {
        "config": {"model_type": "qwen3_vl", "architectures": ["Qwen3VLForConditionalGeneration"], "dtype": "bfloat16"}
        | {"text_config": {"max_position_embeddings": 262144, "rope_parameters": rope}}
        | {f"{name}_token_id": tokenizer.token_to_id(token) for name, token in media.items()},
        "tokenizer_config": {
            "tokenizer_class": "TokenizersBackend",
            "eos_token": "<|im_end|>",
            "pad_token": "<|im_end|>",
        }
        | {f"{name}_token": token for name, token in media.items()},
        "processor_config": {
            "processor_class": "Qwen3VLProcessor",
            "image_processor": {"image_processor_type": "Qwen2VLImageProcessor", "patch_size": 16},
            "video_processor": {"video_processor_type": "Qwen3VLVideoProcessor"},
        },
    }
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


@pytest.fixture(scope="module")
def started(model, tmp_path_factory):
    with front_end(f"vllm serve AURA {FLAGS}", model, tmp_path_factory.mktemp("log") / "vllm.log") as front:
        yield front


@pytest.fixture
def front(started):
    started.rendered, started.say = [], lambda request: "Red."
    return started


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    return source(clock_video(folder / "clip.mp4", 36, size=(96, 64)), folder).view()


def entry(model, **settings):
    own = {"upstream": None, "environment": None, "resources": {"gpus": 0}, "retries": 0, "options": PROMPTS}
    return {"strategy": "plugin", "plugin": "aura", "weights": str(model), **own, **settings}


@pytest.fixture
def run(front, model, video, tmp_path):
    def run(*items, options=PROMPTS, view=video, **settings):
        system = make_system(**entry(model, options={"api_base": front.relay.url, **options}, **settings))
        try:
            return drive(system, items, view, {}, tmp_path)
        finally:
            system.shutdown()

    return run


def turns(rendered):
    layout = rendered.layout()
    assert layout.endswith("<|im_end|>\n<|im_start|>assistant\n")
    return re.findall(r"<\|im_start\|>(\w+)\n(.*?)<\|im_end\|>", layout, re.DOTALL)


def clips(rendered):
    for packed in rendered.body["features"]["kwargs_data"]["video"]:
        fields = msgpack.unpackb(base64.b64decode(packed))
        yield _pictures(*(_array(*fields[name]["data"]) for name in ("pixel_values_videos", "video_grid_thw")))


def frame_times(rendered):
    return [[read_clock(picture) for picture in clip] for clip in clips(rendered)]


def test_a_question_comes_with_the_last_of_thirty_clips(run, front):
    (response,) = run(item(time=34.2)).values()
    (rendered,) = front.rendered
    assert turns(rendered) == [("system", "Watch."), *QUIET_SECOND * 29, ("user", f"{CLIP}What is it?")]
    assert frame_times(rendered) == [[second - 0.5, second] for second in range(5, 35)]
    assert {"temperature": 0, "max_tokens": 128}.items() <= rendered.body["sampling_params"].items()
    assert response.utterances[0].text == "Red."
    assert (response.calls[0].input_tokens, response.calls[0].output_tokens) == (len(rendered.body["token_ids"]), 4)


def test_early_questions_get_whole_seconds_and_the_conversation_so_far(run, front):
    front.say = lambda request: SILENT if len(front.rendered) == 2 else "Red."
    responses = run(item("1", time=0.3, conversation="c"), item("2", prompt="And now?", time=2.7, conversation="c"))
    first, second = front.rendered
    assert (frame_times(first), frame_times(second)) == ([[0, 0]], [[1, 1.5], [2, 2.5]])
    assert turns(second)[1:] == [
        ("user", "What is it?"),
        ("assistant", "Red."),
        *QUIET_SECOND,
        ("user", f"{CLIP}And now?"),
    ]
    assert responses["2"].utterances[0].text == ""


def test_a_watch_is_given_before_the_window_which_holds_what_was_said(run, front):
    front.say = lambda request: "There." if len(front.rendered) == 2 else SILENT
    (response,) = run(item(kind="watch", prompt="Say when.", time=4, until=8, repeats=True), window=3).values()
    assert [(one.start, one.text) for one in response.utterances] == [(6, "There.")]
    opening = [("system", "Watch."), ("user", "Say when."), ("assistant", "Will do.")]
    assert turns(front.rendered[0]) == [*opening, *QUIET_SECOND * 2, ("user", CLIP)]
    assert turns(front.rendered[3]) == [
        *opening,
        ("user", CLIP),
        ("assistant", "There."),
        *QUIET_SECOND,
        ("user", CLIP),
    ]
    expected = [[[second, second + 0.5] for second in range(now - 3, now)] for now in range(5, 9)]
    assert list(map(frame_times, front.rendered)) == expected


def test_captions_come_before_the_question_when_they_are_asked_for(run, front, tmp_path):
    path = clock_video(tmp_path / "talk.mp4", 4, size=(96, 64))
    view = source(path, tmp_path, cues=[Cue("Hello.", 0.5, 1), Cue("Later.", 3, 4)]).view()
    run(item(time=2), view=view, input={"transcript": True})
    assert turns(front.rendered[0])[-1] == ("user", f"{CLIP}[0.5 s] Hello.\nWhat is it?")


def test_a_large_frame_costs_what_it_does_in_the_authors_evaluation(run, front, tmp_path):
    run(item(), view=source(clock_video(tmp_path / "large.mp4", 1, fps=2, size=(1280, 720)), tmp_path).view())
    (clip,) = clips(front.rendered[0])
    assert clip.shape == (2, 384, 704, 3)  # the most that 602,112 pixels allow


def test_a_request_that_is_too_long_fails_its_item_alone(run):
    responses = run(item("long", prompt="x" * 32_768, time=1), item("short", time=1))
    assert responses["long"].status == "failed" and re.search("cannot answer: .*32768", responses["long"].reason)
    assert responses["short"].status == "ok"


def test_its_messages_are_those_of_the_authors_evaluation(run, front, monkeypatch, tmp_path):
    upstream, client = clone("aurateam2026/AURA"), Mock()
    client.chat.completions.create.return_value.choices = [Mock()]
    monkeypatch.setitem(sys.modules, "openai", SimpleNamespace(OpenAI=lambda **settings: client))
    kind = runpy.run_path(upstream / "AURA_bench_eval/OmniMMI/QWen3VL_online.py")["EvalQWen3VL_online"]
    (tmp_path / "second.mp4").touch()
    kind.inference.__globals__["split_video_from_end"] = lambda *given, **named: [tmp_path / "second.mp4"] * 3
    kind({}).inference("video.mp4", "What is it?")
    kind({}).inference_PA("video.mp4", "What is it?")
    monkeypatch.undo()
    run(item(time=3), options={}, upstream=str(upstream))
    run(item(kind="watch", time=2), options={}, upstream=str(upstream))

    def words(messages):
        parts = ([{"text": one["content"]}] if isinstance(one["content"], str) else one["content"] for one in messages)
        return [
            (one["role"], [part.get("text", CLIP) for part in own]) for one, own in zip(messages, parts, strict=True)
        ]

    for rendered, call in zip(front.rendered, client.chat.completions.create.call_args_list, strict=True):
        ours, theirs = rendered.request.body, call.kwargs | call.kwargs["extra_body"]
        assert words(ours["messages"]) == words(theirs["messages"])
        assert all(ours[key] == theirs[key] for key in ("temperature", "max_tokens", "mm_processor_kwargs"))


def test_its_environment_has_the_vllm_that_these_tests_run():
    (version,) = re.findall(r"vllm\S*==(\S+)", (REPOSITORY / "envs/vllm.yaml").read_text())
    assert f"vllm=={version}" in (REPOSITORY / "envs/adapters/aura.txt").read_text().split()


def path_with_vllm(folder, command):
    (folder / "bin").mkdir()
    (folder / "bin" / "vllm").write_text(f"#!/bin/sh\n{command}\n")
    (folder / "bin" / "vllm").chmod(0o755)
    return f"{folder / 'bin'}:{os.environ['PATH']}"


def test_a_server_that_cannot_start_stops_the_job_with_its_words(model, video, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", path_with_vllm(tmp_path, "echo No memory is left; exit 3"))
    system = make_system(**entry(model))
    with pytest.raises(Stop, match=r"(?s)`vllm serve` ended with status 3.*No memory is left"):
        drive(system, [item(time=1)], video, {}, tmp_path)


def test_a_run_starts_the_server_reaches_a_report_and_stops_it(project, front, model):
    script = REPOSITORY / "tests/adapters/aura_vllm.py"
    project.env = {"PATH": path_with_vllm(project.folder, f'exec "{sys.executable}" "{script}" "$@"')}
    project.env["FRONT_END"] = front.relay.url
    front.say = lambda request: "Red." if len(request.body["messages"]) == 8 else SILENT
    clock_video(project.folder / "clip.mp4", 5, size=(96, 64), marks={"red": (2.2, 5)})
    rows = [
        {"video": "clip.mp4", "kind": "open", "question": "What colour?", "answer": "red", "at": 4},
        {"video": "clip.mp4", "kind": "alert", "question": "Say when it is red.", "start": 2.2},
    ]
    table = {
        "format": "table",
        "judge": "lexical",
        "annotations": write_lines(project.folder / "rows.jsonl", rows),
        "media": ".",
    }
    project.config |= {"systems": {"aura": entry(model)}, "benchmarks": {"mine": table}}
    project.avtempo("run", "my.yaml")

    metrics = project.metrics("mine", "aura")
    assert metrics["open", "accuracy"]["value"] == metrics["alert", "timing"]["value"] == 100
    server = json.loads((project.folder / "started.json").read_text())
    assert server["arguments"][:-1] == ["serve", str(model), *FLAGS.split(), "--host", "127.0.0.1", "--port"]
    assert not psutil.pid_exists(server["process"])
