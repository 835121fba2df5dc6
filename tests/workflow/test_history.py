"""Each run's scores are kept, and one run alone is compared with the run before."""

import shutil

import pytest

import avtempo
from avtempo.cli import main
from support.project import REPOSITORY
from support.runs import choices, configured, ran


def change(*runs):
    row = avtempo.compare(*runs).differences.query("task == 'choice'").iloc[0]
    return row["old"], row["new"]


def kept(project):
    return sorted(path.name for path in project.results.glob("_runs/*.json"))


def test_a_run_is_compared_with_the_last_one_that_differs(tmp_path, monkeypatch, capsys):
    project = ran(tmp_path, choices(4), {"mine": "ABBB"})
    with pytest.raises(avtempo.Stop, match="holds no earlier run"):
        avtempo.compare(project.results)
    files = len(list(project.results.glob("_runs/files/*")))
    project = ran(tmp_path, choices(4), {"mine": "AABB"})
    assert len(list(project.results.glob("_runs/files/*"))) <= files + 3  # scores, replies and provenance
    second = avtempo.load(project.results)

    project.config["note"] = "Nothing that a score depends on."
    project.run()
    avtempo.rescore(project.results)
    monkeypatch.chdir(tmp_path)
    assert kept(project) == ["1.json", "2.json"] and main(["compare", "my.yaml"]) == 0
    printed = capsys.readouterr().out
    assert "_runs/1.json" in printed and 'better q1: "B" -> "A"' in printed

    broken = configured(tmp_path, choices(4), {"mine": "AAAAA"})
    broken.run(ok=False)
    with pytest.raises(avtempo.Stop, match="did not finish"):
        avtempo.compare(project.results)
    ran(tmp_path, choices(4), {"mine": "AAAB"})
    shutil.move(project.results, "moved")
    assert [change("moved"), change("moved/_runs/1.json", "moved")] == [(50, 75), (25, 75)]
    shutil.move("moved", project.results)
    assert change(second) == (25, 50)
    shutil.rmtree(project.results / "_runs/files")
    with pytest.raises(avtempo.Stop, match=r"2\.json cannot be read"):
        avtempo.compare(project.results)


def test_scores_that_were_never_kept_outlast_a_run_that_fails(tmp_path):
    project = ran(tmp_path, choices(4), {"mine": "ABBB"})
    shutil.rmtree(project.results / "_runs")
    configured(tmp_path, choices(4), {"mine": "AAAAA"}).run(ok=False)
    assert not (project.results / "quiz/mine/scores.parquet").exists()
    assert change(ran(tmp_path, choices(4), {"mine": "AAAA"}).results) == (25, 100)


@pytest.mark.slow
def test_the_scores_of_the_first_release_outlast_a_rescore(project):
    fixture = REPOSITORY / "tests/fixtures/results-v1"
    shutil.copytree(fixture, project.results)
    avtempo.rescore(project.results)
    found = avtempo.compare(project.results / "_runs/1.json", fixture)
    assert set(found.differences.benchmark) == {"trace", "arena", "duplex"}
    assert set(found.differences.difference.dropna()) == {0} and found.settings.empty


@pytest.mark.slow
def test_the_workflow_keeps_its_run_and_running_every_job_again_changes_nothing(tmp_path):
    project = configured(tmp_path, choices(4), {"mine": {"strategy": "constant", "response": "B"}})
    project.run()
    project.config["systems"]["mine"]["response"] = "A"
    project.avtempo("run", "my.yaml")
    assert kept(project) == ["1.json", "2.json"]
    project.run()
    assert kept(project) == ["1.json", "2.json"] and change(project.results) == (0, 100)
