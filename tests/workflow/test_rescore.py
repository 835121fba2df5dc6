"""A results folder on another machine."""

import shutil

import pytest

from avtempo.cli import main
from support import ovo_bench
from support.clips import clock_video
from support.project import Project
from support.server import error
from support.trace import record, trace_release


def configured(project, server):
    trace_release(project.folder / "data", [record("a"), record("b"), record("c", "Cat3")])
    clock_video(project.folder / "data/media/a.mp4", 6)
    (project.folder / "data/cat1.j2").write_text("In my own words: {{ question }}")
    trace = {"format": "avtrace", "annotations": "data/test.json", "media": "data/media", "sha256": "any"}
    project.env["M_KEY"] = "a-long-secret"
    project.config |= {
        "models": {"m": server.model(api_key_env="M_KEY")},
        "systems": {"s": {"strategy": "offline", "model": "m", "input": {"max_frames": 2, "audio": False}}},
        "benchmarks": {"trace": trace | {"prompts": {"cat1": "data/cat1.j2"}}, "again": {"responses_from": "trace"}},
    }
    return project


def test_results_alone_are_rescored_and_a_run_without_the_data_loses_nothing(project, serve, tmp_path):
    server = serve(
        lambda request: "2.5" if "Question a" in request.text else "no" if "Question c" in request.text else "5"
    )
    configured(project, server).run()
    before = project.rows("report/metrics.parquet")
    assert len(server.take()) == 3 and project.metrics("trace", "s")["Cat1", "acc@1s"]["value"] == 0.5

    elsewhere = Project(tmp_path / "elsewhere", **project.config)
    shutil.copytree(project.results, elsewhere.results, copy_function=shutil.copy)
    shutil.rmtree(project.folder)
    for path in elsewhere.results.glob("*/s/scores.parquet"):
        path.unlink()
    for name in ("report", "journal", "cache"):
        shutil.rmtree(elsewhere.results / name, ignore_errors=True)
    del elsewhere.config["benchmarks"]["trace"]["prompts"]

    assert "avtempo rescore" in elsewhere.avtempo("run", "my.yaml", ok=False)
    assert "0.500" in elsewhere.avtempo("rescore", "results")
    assert elsewhere.rows("report/metrics.parquet") == before and server.take() == []
    assert (elsewhere.results / "report/index.html").exists()


@pytest.mark.slow
def test_moved_with_its_data_it_makes_no_call_and_a_run_that_failed_is_not_rescored(project, serve, tmp_path):
    server = serve(lambda request: "2.5")
    configured(project, server).snakemake()
    before = project.rows("report/metrics.parquet")
    assert len(server.take()) == 3

    shutil.copytree(project.folder, tmp_path / "moved", copy_function=shutil.copy)
    shutil.rmtree(project.folder)
    moved = Project(tmp_path / "moved", **project.config)
    moved.avtempo("run", "my.yaml")
    assert moved.rows("report/metrics.parquet") == before and server.take() == []

    moved.env = project.env
    moved.config["models"]["m"]["revision"] = "next"
    server.reply = lambda request: error(503)
    moved.avtempo("run", "my.yaml", ok=False)
    assert "are out of date: the last run did not finish" in moved.avtempo("rescore", ok=False)
    assert not (moved.results / "report").exists()


@pytest.mark.slow
def test_old_grades_are_never_scored_with_the_tables_of_a_partial_run(project, serve):
    configured(project, serve(lambda request: "2.5")).run()
    before = project.rows("report/metrics.parquet")
    project.config["benchmarks"]["trace"]["limit"] = 1
    project.snakemake("trace/items.parquet")
    assert "a run of some steps alone has changed tables" in project.avtempo("rescore", ok=False)
    assert project.rows("report/metrics.parquet") == before

    project.run()
    project.avtempo("rescore", "my.yaml")
    assert project.metrics("trace", "s")["Cat1", "acc@1s"]["n"] == 1


def test_another_folder_is_refused(tmp_path, capsys):
    assert main(["rescore", str(tmp_path)]) == 1
    assert "is no results folder" in capsys.readouterr().err and not list(tmp_path.iterdir())


def two_configs(project):
    """A and B share a results folder, and B has run last."""
    trace_release(project.folder / "data", [record("a", "Cat3", answer="yes")])
    project.config["benchmarks"] = {"trace": {"format": "avtrace", "annotations": "data/test.json", "sha256": "any"}}
    for name, response in (("A", "no"), ("B", "yes")):
        project.config["systems"] = {"s": {"strategy": "constant", "response": response}}
        project.run()
        project.save().rename(project.folder / f"{name}.yaml")


@pytest.mark.parametrize("moved", [False, True])
def test_a_config_is_never_shown_the_numbers_of_another(project, tmp_path, monkeypatch, capsys, moved):
    two_configs(project)
    monkeypatch.chdir(project.folder.rename(tmp_path / "moved") if moved else project.folder)
    for command in ("rescore", "view"):
        assert main([command, "A.yaml"]) == 1
        printed = capsys.readouterr()
        assert "of another config, which differs in:\n  - systems.s.response\n" in printed.err and not printed.out
    assert main(["rescore", "B.yaml"]) == 0 and "1.000" in capsys.readouterr().out


def test_a_format_whose_export_reads_the_annotations_is_rescored_without_them(project):
    entry = ovo_bench.write_annotations(project.folder / "data")
    project.config |= {"systems": {"s": {"strategy": "constant", "response": "A"}}, "benchmarks": {"b": entry}}
    project.run()
    before, exported = project.rows("report/metrics.parquet"), project.results / "b/s/official/results.json"
    shutil.rmtree(project.folder / "data")
    assert main(["rescore", str(project.results)]) == 0
    assert project.rows("report/metrics.parquet") == before and exported.is_file()
