"""The generated questions, against a server that answers from the pictures and sound that reach it."""

import asyncio
from functools import partial

import pytest

from avtempo.check import probes
from avtempo.check.probes import probe_model, uses
from avtempo.check.senses import HEARING, TIMING, Use
from avtempo.config.schema import Config
from avtempo.core.layout import ResultsFolder
from avtempo.models.settings import Model
from avtempo.systems.inputs import Input
from support.perceiving import perceive
from support.server import Completion, error

FRAMES, FILE = Use("chat", Input()), Use("chat", Input(video="file"))


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    return tmp_path_factory.mktemp("clips")


@pytest.fixture
def ask(tmp_path, monkeypatch, clips):
    monkeypatch.chdir(tmp_path)
    return lambda settings, *ways: asyncio.run(
        probe_model("m", Model(**settings), list(ways), ResultsFolder(tmp_path), clips)
    )


@pytest.mark.parametrize("name", ["hosted_vllm/mine", "gemini/gemini-3.5-flash", "dashscope/qwen3.5-omni-plus"])
def test_a_model_that_sees_and_hears_passes_in_each_form(name, ask, serve):
    server = serve(perceive)
    found = ask(server.model(name), FRAMES, FILE)
    assert found.lines == [
        f"given {form} with sound, it sees and hears and tells the time" for form in ("frames", "a video file")
    ]
    assert (found.problems, found.calls) == ([], 18)
    assert [bool(request.videos) for request in server.requests] == [False] * 9 + [True] * 9


def test_a_system_with_its_own_prompt_and_label_is_probed_with_them(ask, serve):
    server, plain = serve(perceive), {"strategy": "offline", "model": "m", "input": {"audio": False, "max_frames": 1}}
    own = plain | {"system_prompt": "Be careful.", "input": plain["input"] | {"frame_label": "t={time}"}}
    given = {"systems": {"a": plain, "b": own}, "benchmarks": {"b": {"format": "avtrace", "annotations": "none"}}}
    found = ask(server.model(), *uses(Config.model_validate(given))["m"])
    assert [request.text.startswith("Be careful.\nt=") for request in server.requests] == [False] * 3 + [True] * 3
    assert "labelled 't={time}', after the system prompt" in found.lines[1]


def test_only_the_sound_tells_the_hearing_questions_apart(ask, serve):
    server = serve(perceive)
    ask(server.model(), FRAMES)
    asked = [request for request in server.requests if HEARING in request.text]
    assert len({(request.text, *request.images) for request in asked}) == 1 < len({r.sounds[0] for r in asked})


def test_sound_that_is_dropped_from_files_alone_is_found(ask, serve):
    found = ask(serve(lambda request: perceive(request, hears=not request.videos)).model(), FRAMES, FILE)
    (problem,) = found.problems
    assert "does not seem to hear when it is given a video file with sound" in problem


@pytest.mark.parametrize("reply", ["Beeping", "Silent", "red", "red, green or blue", "I cannot tell."])
def test_one_reply_to_everything_passes_for_neither_sense(reply, ask, serve):
    found = ask(serve(lambda request: reply).model(), FRAMES)
    assert found.lines == ["given frames with sound, it does not seem to see and does not seem to hear"]


@pytest.mark.parametrize("use", [FRAMES, FILE, Use("chat", Input(video="file", fps=0.125, max_frames=8))])
@pytest.mark.parametrize("rate", [0.5, 2])
def test_a_skewed_clock_is_a_problem(use, rate, ask, serve):
    (problem,) = ask(serve(partial(perceive, clock_rate=rate)).model(), use).problems
    assert f"seems to run at {rate} times the true rate" in problem


@pytest.mark.parametrize("reply", ["0", "7 s", "I cannot tell."])
def test_a_model_that_is_bad_at_timing_is_only_noted(reply, ask, serve):
    found = ask(serve(lambda request: reply if TIMING in request.text else perceive(request)).model(), FRAMES)
    assert (found.problems, len(found.notes)) == ([], 1) and "flashes at 4 s and 10 s" in found.notes[0]


def test_a_server_that_rejects_sound_in_any_words_gets_the_advice_to_drop_it(ask, serve):
    server = serve(lambda request: error(400, "bad part") if request.sounds else perceive(request))
    (problem,) = ask(server.model(), FRAMES).problems
    assert "set `audio: false`" in problem


@pytest.mark.parametrize(
    "row", [{"id": "stand-in", "max_model_len": 777}, {"id": "weights.gguf", "meta": {"n_ctx": 777}}]
)
def test_the_context_length_is_read_from_the_server(row, ask, serve):
    server = serve(perceive)
    server.listing = [row]
    assert ask(server.model(), Use("chat")).context_tokens == 777


def test_the_models_own_timeout_holds(ask, serve):
    server = serve(perceive)
    ask(server.model("openai/mine", timeout=900), Use("chat"))
    assert float(server.requests[0].headers["x-stainless-read-timeout"]) == 900


def test_a_mended_server_is_asked_again(ask, serve):
    server = serve(partial(perceive, hears=False))
    assert ask(server.model(), FRAMES).problems
    server.reply = perceive
    assert not ask(server.model(), FRAMES).problems


def test_streammind_is_probed_without_the_papers_settings_that_a_model_refuses(ask, serve):
    def fussy(request):
        refused = {"temperature", "max_tokens"} & request.body.keys()
        return error(400, f"Unsupported parameter: '{min(refused)}'") if refused else perceive(request)

    systems = {"mind": {"strategy": "streammind", "model": "m"}}
    given = {"systems": systems, "benchmarks": {"b": {"format": "avtrace", "annotations": "none"}}}
    server = serve(fussy)
    config = Config.model_validate(given | {"models": {"m": server.model()}})
    found = ask(server.model(), *uses(config)["m"])
    assert found.problems == [] and "it sees" in found.lines[0]


def test_thinking_that_uses_up_the_tokens_is_named_as_the_cause(ask, serve):
    server = serve(lambda request: Completion("<think>Let me", finish="length"))
    found = ask(server.model(params={"max_tokens": 10}), FRAMES)
    assert all("raise max_tokens" in problem for problem in found.problems)
    assert len(found.problems) == 2


@pytest.mark.parametrize(
    ("reply", "message"),
    [(error(401), "refused the key"), (error(503), "failed (503)"), ("Looks fine to me", "no readable verdict")],
)
def test_a_grader_that_cannot_grade_is_a_problem(reply, message, ask, serve):
    (problem,) = ask(serve(lambda request: reply).model(), Use("grader")).problems
    assert message in problem


def test_probes_say_their_cost_and_keep_to_max_cost(ask, serve):
    server, price = serve(perceive), {"input_cost_per_token": 0.01, "output_cost_per_token": 0}
    assert ask(server.model(**price), FRAMES).cost == pytest.approx(9)
    found = ask(server.model(max_cost=11.5, **price), Use("grader"), Use("chat"), FRAMES)
    assert "reached its max_cost" in found.problems[0]
    assert server.count == 11


def test_a_server_that_needs_a_gpu_is_not_started_without_one(ask, monkeypatch):
    monkeypatch.setattr(probes.shutil, "which", lambda name: None)
    found = ask({"model": "hosted_vllm/m", "serve": "false {port}", "resources": {"gpus": 1}}, FRAMES)
    assert (found.lines[0].startswith("not asked"), found.calls) == (True, 0)


def test_each_model_is_asked_once_in_each_form_that_the_run_uses():
    config = Config.model_validate(
        {
            "models": {name: {"model": f"hosted_vllm/{name}"} for name in ("m", "judge", "asr", "unused")},
            "systems": {
                "a": {"strategy": "offline", "model": "m"},
                "b": {"strategy": "recent_window", "model": "m"},
                "c": {"strategy": "streammind", "model": "m"},
            },
            "benchmarks": {
                "x": {"format": "omni-duplexeval", "annotations": "x", "judge": "judge", "transcripts": {"asr": "asr"}}
            },
        }
    )
    assert {model: [use.form for use in ways] for model, ways in uses(config).items()} == {
        "m": ["given frames with sound", "given frames"],
        "asr": ["for speech"],
        "judge": ["as a grader", "given frames with sound"],
    }
