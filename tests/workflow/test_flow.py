"""How work flows through shards: none waits for the last, and what has been used can go."""

import json
import threading

import pytest

from avtempo.core.layout import shard_of
from support.clips import clock_video
from support.media import cache_bytes, textured_video
from support.project import Project
from support.server import ModelServer
from support.trace import record, trace_release

SHARDS = 4


def one_video_a_shard(folder, server, **settings):
    names = {shard_of(name, SHARDS): name for name in (f"{number}.mp4" for number in range(40))}
    records = [record(f"q{shard}", video=name, duration=2.0 + shard) for shard, name in names.items()]
    release = trace_release(folder / "data", records, shards=SHARDS, **settings)
    for row in records:
        clock_video(folder / "data" / "media" / row["video_path"], seconds=row["duration"])
    systems = {"s": {"strategy": "offline", "model": "m", "input": {"audio": False}}}
    return Project(folder, models={"m": server.model()}, systems=systems, benchmarks={"b": release})


@pytest.mark.slow
def test_one_shard_is_answered_while_the_next_is_prepared_and_each_is_dropped_after_use(tmp_path):
    seen, lock = [], threading.Lock()

    def reply(request):
        with lock:
            prepared = list((project.results / "b" / "_prepared").glob("*.parquet"))
            seen.append((len(prepared), len(list(project.results.glob("cache/v*/*/frames_*")))))
        return f"{len(request.images)}"

    with ModelServer(reply) as server:
        project = one_video_a_shard(tmp_path, server, drop_prepared=True)
        project.snakemake()
        assert len(seen) == SHARDS
        assert seen[0][0] < SHARDS, "the first request waited for the last shard"
        assert all(1 <= held <= 2 for _, held in seen)
        assert not list(project.results.glob("cache/v*/*"))
        assert "decoding" not in project.logs("b/infer-*"), "media was dropped before it had been used"
        said = {name: row["utterances"][0]["text"] for name, row in project.responses("b", "s").items()}
        assert said == {f"q{shard}": str(2 + shard) for shard in range(SHARDS)}

        assert "Nothing to be done" in project.snakemake()
        project.config["benchmarks"]["b"]["drop_prepared"] = False
        assert "rule infer" not in project.snakemake("--dry-run")


def test_a_shard_needs_no_other_and_preparing_leaves_it_a_core(tmp_path):
    with ModelServer(lambda request: "1") as server:
        project = one_video_a_shard(tmp_path, server)
        planned = project.snakemake("b/s/shards/2.parquet", "--dry-run", "--printshellcmds")
    (command,) = [line for line in planned.splitlines() if "prepare.py" in line]
    assert "_prepared/2.parquet" in command
    assert "--threads 1 " in command, "of the 2 cores, one is for the job that calls the model"


@pytest.mark.slow
def test_jobs_keep_to_the_caches_budget_and_send_the_same_requests(tmp_path):
    budget, peaks = 400_000, []

    def reply(request):
        peaks.append(cache_bytes(tight.results / "cache"))
        return "1"

    with ModelServer(reply) as server:
        records = [record(f"q{number}", video=f"{number}.mp4", duration=12.0) for number in range(6)]
        release = trace_release(tmp_path / "data", records, shards=2)
        for number, row in enumerate(records):
            textured_video(tmp_path / "data" / "media" / row["video_path"], 12, seed=number)
        systems = {"s": {"strategy": "offline", "model": "m", "input": {"fps": 2}}}
        config = {"models": {"m": server.model()}, "systems": systems, "benchmarks": {"b": release}}
        roomy, tight = (
            Project(tmp_path / "roomy", **config),
            Project(tmp_path / "tight", cache_gb=budget / 1e9, **config),
        )
        roomy.run()
        expected = sorted(json.dumps(request.body) for request in server.take())
        tight.snakemake()
        assert len(expected) == 6 and sorted(json.dumps(request.body) for request in server.take()) == expected
    assert budget / 4 < max(peaks) <= budget < cache_bytes(roomy.results / "cache") / 5
    assert "the cache is full" in tight.logs("b/prepare-*") and tight.scores("b", "s") == roomy.scores("b", "s")
    tight.config["cache_gb"] = 100
    assert "Nothing to be done" in tight.snakemake("--dry-run")
