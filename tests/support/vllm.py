"""vLLM's real front end, with no weights: its argument checks, media loading, chat template and processor.

A relay in front of it turns each chat request into `/render`, keeps what the model would have got, and has `/derender`
make the response. Only the words of the reply are the test's own.
"""

import base64
import os
import shlex
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, takewhile
from pathlib import Path

import httpx
import msgpack
import numpy as np
import pytest

from support.clips import read_clock
from support.project import REPOSITORY, kill_tree, wait_until
from support.server import Http, ModelServer

ENVIRONMENT = REPOSITORY / ".venv-vllm"
ON_A_CPU = {"CUDA_VISIBLE_DEVICES": "", "VLLM_TARGET_DEVICE": "cpu", "VLLM_NO_USAGE_STATS": "1", "HF_HUB_OFFLINE": "1"}


def model_folders(folder):
    if not (ENVIRONMENT / "bin" / "vllm").exists():
        pytest.skip("vLLM's environment is missing: `make .venv-vllm/.installed` builds it")
    if not folder.exists():
        script = Path(__file__).with_name("vllm_models.py")
        subprocess.run([ENVIRONMENT / "bin/python", script, folder], check=True, capture_output=True)
    return folder


def _array(kind, shape, data):
    if kind == "bfloat16":
        return (np.frombuffer(data.data, np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(shape)
    return np.frombuffer(data.data, kind).reshape(shape)


def _pictures(patches, grid):
    """Undoes Qwen's cutting into patches: pairs of frames, in blocks of two by two patches."""
    pairs, height, width = grid
    side = round((patches.shape[1] / 6) ** 0.5)
    blocks = patches.reshape(pairs, height // 2, width // 2, 2, 2, 3, 2, side, side)
    pictures = blocks.transpose(0, 6, 1, 3, 7, 2, 4, 8, 5).reshape(2 * pairs, height * side, width * side, 3)
    return pictures if pictures.dtype == np.uint8 else (pictures > 0) * np.uint8(255)


@dataclass
class Rendered:
    """What the model would get."""

    request: object
    prompt: str
    body: dict

    def tensors(self, modality):
        packed = ((self.body["features"] or {}).get("kwargs_data") or {}).get(modality, [])
        items = [msgpack.unpackb(base64.b64decode(one)) for one in packed]
        return [{name: _array(*field["data"]) for name, field in item.items()} for item in items]

    @property
    def model_input(self):
        """The tokens and the processed media, without the names that the cache has for them."""
        places = self.body["features"]["mm_placeholders"]
        media = [
            {name: (tensor.shape, tensor.tobytes()) for name, tensor in item.items()}
            for modality in sorted(places)
            for item in self.tensors(modality)
        ]
        return self.body["token_ids"], places, media

    def video_times(self):
        """For each frame of a file: the time that it shows, and the time at which Qwen's positions put it."""
        (video,) = self.tensors("video")
        shown = [read_clock(picture) for picture in _pictures(video["pixel_values_videos"], video["video_grid_thw"])]
        if len(shown) > 1 and shown[-1] == shown[-2]:
            shown.pop()  # an odd frame is doubled to fill its pair
        return [(time, number * float(video["second_per_grid_ts"]) / 2) for number, time in enumerate(shown)]

    def image_times(self):
        return [read_clock(_pictures(one["pixel_values"], one["image_grid_thw"])[0]) for one in self.tensors("image")]

    def sound_before_each_pair(self):
        """In seconds, going by the order of the tokens. And how much sound there is in all."""
        (video,), (sound,) = self.tensors("video"), self.tensors("audio")
        (pictures,), (sounds,) = (self.body["features"]["mm_placeholders"][kind] for kind in ("video", "audio"))
        heard, seconds = np.cumsum(sounds["is_embed"]), float(sound["audio_feature_lengths"]) / 100
        firsts = np.flatnonzero(pictures["is_embed"])[:: np.prod(video["video_grid_thw"][1:]) // 4]
        return heard[firsts] * seconds / heard[-1], seconds

    def layout(self):
        """The prompt, with each run of one media token written once."""
        return "".join(piece for piece, _ in groupby(self.prompt.replace("><", ">\0<").split("\0")))


class FrontEnd:
    def __init__(self, address):
        self.client = httpx.Client(base_url=address, timeout=600)
        self.rendered, self.refused = [], []
        self.say = lambda request: "4"
        self.fingerprint = None
        """`vllm serve` puts one in each response, and `/derender` does not."""

    def post(self, path, body):
        response = self.client.post(path, json=body)
        return Http(response.status_code, response.json())

    def chat(self, request):
        rendering = self.post("/v1/chat/completions/render", request.body)
        if rendering.status != 200:
            self.refused.append(rendering.body)
            return rendering
        about, tokens = {"model": request.model}, rendering.body["token_ids"]
        rendered = Rendered(
            request, self.post("/detokenize", about | {"tokens": tokens}).body["prompt"], rendering.body
        )
        self.rendered.append(rendered)
        said = self.post("/tokenize", about | {"prompt": self.say(request)}).body["tokens"]
        generated = {"choices": [{"index": 0, "token_ids": said}]}
        about |= {"generate_response": generated, "prompt_tokens": len(tokens), "chat_request": request.body}
        response = self.post("/v1/chat/completions/derender", about)
        return Http(response.status, response.body | {"system_fingerprint": self.fingerprint})


@contextmanager
def front_end(command, folder, log):
    """Runs a `vllm serve` command, with its own variables and flags, on the model in `folder`."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    words = shlex.split(command.replace("{port}", str(port)))
    variables = dict(word.split("=") for word in takewhile(lambda word: word != "vllm", words))
    _, _, name, *flags = words[len(variables) :]
    place = ["--served-model-name", name, "--host", "127.0.0.1", "--port", str(port)]
    with log.open("w") as output:
        process = subprocess.Popen(
            [ENVIRONMENT / "bin/vllm", "launch", "render", folder, *flags, *place],
            env=os.environ | ON_A_CPU | variables,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        wait_until(lambda: process.poll() is not None or "startup complete" in log.read_text(), 600)
        assert process.poll() is None, log.read_text()[-4000:]
        front = FrontEnd(f"http://127.0.0.1:{port}")
        with front.client, ModelServer(front.chat) as front.relay:
            front.relay.listing = front.client.get("/v1/models").json()["data"]
            front.relay.tokenizer = lambda request: front.post(request.path, request.body)
            yield front
    finally:
        kill_tree(process)
