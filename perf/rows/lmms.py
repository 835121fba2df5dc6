"""The whole command against lmms-eval's, on the same timed questions. docs/performance.md explains its settings."""

import base64
import io
import json
import os
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from PIL import Image

from perf import releases
from perf.measure import REPOSITORY, Bench, Figure, Run, median, require, run, run_project
from perf.server import StandIn

VENV = REPOSITORY / ".venv-lmms"
VIDEOS, VIDEOS_IN_FULL, SECONDS, TIMES = 2, 8, 72, (24, 36, 48, 60, 72)
FRAMES, FPS, CONCURRENCY = 32, 2, 16
SIZE = (896, 504)
"""The largest that both can send: lmms-eval makes each side a multiple of 28, and avtempo keeps the shape."""
TARGETS = {1: 2, 5: 5}
"""How many times faster, by the number of systems."""

Command = Callable[[Path, Sequence[str], StandIn], Run]


def _questions(bench: Bench) -> Path:
    folder, rows = bench.folder(), []
    for number in range(VIDEOS_IN_FULL if bench.full else VIDEOS):
        (folder / f"{number}.mp4").hardlink_to(bench.footage.video(720, SECONDS, number))
        about = {"video": f"{number}.mp4", "options": ["left", "right", "up", "down"], "answer": "A"}
        rows += [about | {"at": at, "question": f"Where does it move, in part {number}-{at}?"} for at in TIMES]
    return releases.write_lines(folder / "questions.jsonl", rows)


def _avtempo(bench: Bench, questions: Path, names: Sequence[str], server: StandIn) -> Run:
    shown = {"fps": FPS, "max_frames": FRAMES, "resolution": "x".join(map(str, SIZE))}
    system = {"strategy": "offline", "input": shown | {"audio": False, "transcript": False}}
    folder = bench.project(
        models={name: server.model(model=f"hosted_vllm/{name}", concurrency=CONCURRENCY) for name in names},
        systems={name: system | {"model": name} for name in names},
        benchmarks={"b": {"format": "table", "annotations": questions, "media": questions.parent, "kind": "choice"}},
    )
    return run_project(folder)


def _ffmpeg_libraries(folder: Path) -> str:
    """torchcodec needs FFmpeg's shared libraries. PyAV's wheel has them, with a digest in each name."""
    (bundled,) = VENV.glob("lib/*/site-packages/av.libs")
    for library in [*bundled.glob("libav*"), *bundled.glob("libsw*")]:
        (folder / re.sub(r"-\w+(\.so\.\d+).*", r"\1", library.name)).symlink_to(library)
    return f"{folder}:{bundled}"


def _lmms_eval(bench: Bench, questions: Path, names: Sequence[str], server: StandIn) -> Run:
    folder = bench.folder()
    # It rounds each side down, so an exact product could lose a step of 28.
    shown = f"nframes={FRAMES},max_pixels={SIZE[0] * SIZE[1] + 1000}"
    runs = [
        {
            "model": "async_openai",
            "model_args": f"model={name},base_url={server.url},api_key=none,num_cpus={CONCURRENCY},{shown}",
            "tasks": "timed",
            "include_path": str(REPOSITORY / "perf/baselines/lmms_task"),
            "output_path": str(folder / name),
            "log_samples": True,
        }
        for name in names
    ]
    (folder / "runs.yaml").write_text(json.dumps(runs))
    env = {
        "LMMS_IMAGE_ENCODE_FORMAT": "JPEG",
        "FORCE_QWENVL_VIDEO_READER": "torchcodec",
        "TORCHCODEC_NUM_THREADS": str(len(os.sched_getaffinity(0))),
        "LD_LIBRARY_PATH": _ffmpeg_libraries(bench.folder()),
        "HF_HOME": str(folder / "hub"),
        "HF_HUB_OFFLINE": "1",
    }
    done = run([VENV / "bin/python", "-m", "lmms_eval", "--config", folder / "runs.yaml"], questions.parent, env=env)
    # It exits with 0 after a failure, and falls back on a slower reader.
    scored = len(list(folder.glob("**/*_results.json"))) == len(names)
    require(scored and "use torchvision" not in done.output, f"lmms-eval ran as it was set:\n{done.output[-4000:]}")
    return done


def _checked(command: Command, questions: Path, names: Sequence[str], notes: dict[Command, str]) -> Run:
    """The bodies are read afterwards, so that the stand-in takes next to no CPU from the command."""
    bodies: list[bytes] = []

    def reply(body: bytes) -> str:
        bodies.append(body)
        return "A"

    with StandIn(reply) as server:
        done = command(questions, names, server)
    asked, sizes, different = Counter[tuple[str, str]](), list[int](), list[int]()
    for body in bodies:
        frames = [base64.b64decode(one) for one in re.findall(rb"data:image/jpeg;base64,([^\"]+)", body)]
        shapes = [Image.open(io.BytesIO(frame)).size for frame in frames]
        require(shapes == [SIZE] * FRAMES, f"each request had {FRAMES} JPEGs of {SIZE}, but for {Counter(shapes)}")
        asked[json.loads(body)["model"], *re.findall(r"part \d+-\d+", body.decode())] += 1
        sizes += map(len, frames)
        different.append(len(set(frames)))
    expected = Counter((name, part) for name in names for part in re.findall(r"part \d+-\d+", questions.read_text()))
    require(asked == expected, "each system was asked each question once")
    notes[command] = (
        f"{len(bodies)} requests, {statistics.mean(sizes) / 1000:.0f} kB a frame, "
        f"{statistics.mean(different):.0f} different frames in a request, "
        f"{done.wall - server.span:.1f} s before and after"
    )
    return done


def against_lmms_eval(bench: Bench) -> Iterator[Figure]:
    require((VENV / "bin/python").exists(), f"lmms-eval is installed, by `make {VENV.name}/.installed`")
    questions, notes = _questions(bench), dict[Command, str]()
    commands = partial(_avtempo, bench), partial(_lmms_eval, bench)
    run([VENV / "bin/python", "-c", "import lmms_eval.evaluator"])  # so that torch is not timed on a cold disk
    for count, target in TARGETS.items():
        names = [f"m{number}" for number in range(count)]
        runs = bench.in_turns(*(partial(_checked, one, questions, names, notes) for one in commands), slow=True)
        ours, its = (
            f"{median(own, 'cpu'):.0f} s of CPU, {notes[one]}" for one, own in zip(commands, runs, strict=True)
        )
        what = f"the whole command for {count} system{'s' * (count > 1)}"
        yield Figure(what, median(runs[0]), median(runs[1]), at_least=target, note=f"Ours: {ours}. Its: {its}")
