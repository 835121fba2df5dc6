"""No word spoken after a question's time reaches a system, through the real workflow."""

import re
import shutil
import subprocess

import pytest

from support.acquiring import arena, clip, fill, offline, prompts
from support.listener import Listener
from support.media import ffmpeg
from support.project import REPOSITORY

ENVIRONMENT = REPOSITORY / ".venv-model"

ROLLING = "\n".join(
    [
        "WEBVTT\n",
        "00:00:00.000 --> 00:00:02.990\n \napple<00:00:01.000><c> banana</c>\n",
        "00:00:02.990 --> 00:00:03.000\napple banana\n \n",
        "00:00:03.000 --> 00:00:08.000\napple banana\ncherry<00:00:04.500><c> damson</c><00:00:06.000><c> elder</c>\n",
    ]
)
ACROSS = "1\n00:00:01,000 --> 00:00:02,000\napple\n\n2\n00:00:04,000 --> 00:00:06,000\nbanana cherry\n"


def test_captions_and_recognized_speech_end_before_the_question(project, serve):
    server = serve(lambda request: "yes")
    videos = dict.fromkeys(["rolling.mp4", "across.mp4", "spoken.mp4"], clip(10))
    fill(project.folder / "media", videos | {"rolling.en.vtt": ROLLING, "across.zh-CN.srt": ACROSS})
    questions = [("rolling", 5), ("rolling", 9), ("across", 5), ("spoken", 5), ("spoken", 6)]
    arena(project, questions, transcripts={"asr": "ears", "chunk_seconds": 3})
    offline(project, server, audio=False)
    with Listener() as listener:
        project.config["models"]["ears"] = {"model": "hosted_vllm/ears", "api_base": f"{listener.url}/v1"}
        project.run("arena/it/responses.parquet")
    words = r"apple|banana|cherry|damson|elder|\bs\d\b"
    read = {qid: re.findall(words, text) for qid, text in prompts(server.requests).items()}
    assert read[1] == ["apple", "banana", "cherry"]
    assert read[2] == ["apple", "banana", "cherry", "damson", "elder"]
    assert read[3] == ["apple"]
    assert (max(read[4]), max(read[5]), len(listener.lengths)) == ("s2", "s5", 2)


def test_a_system_that_asks_for_a_transcript_is_not_scored_without_one(project, serve):
    videos = {"across.mp4": clip(10), "spoken.mp4": clip(10), "mute.mp4": clip(10, sound=False)}
    fill(project.folder / "media", videos | {"across.zh-CN.srt": ACROSS})
    arena(project, [("across", 5), ("spoken", 5), ("mute", 5)])
    offline(project, serve(lambda request: "yes"), video="none", audio=False, transcript=True)
    project.run("arena/it/responses.parquet")
    statuses = {identity.partition("/")[0]: row["status"] for identity, row in project.responses("arena", "it").items()}
    assert statuses == {"across": "ok", "spoken": "failed", "mute": "ok"}


@pytest.mark.slow
@pytest.mark.skipif(not ENVIRONMENT.exists(), reason="the model environment .venv-model is not installed")
@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
def test_real_whisper_on_synthetic_speech(project, serve, tmp_path):
    # The first question comes at 8 s: after "window", but before the end of the chunk that also holds "yellow".
    sentences = {
        0.5: "The cat is in the garden.",
        5.2: "Open the window.",
        8.1: "It is yellow.",
        10.5: "Time for dinner.",
    }
    inputs, delays = [], ""
    for number, (start, sentence) in enumerate(sentences.items(), 1):
        subprocess.run(
            ["espeak-ng", "-v", "en-us", "-s", "140", "-w", tmp_path / f"{number}.wav", sentence], check=True
        )
        inputs += ["-i", tmp_path / f"{number}.wav"]
        delays += f"[{number}]adelay={start * 1000:.0f}[{number}d];"
    mix = f"-filter_complex {delays}[1d][2d][3d][4d]amix=4:normalize=0,apad[a] -map 0:v -map [a] -c:v copy -t 15"
    picture = fill(project.folder / "media", {"mute.mp4": clip(15, sound=False)}) / "mute.mp4"
    ffmpeg("-i", picture, *inputs, mix, picture.with_name("talk.mp4"))

    server = serve(lambda request: "yes")
    arena(project, [("talk", 8), ("talk", 10), ("talk", 15)], 15, transcripts={"asr": "whisper", "chunk_seconds": 5})
    offline(project, server, audio=False)
    project.config["models"]["whisper"] = {
        "model": "openai/openai/whisper-tiny",
        "serve": "transformers serve --host 127.0.0.1 --port {port} --device cpu",
        "environment": {"venv": ENVIRONMENT},
        "concurrency": 1,
    }
    project.run("arena/it/responses.parquet")
    read = {
        qid: re.findall("garden|window|yellow|dinner", text.lower()) for qid, text in prompts(server.requests).items()
    }
    assert read == {1: ["garden"], 2: ["garden", "window", "yellow"], 3: ["garden", "window", "yellow", "dinner"]}
