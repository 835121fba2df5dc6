"""`avtempo compare` and `avtempo.compare`, on results folders that the real stages made."""

import csv
import shutil

import pytest

import avtempo
from avtempo.cli import main
from avtempo.report.bootstrap import holm
from support.arena import arena_release, question
from support.clips import clock_video
from support.project import Project, write_lines
from support.runs import choices, configured, ran

BEFORE, AFTER = "B" * 12 + "A" * 18, "A" * 12 + "B" + "A" * 17


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return ran(tmp_path_factory.mktemp("old"), choices(30), {"mine": BEFORE, "other": AFTER})


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return ran(tmp_path_factory.mktemp("new"), choices(30), {"mine": AFTER, "other": AFTER, "added": BEFORE})


def row_of(found, **wanted):
    (row,) = [row for row in found.differences.to_dict("records") if wanted.items() <= row.items()]
    return row


def words(text):
    return " ".join(text.split())


def test_a_difference_is_the_reports_own_and_p_is_corrected_over_the_rows(old, new):
    found = avtempo.compare(old.results, new.results)
    row = row_of(found, system="mine", task="choice")
    assert (row["old"], row["new"], row["n"]) == (60, pytest.approx(100 * 29 / 30), 30)
    (within,) = [one for one in old.rows("report/comparisons.parquet") if one["task"] == "choice"]
    assert [row[key] for key in ("difference", "ci_low", "ci_high", "p")] == pytest.approx(
        [-within["difference"], -within["ci_high"], -within["ci_low"], within["p"]]
    )
    main_rows = found.differences[found.differences.main]
    assert list(main_rows.p_holm) == holm(list(main_rows.p)) == [2 * row["p"], 1]

    flips = found.flips[["system", "id", "change", "old_reply", "new_reply", "question"]].values.tolist()
    assert flips[:2] == [
        ["mine", "q12", "worse", "A", "B", "Which is 12?"],
        ["mine", "q0", "better", "B", "A", "Which is 0?"],
    ]
    assert len(flips) == 13 and found.unpaired.empty
    assert "30 better - 12 items got better and 1 worse." in words(found.summary)
    assert "Systems with no partner: added in the new run." in found.summary


def test_only_items_with_the_same_question_and_a_score_in_both_runs_count(old, tmp_path):
    edits = {"q0": {"question": "Another?"}, "q1": {"answer": "B"}, "q2": {"options": ["blue", "red"]}}
    rows = [*choices(20, **edits), *choices(31)[30:]]
    new = ran(tmp_path, rows, {"renamed": "AAAx" + "A" * 16}, name="retitled")
    with pytest.raises(avtempo.Stop, match=r"mine, other in the old run; renamed in the new run. Name pairs with --s"):
        avtempo.compare(old.results, new.results)

    found = avtempo.compare(old.results, new.results, {"mine": "renamed"})
    row = row_of(found, task="choice", benchmark="retitled", old_benchmark="quiz")
    assert [row[key] for key in ("old", "new", "difference", "n", "n_total")] == [50, 100, 50, 16, 17]
    assert found.unpaired.groupby("cause").id.agg(list).to_dict() == {
        "only in the old run": [f"q{n}" for n in range(20, 30)],
        "only in the new run": ["q30"],
        "with another question": ["q0"],
        "with another reference": ["q1", "q2"],
        "failed in the new run": ["q3"],
    }
    assert set(found.flips.id) == {f"q{n}" for n in range(4, 12)}
    assert "16 of 17" in found.summary and "Left out: 1 item with another question (q0)." in found.summary
    assert "annotations" in set(found.settings.section)

    trusting = avtempo.compare(old.results, new.results, {"mine": "renamed"}, trust_ids=True)
    assert row_of(trusting, task="choice")["n"] == 19 and "Paired by id alone: 3 items" in trusting.summary


def test_a_loaded_run_outlasts_the_next_one_in_its_folder_and_limits_may_differ(tmp_path):
    project = ran(tmp_path, choices(30), {"mine": BEFORE}, limit=10)
    first = avtempo.load(project.results)
    project = ran(tmp_path, choices(30), {"tuned": "A" * 30})
    found = avtempo.compare(first, project.results)
    row = row_of(found, task="choice", old_system="mine", system="tuned")
    assert (row["old"], row["new"], row["n"]) == (first.metrics.value[0], 100, 10) and row["old"] < 100
    assert "benchmark quiz, limit: 10 -> not set" in found.summary
    with pytest.raises(avtempo.Stop, match="Give it once for the change since the run before"):
        avtempo.compare(project.results, project.results)


def test_moved_folders_differ_in_nothing(old, tmp_path):
    shutil.copytree(old.results, tmp_path / "kept")
    again = ran(tmp_path / "elsewhere", choices(30), {"mine": BEFORE, "other": AFTER})
    found = avtempo.compare(tmp_path / "kept", again.results)
    assert found.settings.empty and found.flips.empty and set(found.differences.p_holm) == {1}
    assert "No setting differs." in found.summary and found.flips.old.dtype == float


def test_nothing_shared_and_wrong_names_are_explained(old, tmp_path):
    rows = [row | {"question": "Translated?"} for row in choices(2)]
    new = ran(tmp_path, rows, {"mine": "xx"})
    with pytest.raises(avtempo.Stop, match="each of the 2 ids in common stands for something else; q0 has another q"):
        avtempo.compare(old.results, new.results)
    failed = avtempo.compare(old.results, new.results, trust_ids=True).differences
    assert failed[["old", "new", "difference", "p_holm"]].isna().all(axis=None) and list(failed.n) == [0, 0]
    with pytest.raises(avtempo.Stop, match=r"The old run has no system 'mien'\. Did you mean 'mine'"):
        avtempo.compare(old.results, new.results, {"mien": "mine"})
    with pytest.raises(avtempo.Stop, match="absent is no results folder"):
        avtempo.compare(old.results, tmp_path / "absent")


def test_alerts_show_their_times_and_a_total_needs_all_its_tasks(old, tmp_path):
    rows = [*(question(task, 5) for task in ("RTP", "HR", "Tool")), question("Pro", 1, ref_sec=8)]

    def run(name, tool, time):
        lines = [{"id": f"v1/{n}", "response": "red", "latency": time} for n in (1, 2, 3)]
        lines[2] |= tool
        lines.append({"id": "v1/4", "utterances": [{"text": "red \ud800", "start": time}]})
        systems = {"s": {"strategy": "imported", "path": write_lines(tmp_path / f"{name}.jsonl", lines)}}
        project = Project(tmp_path / name, systems=systems, benchmarks={"quiz": arena_release(tmp_path, rows, 10)})
        project.run()
        return project.results

    first, second = run("first", {"status": "unsupported"}, 3), run("second", {}, 8.5)
    found = avtempo.compare(first, second)
    assert found.flips[["id", "old_reply", "new_reply"]].values.tolist() == [
        ["v1/4", "[3 s] red \\ud800", "[8.5 s] red \\ud800"]
    ]
    pooled, latency = row_of(found, task="pooled", metric="accuracy"), row_of(found, task="HR", metric="latency")
    assert (pooled["n"], pooled["n_total"], str(pooled["difference"])) == (0, 3, "nan")
    assert (latency["difference"], latency["better"]) == (5.5, "lower")
    with pytest.raises(avtempo.Stop, match="format table and quiz has streamarena"):
        avtempo.compare(old.results, second, benchmarks={"quiz": "quiz"})


def test_settings_name_what_changed_and_no_secret(tmp_path, serve):
    server = serve(lambda request: {"correct": True, "reason": "fine"} if request.model == "judge" else "A")
    (tmp_path / "own.j2").write_text("Pick: {{ question }}")

    def run(name, model, fps, seconds, **settings):
        clock_video(tmp_path / name / "media/v0.mp4", seconds, fps=2, sound=False)
        system = {"strategy": "offline", "model": name, "input": {"fps": fps, "audio": False}}
        system["task_prompts"] = {"quiz": {"choice": tmp_path / "task.j2"}}
        (tmp_path / "task.j2").write_text(f"The {name} time: {{{{ question }}}}")
        project = configured(tmp_path / name, choices(1), {"s": system}, media="media", **settings)
        params = {"extra_headers": {"X-Token": f"secret-of-{name}", "X-Team": "secret-of-both"}}
        project.config["models"] = {name: server.model(params=params, **model), "j": server.model("hosted_vllm/judge")}
        project.run()
        return project.results

    first = run("first", {"revision": "step-1", "concurrency": 2}, 1, 5)
    second = run("second", {"revision": "step-2"}, 2, 5.5, judge="j", prompts={"choice": tmp_path / "own.j2"})
    found = avtempo.compare(first, second)
    rows = {(row.section, row.setting): (row.old, row.new) for row in found.settings.itertuples()}
    assert {key for key in rows if key[0] != "signature"} == {
        *{("system", "model"), ("system", "input.fps"), ("model", "revision"), ("prompts", "choice")},
        *{("model", "params.extra_headers.X-Token"), ("grader", "judge"), ("media", "v0.mp4")},
        ("prompts", "task_prompts"),
    }
    assert rows["model", "revision"] == ("step-1", "step-2") and rows["grader", "judge"] == ("", "j")
    assert "Not graded and scored alike (judge – -> judge#" in found.summary
    found.write(tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir() if "secret-of" in path.read_text()] == []


def test_the_command_takes_configs_and_pairs_and_writes_text_as_text(old, tmp_path, monkeypatch, capsys):
    project = ran(tmp_path, choices(30), {"mine": ["=1+1\x1b[2J\nAnswer: A or B"] * 30})
    monkeypatch.chdir(tmp_path)
    assert (
        main(["compare", str(old.results), "my.yaml", "--system", "mine", "--system", "other=mine", "-o", "out"]) == 0
    )
    printed = capsys.readouterr().out
    assert "other -> mine on quiz" in printed and "=1+1" in printed and "\x1b" not in printed
    with (tmp_path / "out/flips.csv").open(newline="") as file:
        flips = list(csv.DictReader(file))
    assert len(flips) == 18 + 29 and flips[0]["new_reply"].startswith("'=1+1")
    assert main(["compare", str(old.results), str(project.results), "-o", "my.yaml"]) == 1
    assert "cannot be written to the folder my.yaml" in capsys.readouterr().err
