"""`avtempo request` and `avtempo prompts`, against what a server gets in a run."""

import json
import re

import pytest
import yaml

from avtempo.cli import main
from support.arena import arena_release, question
from support.clips import clock_video

CALLS = {
    "frames": ("hosted_vllm/m", {}),
    "file": ("hosted_vllm/m", {"video": "file"}),
    "openai": ("openai/m", {}),
    "gemini": ("gemini/gemini-2.5-flash", {"video": "file"}),
    "dashscope": ("dashscope/qwen3.5-omni-plus", {}),
    "anthropic": ("anthropic/claude-sonnet-4-5", {"audio": False, "transcript": False, "max_frames": 9}),
}


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arena")
    questions = [question("RTP", 3, "First?"), question("HR", 6, "Second?"), question("Pro", 1, "Say when.", ref_sec=2)]
    entry = arena_release(folder, questions, 7, judge="lexical")
    clock_video(folder / "media/v1.mp4", 7, fps=2)
    return entry


@pytest.fixture
def server(serve):
    return serve(lambda request: "It is teal.")


@pytest.fixture
def avtempo(project, server, arena, monkeypatch, capsys):
    monkeypatch.chdir(project.folder)
    project.config |= {
        "models": {"m": server.model()},
        "systems": {"s": {"strategy": "offline", "model": "m"}},
        "benchmarks": {"arena": dict(arena)},
    }

    def command(*words, ok=True):
        project.save()
        assert (main(words) == 0) == ok, capsys.readouterr()
        return "".join(capsys.readouterr())

    return command


@pytest.mark.slow
def test_the_saved_body_is_what_the_server_gets(avtempo, project, server):
    (project.folder / "mine.j2").write_text("Mine: {question}")
    own = {"system_prompt": "Be careful.", "task_prompts": {"arena": {"ask": "mine.j2"}}}
    project.config |= {"models": {}, "systems": {}}
    for number, (name, (model, shown)) in enumerate(CALLS.items()):
        params = {"temperature": number / 10, "max_tokens": 9} | ({"extra_body": {"top_k": 3}} if number < 3 else {})
        project.config["models"][name] = server.model(model, api_key_env="OUR_KEY", params=params)
        project.config["systems"][name] = {"strategy": "offline", "model": name, "input": shown} | own
    for name in CALLS:
        avtempo("request", "my.yaml", "--system", name, "--save", f"{name}.json")
    assert server.count == project.replies_kept() == 0 and not (project.results / "arena").exists()

    project.env["OUR_KEY"] = "a-long-secret"
    project.run()
    sent = [request.body for request in server.take() if b"Mine: First?" in request.raw]
    assert [json.loads((project.folder / f"{name}.json").read_text()) for name in CALLS] == sent
    assert all("Be careful." in json.dumps(body) for body in sent)


def test_media_is_summarised_and_an_earlier_reply_comes_from_the_journal(avtempo, project, server):
    project.config["systems"]["s"] |= {"system_prompt": "Be careful.", "params": {"max_tokens": 9}}
    before = avtempo("request", "my.yaml", "--item", "v1/2")
    assert "stands for an earlier reply" in before and server.count == 0
    project.run()
    heading, system, user = re.split(r"\n\n--- \w+ ---\n", avtempo("request", "my.yaml", "--item", "v1/2"))
    assert heading.splitlines() == [
        "Item v1/2 of arena, for the system s",
        "Call 1 of 1, at 6 s, to m (hosted_vllm/stand-in)",
        'Options: {"max_tokens": 9}',
    ]
    prompt = server.requests[-1].parts[-1][1]
    assert system == "Be careful." and "You: It is teal." in prompt
    frames = [f"[{time} s]\n    (frame at {time} s, 160x96)" for time in (0, 1, 5)]
    sound = "[sound from 0 s]\n    (sound from 0 s to 5.87 s)"
    assert user == "\n".join([*frames[:2], "    (3 more frames)", frames[2], sound, prompt, ""])


def test_a_later_poll_is_shown_without_media_or_a_server(avtempo, project):
    project.config["models"]["m"] = {"model": "hosted_vllm/m", "serve": "touch started {port}"}
    project.config["systems"]["s"]["strategy"] = "recent_window"
    assert "The body is in" in avtempo("request", "my.yaml", "--save", "body.json")
    project.config["benchmarks"]["arena"]["media"] = "absent"
    shown = avtempo("request", "my.yaml", "--item", "v1/3", "--call", "2", "--no-media")
    assert re.search(r"Call 2 of \d, at 3 s", shown) and "Say when." in shown and "Media was not read" in shown
    assert not list(project.folder.rglob("started"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--item", "v1/9"], "no item in arena with the id 'v1/9'. Did you mean"),
        (["--system", "t"], "no system on arena named 't'. Choose from: blind, s."),
        (["--benchmark", "arenas"], "Did you mean 'arena'?"),
        (["--item", "v1/3"], "s makes no request for v1/3: the strategy cannot watch."),
        (["--call", "2"], "no call 2: the system makes 1 for v1/1."),
        (["--save", "a.json", "--no-media"], "does not go with"),
        (["--save", "a.json", "--system", "blind"], "no body to save"),
    ],
)
def test_what_cannot_be_shown_is_named(avtempo, project, words, message):
    project.config["systems"]["blind"] = {"strategy": "constant"}
    assert message in avtempo("request", "my.yaml", *words, ok=False)


def test_unedited_copies_give_the_same_requests_and_an_edit_is_never_overwritten(avtempo, project, server):
    project.config["systems"]["s"]["strategy"] = "recent_window"
    project.run()
    original = sorted(request.raw for request in server.take())
    _, of_benchmark, of_tasks, of_system = map(yaml.safe_load, avtempo("prompts", "my.yaml").split("\n\n"))
    assert list(of_benchmark["prompts"]) == ["ask", "watch"]  # no model judges
    project.config["benchmarks"]["arena"] |= of_benchmark
    project.config["systems"]["s"] |= of_tasks | of_system
    project.config["results"] = "again"
    project.run()
    assert sorted(request.raw for request in server.take()) == original and len(original) > 2

    (copy := project.folder / of_system["prompts"]["ask"]).write_text("Edited. {{ prompt }}")
    assert avtempo("prompts", "recent_window").count("your edited copy was kept") == 1
    assert copy.read_text() == "Edited. {{ prompt }}"
    assert "\nEdited. First?" in avtempo("request", "my.yaml", "--item", "v1/1")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ofline"], "Did you mean 'offline'?"),
        (["constant"], "nothing to copy"),
        (["my.yaml", "--official", "."], "goes with the name of a format"),
        (["avtrace", "--official", "."], "knows of no official prompts for AVTrace"),
        (["ovo-bench", "--official", "."], "OVOBench.py is missing"),
        (["table", "-o", "my.yaml"], "cannot be written"),
    ],
)
def test_what_cannot_be_copied_is_named(avtempo, words, message):
    assert message in avtempo("prompts", *words, ok=False)
