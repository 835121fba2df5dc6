"""Preparing, sharing, seeking and cutting."""

import base64
import json
import pickle
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av

from avtempo.media.grid import Slots
from avtempo.media.images import JpegEncoder
from avtempo.media.probe import probe
from perf import releases
from perf.footage import FPS, ffmpeg
from perf.measure import Bench, Figure, Run, baseline, median, require, run, run_project, start_up, work
from perf.server import StandIn

CLIP_SECONDS = 36
SYSTEMS = 5
HOUR = 3600
FRAMES = 128
CUTS = {720: 20.3, 1080: 10.3}


def _facts(bench: Bench, video: Path) -> Path:
    """What `acquire` finds out, which no baseline does and no later job repeats."""
    path = bench.folder() / "facts.pickle"
    path.write_bytes(pickle.dumps(probe(video, video.name, video.stem)))
    return path


def preparing(bench: Bench) -> Iterator[Figure]:
    for height in (720, 1080):
        video = bench.footage.video(height, CLIP_SECONDS)
        ours, bare, idle, decord = bench.in_turns(
            partial(bench.worker, "prepare", _facts(bench, video)),
            partial(run, ffmpeg("-i", video, "-f", "null", "-")),
            partial(run, ffmpeg("-version")),
            partial(run, baseline("decord_frames", video, 1)),
        )
        require(decord[0].said["count"] == 2 * CLIP_SECONDS, "decord gave two frames a second")
        for name, theirs, starting, target in (
            ("bare decode", median(bare) - median(idle), median(idle), 1.3),
            ("decord", work(decord), start_up(decord), 1),
        ):
            note = f"Start-up: {start_up(ours):.2f} s against {starting:.2f} s"
            yield Figure(f"{height}p, {name}", work(ours), theirs, at_most=target, note=note)
        for kind in ("frames", "sound"):
            yield Figure(
                f"{height}p, {kind} on disk", ours[0].said[kind] / CLIP_SECONDS * HOUR / 1e6, unit="MB an hour"
            )


def sharing(bench: Bench) -> Iterator[Figure]:
    video = bench.footage.video(720, CLIP_SECONDS)
    ours, decord = bench.in_turns(
        partial(bench.worker, "share", _facts(bench, video), SYSTEMS),
        partial(run, baseline("decord_frames", video, SYSTEMS)),
    )
    require(ours[0].said["count"] == decord[0].said["count"], "both gave as many frames")
    note = f"Start-up: {start_up(ours):.2f} s against {start_up(decord):.2f} s"
    yield Figure("media CPU", work(ours, "cpu"), work(decord, "cpu"), at_least=4, note=note)


def _any_of(numbers: list[int]) -> str:
    """An ffmpeg expression that finds a frame's number by halving."""
    half = len(numbers) // 2
    if not half:
        return f"eq(n,{numbers[0]})"
    return f"if(lt(n,{numbers[half]}),{_any_of(numbers[:half])},{_any_of(numbers[half:])})"


def seeking(bench: Bench) -> Iterator[Figure]:
    video, picked = bench.footage.video(720, HOUR), bench.folder() / "picked.mkv"
    numbers = [round(time * FPS) for time in Slots(1, 0, HOUR - 1, FRAMES).times()]
    pick = ["-an", "-vf", f"select='{_any_of(numbers)}'", "-fps_mode", "passthrough", "-c:v", "rawvideo", picked]
    (whole,) = bench.in_turns(partial(run, ffmpeg("-i", video, *pick)), slow=True)
    (ours,) = bench.in_turns(partial(bench.worker, "seek", _facts(bench, video), FRAMES))
    yield Figure("128 frames", work(ours), median(whole), at_least=8, note=f"Start-up: {start_up(ours):.2f} s")

    command, sent = _one_question(bench, video)
    with av.open(picked) as file:
        expected = list(map(JpegEncoder((1280, 720)), file.decode(video=0)))
    require(len(sent) == FRAMES and sent == expected, "the model got the very frames of the whole decode")
    yield Figure("the whole command, with hashing, probing and the report", command.wall, median(whole))


def _one_question(bench: Bench, video: Path) -> tuple[Run, list[bytes]]:
    sent: list[bytes] = []

    def reply(body: bytes) -> str:
        parts = [part for part in json.loads(body)["messages"][0]["content"] if "image_url" in part]
        sent.extend(base64.b64decode(part["image_url"]["url"].partition(",")[2]) for part in parts)
        return "a pattern"

    with StandIn(reply) as server:
        folder = bench.project(
            models={"m": server.model()},
            systems={"s": {"strategy": "offline", "model": "m", "input": {"max_frames": FRAMES, "audio": False}}},
            benchmarks={"b": releases.arena(bench.folder(), video, HOUR, [{"qtype": "HR", "ask_sec": HOUR}])},
        )
        command = run_project(folder)
    require(not list(folder.glob("results/cache/*/*/frames_*")), "one question prepared no store")
    return command, sent


def cutting(bench: Bench) -> Iterator[Figure]:
    for height, end in CUTS.items():
        video, target = bench.footage.video(height, CLIP_SECONDS), bench.folder() / "cut.mp4"
        (encoded,) = bench.in_turns(partial(run, ffmpeg("-i", video, "-t", end, "-c:v", "libx264", target)), slow=True)
        (ours,) = bench.in_turns(partial(bench.worker, "cut", _facts(bench, video), end))
        require(ours[0].said["bytes"], "a clip was written")
        note = f"Start-up: {start_up(ours):.2f} s"
        yield Figure(f"{height}p, {end} s", work(ours), median(encoded), at_least=50, note=note)
