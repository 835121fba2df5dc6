"""Systems on one model share a process, and the run shows its progress."""

import os
import pty
import re
import subprocess
import threading
from contextlib import suppress

import pytest

from avtempo.config.load import load_config
from avtempo.core import layout, tables
from avtempo.core.errors import Stop
from avtempo.stages.together import infer_together
from avtempo.workflow.job import read_sharers
from avtempo.workflow.job_settings import write_settings
from avtempo.workflow.together import joint_jobs
from support.clips import clock_video
from support.project import BIN, Project
from support.server import error
from support.trace import record, trace_release

SWEEP = {"strategy": "offline", "model": "m", "input": {"video": "none", "audio": False}}


def configure(project, model, seeds):
    project.config |= {
        "models": {"m": model},
        "systems": {"s": SWEEP | {"sweep": {"params.seed": seeds}}},
        "benchmarks": {"b": trace_release(project.folder / "data", [record("a"), record("b")])},
    }


def on_a_terminal(project, when_shown):
    """What `avtempo run` prints there. `when_shown` gets all of it so far, as it grows."""
    ours, theirs = pty.openpty()
    command, printed = [BIN / "avtempo", "run", project.save()], ""
    with subprocess.Popen(command, cwd=project.folder, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                when_shown(printed := printed + chunk.decode(errors="replace"))
    os.close(ours)
    assert process.returncode == 0, printed
    return printed


@pytest.mark.slow
def test_a_sweep_keeps_its_model_busy_and_each_system_stays_its_own(project, serve, tmp_path):
    all_in_flight, shown = threading.Barrier(6), threading.Event()

    def reply(request):
        all_in_flight.wait(120)
        if request.body["seed"] == 3:
            shown.wait(60)
        return f"{request.body['seed']}.5"

    server = serve(reply)
    model = server.model(concurrency=6, input_cost_per_token=0.001, output_cost_per_token=0)
    configure(project, model, [1, 2, 3])
    progress = re.compile(r"Answering 4/6 items[^\r]*; 6 calls, \$0\.40 so far")
    assert progress.search(on_a_terminal(project, lambda text: progress.search(text) and shown.set()))
    assert len(server.take()) == 6

    server.reply = lambda request: f"{request.body['seed']}.5"
    one_by_one = Project(tmp_path / "apart")
    configure(one_by_one, model, [1, 2, 3])
    one_by_one.run()
    assert len(server.take()) == 6
    assert project.rows("report/metrics.parquet") == one_by_one.rows("report/metrics.parquet")
    assert project.metrics("b", "s-2")["Cat1", "acc@1s"]["value"] == 1

    project.config["systems"]["s"]["sweep"]["params.seed"] += [4, 5]
    assert "rule together" not in project.snakemake("b/s-4/responses.parquet", "--dry-run"), "it would pay for s-5"
    assert "rule together" not in project.snakemake("--keep-going", "--dry-run")
    server.reply = lambda request: error(500) if request.body["seed"] == 5 else "2.5"
    printed = project.avtempo("run", "my.yaml", ok=False)
    assert "2 items got no response from s-5" in printed and "s-4" not in printed and "infer-s-1" not in printed
    assert not (project.results / "report").exists()
    server.take()

    server.reply = lambda request: "2.5"
    assert "infer-s-1" not in project.avtempo("run", "my.yaml")
    assert [request.body["seed"] for request in server.take()] == [5, 5]
    assert "Nothing to be done" in project.avtempo("run", "my.yaml")


@pytest.mark.parametrize(
    ("model", "system", "expected"),
    [
        ({}, {}, True),
        ({}, {"clock": "real"}, False),
        ({"max_cost": 1, "input_cost_per_token": 1, "output_cost_per_token": 1}, {}, False),
        ({"api_base": None, "serve": "server --port {port}", "replicas": 2}, {}, False),
    ],
)
def test_systems_stay_apart_where_sharing_would_change_a_score_a_cap_or_leave_a_replica_idle(
    project, model, system, expected
):
    configure(project, {"model": "hosted_vllm/m", "api_base": "http://127.0.0.1:9/v1"} | model, [1, 2])
    project.config["systems"]["s"] |= system
    assert is_joint(project) == expected


def is_joint(project):
    return bool(joint_jobs(load_config([project.save()], project.folder)))


def test_systems_stay_apart_on_request_with_other_search_engines_and_where_latency_is_scored(project):
    configure(project, {"model": "hosted_vllm/m", "api_base": "http://127.0.0.1:9/v1"}, [1, 2])
    plain = dict(project.config)
    searching = SWEEP | {"search": {"backend": "searxng"}}
    engines = {"search.api_base": ["http://127.0.0.1:9/a", "http://127.0.0.1:9/b"]}
    duplex = {"format": "omni-duplexeval", "judge": "lexical", "annotations": "data", "question": "text"}
    for changes, expected in [
        ({"together": False}, False),
        ({"systems": {"s": searching | {"sweep": engines}}}, False),
        ({"benchmarks": {"b": duplex}}, True),
        ({"benchmarks": {"b": duplex, "timed": {"responses_from": "b", "add_latency": True}}}, False),
    ]:
        project.config = plain | changes
        assert is_joint(project) == expected, changes


def run_together(project):
    """The joint job in this process, once the stages before it have run."""
    project.run("b/items.parquet", "b/media.parquet")
    config = load_config([project.save()], project.folder)
    members = read_sharers(config.folder, config.folder / write_settings(config)["b/infer/_m/0"])
    infer_together("b/infer/_m/0", members, project.results / "b/items.parquet", project.results / "done")


def test_a_fatal_error_names_the_system_that_met_it(project, serve):
    configure(project, serve(lambda request: error(401) if request.body["seed"] == 2 else "2.5").model(), [1, 2, 3])
    clock_video(project.folder / "data/media/a.mp4", 6)
    with pytest.raises(Stop, match="The call was made by s-2"):
        run_together(project)


def test_systems_that_share_a_call_both_sign_its_compressed_sound(project, serve):
    server = serve(lambda request: "2.5")
    configure(project, server.model(max_request_mb=0.1), [])
    project.config["systems"]["s"] = SWEEP | {"input": {"video": "none"}, "sweep": {"input.max_frames": [8, 16]}}
    clock_video(project.folder / "data/media/a.mp4", 6)
    run_together(project)
    assert len(server.take()) == 2
    for system in ("s-8", "s-16"):
        notes = tables.read_notes(project.results / layout.made_together(f"b/infer/{system}/0"))
        assert notes["signature"]["sound"] == "mp3<=0.1MB"
