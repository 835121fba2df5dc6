"""A table with no ids gains a row. No call is made again, and no label is lost."""

import csv
import itertools
import json
import shutil

import pytest
import yaml

from avtempo.cli import main
from support.forecasts import new_calls
from support.project import REPOSITORY, write_lines
from support.server import error

ROWS = [{"video": f"v{n}.mp4", "question": f"Colour {n}?", "answer": "red", "duration": 5} for n in range(4)]
NEW = ROWS[0] | {"question": "What is new?"}


@pytest.fixture
def sampling(project, serve):
    """Runs a model that never says the same twice. Gives its replies, and how many calls it and the judge got."""
    numbers = itertools.count()
    model = serve(lambda request: f"red {next(numbers)}")
    judge = serve(lambda request: json.dumps({"reason": "it agrees", "correct": True}))
    project.config |= {
        "models": {"m": model.model(params={"temperature": 1}), "j": judge.model()},
        "systems": {"s": {"strategy": "offline", "model": "m", "input": {"video": "none", "audio": False}}},
    }

    def run(rows, name="b"):
        annotations = write_lines(project.folder / "q.jsonl", rows)
        project.config["benchmarks"] = {
            name: {"format": "table", "kind": "open", "annotations": annotations, "judge": "j"}
        }
        project.run()
        replies = [row["utterances"][0]["text"] for row in project.responses(name, "s").values()]
        return replies, (len(model.take()), len(judge.take()))

    return run


def test_only_new_rows_are_paid_for_and_identical_ones_get_samples_of_their_own(project, sampling):
    first, calls = sampling(ROWS)
    assert calls == (4, 4)
    replies, calls = sampling([NEW, *ROWS])
    assert calls == (1, 1) and replies[1:] == first and new_calls(project) == 0
    twice, calls = sampling([ROWS[2], *ROWS])
    assert calls == (1, 1) and len(set(twice)) == 5 and set(first) < set(twice)
    assert sampling([*ROWS[::-1], NEW], "renamed") == ([*first[::-1], replies[0]], (0, 0))
    in_a_folder = [row | {"video": f"clips/{row['video']}"} for row in [*ROWS[::-1], NEW]]
    assert sampling(in_a_folder, "renamed")[1] == (0, 0)


@pytest.mark.parametrize("is_of_release_0_2", [pytest.param(False, marks=pytest.mark.slow), True])
def test_labels_stay_with_their_rows(project, sampling, is_of_release_0_2):
    sampling(ROWS)
    assert main(["label", str(project.results)]) == 0
    with (sheet := project.results / "b/_labels/sample-1.csv").open(encoding="utf-8-sig") as file:
        marks = [f"{row['key']},{'no' if '2' in row['question'] else 'yes'}" for row in csv.DictReader(file)]
    sheet.write_text("\n".join(["key,label", *marks]))
    assert main(["label", str(project.results)]) == 0
    if is_of_release_0_2:
        shutil.rmtree(project.results / "journal/_items")
    assert sampling([NEW, *ROWS])[1] == (1, 1)
    assert project.rows("report/label-agreement.parquet")[0]["n_labels"] == 4
    assert [row["id"] for row in project.rows("report/label-disagreements.parquet")] == ["4"]


@pytest.mark.slow
def test_the_journal_of_release_0_1_serves_every_kind_of_system_after_all_ids_change(project, serve):
    stored, inputs = (REPOSITORY / "tests/fixtures" / name for name in ("systems-v1", "systems-v1-inputs"))
    server = serve(lambda request: error(401, "this request is not in the journal"))
    shutil.copytree(inputs, project.folder, dirs_exist_ok=True)
    shutil.copytree(stored / "journal", project.results / "journal")
    project.config = yaml.safe_load((inputs / "my.yaml").read_text())
    for model in project.config["models"].values():
        model["api_base"] = server.url
    project.config["benchmarks"]["trace"]["systems"].pop(4)  # its requests were wrong, and are made again
    project.run()
    values = [row["value"] for row in project.rows("report/metrics.parquet")]

    trace, arena = project.folder / "data/trace/test.json", project.folder / "data/arena/question.en.jsonl"
    records = json.loads(trace.read_text())
    trace.write_text(json.dumps([row | {"id": records[n - 1]["id"]} for n, row in enumerate(records)]))
    write_lines(arena, [row | {"qid": row["qid"] + 1} for row in map(json.loads, arena.read_text().splitlines())])
    project.run()
    assert server.count == 0 and not (project.folder / "loaded").exists()
    assert [row["value"] for row in project.rows("report/metrics.parquet")] == pytest.approx(values)
    assert all(row["first_id"] for name in ("trace", "arena") for row in project.rows(f"{name}/items.parquet"))
