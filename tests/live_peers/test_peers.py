"""`strategy: live` against other people's servers, in which only the models are scripted."""

import asyncio
import base64
import hashlib
import json
import socket
import subprocess
import sys
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from filelock import FileLock

from avtempo.media.grid import SOUND_MARGIN
from avtempo.models.live.link import ServiceError
from avtempo.models.live.vllm_duplex import VLLMDuplex
from avtempo.models.settings import Model
from avtempo.systems.live import stream
from support.clips import clock_video, read_beeps, read_clock, read_pitch_seconds
from support.driving import drive, item, make_system
from support.media import facts, source
from support.project import BIN, REPOSITORY, wait_until

pytestmark = pytest.mark.slow

PINS = Path(__file__).with_name("pins.txt")
SYSTEM = {"strategy": "live", "model": "m", "max_lag": 300, "input": {"fps": 1}}
SOUND_DELAY = SOUND_MARGIN / 16_000
"""Sound is cut short of each limit, so that none of the future is smeared into it."""


def peers_python():
    digest = hashlib.sha256(PINS.read_bytes() + sys.version.encode()).hexdigest()[:12]
    folder = REPOSITORY / ".pytest_cache" / f"live-peers-{digest}"
    folder.parent.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "bin" / "python").exists():
            with TemporaryDirectory(dir=folder.parent) as scratch:
                made = Path(scratch, "environment")
                subprocess.run([BIN / "uv", "venv", "--quiet", "--python", sys.executable, made], check=True)
                install = [BIN / "uv", "pip", "install", "--quiet", "--no-deps", "--python", made]
                subprocess.run([*install, "-r", PINS], check=True)
                made.rename(folder)
    return folder / "bin" / "python"


class Peer:
    def __init__(self, port, records):
        self.api_base, self._records = f"http://127.0.0.1:{port}/v1", records

    def recorded(self, kind):
        whole_lines = self._records.read_text().split("\n")[:-1]
        return [entry for entry in map(json.loads, whole_lines) if entry["kind"] == kind]


@contextmanager
def running(script, folder, *arguments, may_complain=False):
    """The server logs only warnings and worse, which fail the test."""
    records, log = folder / "records.jsonl", folder / "server.log"
    records.touch()
    with socket.create_server(("127.0.0.1", 0)) as listener, log.open("w") as file:
        command = [peers_python(), Path(__file__).with_name(script), str(listener.fileno()), records, *arguments]
        process = subprocess.Popen(command, pass_fds=[listener.fileno()], stdout=file, stderr=file)
        port = listener.getsockname()[1]
    try:
        # Connections queue until it has started, and are refused if it fails to.
        with socket.create_connection(("127.0.0.1", port)) as probe:
            probe.sendall(b"GET / HTTP/1.0\r\n\r\n")
            assert probe.recv(1)
        yield Peer(port, records)
    finally:
        process.kill()
        process.wait()
        assert may_complain or not log.read_text(), log.read_text()


def responses_of(model, items, video, folder, **options):
    with source(video, folder / "cache", **options) as media:
        responses = drive(make_system(**SYSTEM), items, media.view(), {"m": model | {"retries": 0}}, folder)
    assert {(response.status, response.reason) for response in responses.values()} == {("ok", "")}
    return responses


def samples_in(texts, dtype):
    return np.frombuffer(b"".join(map(base64.b64decode, texts)), dtype)


def test_speech_to_speech_answers_asks_and_polls(tmp_path):
    video = clock_video(tmp_path / "clip.mp4", 3, marks={"red": (1, 3)}, beeps=[(2.2, 2.5)])
    # An ask waits for the reply in progress, so the poll that follows each is never missed.
    asks = [item(f"at {time}", "ask", "What colour is it?", time=time, conversation="c") for time in (0.5, 1.5, 3)]
    watch = item("watch", "watch", "Tell me when it turns red.", conversation="c")
    with running("speech_to_speech_server.py", tmp_path) as peer:
        model = {"model": "openai/gpt-realtime", "api_base": peer.api_base}
        responses = responses_of(model, [watch, *asks], video, tmp_path)

        def sound():
            return samples_in((entry["pcm"] for entry in peer.recorded("sound")), np.int16)

        wait_until(lambda: len(sound()) > 2.9 * 16_000)

    assert [responses[ask.id].text for ask in asks] == ["It is grey.", "It is red.", "It is red."]
    assert [(call.time, call.raw) for call in responses["watch"].calls] == [(1, "SILENT"), (2, "Red now.")]
    (alert,) = responses["watch"].utterances
    assert alert.text == "Red now."
    assert alert.start >= 2
    assert [(call.input_tokens, call.output_tokens) for call in responses["at 3"].calls] == [(100, 2)]

    images = peer.recorded("request")[-1]["images"]
    assert [read_clock(base64.b64decode(url.partition(",")[2])) for url in images] == [0, 1, 2]
    # The server has resampled it to 16 kHz from the rate that it was told.
    assert len(sound()) <= 3 * 16_000
    assert read_pitch_seconds(sound()) == [0, 1, 2]
    assert read_beeps(sound()) == [pytest.approx(2.2 + SOUND_DELAY, abs=0.03)]


def test_vllm_omni_narrates_after_a_spoken_question(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "LEAST_SILENCE", 8)  # room for a server that a busy machine holds up
    video = clock_video(tmp_path / "clip.mp4", 4, sound=False)
    question = clock_video(tmp_path / "question.mp4", 4, level=0, beeps=[(0.2, 0.7)])
    # The second turn begins in silence, and ends only after the video.
    pieces = ["A grey", " band.", "It turns", " re", "d."]
    with running("vllm_omni_server.py", tmp_path, json.dumps(dict(enumerate(pieces)))) as peer:
        model = {"model": "hosted_vllm/openbmb/MiniCPM-o-4_5", "api_base": peer.api_base}
        narration = item("1", "narrate", "Describe it.", voice="question")
        response = responses_of(model, [narration], video, tmp_path, voice=facts(question))["1"]
        events = peer.recorded("event")

    assert [said.text for said in response.utterances] == pieces
    assert response.text == "A grey band. It turns red."
    assert all(said.start >= second + 1 for second, said in enumerate(response.utterances))

    seconds = peer.recorded("second")
    frames = [[read_clock(base64.b64decode(one)) for one in second.get("video_frames", [])] for second in seconds]
    assert frames[:5] == [[0], [1], [2], [3], []]
    sound = samples_in((second["audio"] for second in seconds), np.float32)
    assert len(sound) == 16_000 * len(seconds)
    assert read_beeps(sound) == [pytest.approx(0.2 + SOUND_DELAY, abs=0.03)]

    assert [event for event in events if event["type"] == "error"] == []
    # A session that is only dropped keeps one of the server's few places for 30 s.
    assert (events[-1]["type"], events[-1].get("reason")) == ("session.closed", "client_close")


def test_vllm_omni_shows_that_a_silent_model_is_listening(tmp_path):
    with running("vllm_omni_server.py", tmp_path, "{}") as peer:
        model = {"model": "hosted_vllm/openbmb/MiniCPM-o-4_5", "api_base": peer.api_base}
        responses = responses_of(model, [item("1", "watch")], clock_video(tmp_path / "clip.mp4", 1.5), tmp_path)
    assert responses["1"].utterances == ()


def test_vllm_omni_refuses_bad_settings_for_good_and_a_fifth_session_for_now(tmp_path):
    async def attempts(api_base):
        model = Model.model_validate({"model": "hosted_vllm/openbmb/MiniCPM-o-4_5", "api_base": api_base})

        async def open_session(held, **params):
            await VLLMDuplex(
                model, {"api_base": api_base, "api_key": "none"}, params, proactive=False, forgets=False
            ).open(held, "")

        async with AsyncExitStack() as held:
            with pytest.raises(ServiceError, match="ref_audio_required") as unfit:
                await open_session(held, modalities=["text", "audio"])
            for _ in range(4):
                await open_session(held)
            with pytest.raises(ServiceError, match="resource_exhausted") as full:
                await open_session(held)
        async with AsyncExitStack() as held:
            await open_session(held)
        return unfit.value.status_code, full.value.status_code

    with running("vllm_omni_server.py", tmp_path, "{}", may_complain=True) as peer:
        assert asyncio.run(attempts(peer.api_base)) == (400, 500)
