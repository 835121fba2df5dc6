"""Where clips, imports, systems that take no media and the normalizer meet."""

import json

import openpyxl
import pytest

import avtempo
from support.clips import clock_video
from support.project import Project, write_lines
from support.server import Completion

BLIND = {"strategy": "offline", "model": "m", "input": {"video": "none", "audio": False}}
ROW = {"video": "v.mp4", "question": "Which?", "options": ["red", "green", "blue"], "answer": "A"}


def configured(project, rows, systems, **settings):
    table = write_lines(project.folder / "q.jsonl", rows)
    project.config |= {"systems": systems, "benchmarks": {"b": {"format": "table", "annotations": table, **settings}}}
    return project


def importing(project, rows, lines, **settings):
    system = {"strategy": "imported", "path": write_lines(project.folder / "r.jsonl", lines)}
    return configured(project, rows, {"s": system}, **settings)


def accuracies(project):
    return [value for _, value in sorted(project.scores("b", "s").items())]


@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_a_reply_that_was_cut_short_is_still_wrong_when_it_is_imported(tmp_path, serve, finish):
    server, rows = serve(lambda request: Completion("Let me think about", finish)), [ROW | {"duration": 5}]
    first = Project(tmp_path / "first", models={"m": server.model(params={"max_tokens": 4})})
    configured(first, rows, {"s": BLIND}).run()
    second = configured(Project(tmp_path / "second"), rows, {"s": {"strategy": "imported", "path": first.results}})
    second.run()
    lines = importing(Project(tmp_path / "lines"), rows, [{"id": 1, "response": "Let me", "finish_reason": finish}])
    lines.run()
    assert accuracies(first) == accuracies(second) == accuracies(lines) == [0]


def test_lines_follow_their_clips_and_stop_if_they_do_not_name_them(project):
    clips = [{"start": 0, "end": 15, "answer": "A"}, {"start": 10, "end": 15, "answer": "B"}]
    rows = [*(ROW | clip for clip in clips), ROW | {"question": "Other?"}]
    lines = [row | {"id": number, "response": row["answer"]} for number, row in enumerate(rows, 1)]
    importing(project, rows[::-1], lines).run()
    assert accuracies(project) == [100] * 3
    bare = [{key: value for key, value in line.items() if key not in ("start", "end")} for line in lines]
    assert "it may answer id 2 or 3" in importing(project, rows[::-1], bare).run(ok=False)


@pytest.mark.parametrize(
    "options", [{"options": "['blue' 'green' 'red']"}, {"Option A": "blue", "option_b": "green", "option_c": "red"}]
)
def test_a_line_may_give_its_options_as_a_table_does(project, options):
    importing(project, [ROW], [{"id": 1, "response": "C", **options}]).run()
    assert accuracies(project) == [100]


def test_a_line_may_use_the_tables_own_headers(project):
    rows = [{"Film": f"{name}.mp4", "Text": "Which?", "options": "x|y", "answer": name} for name in "AB"]
    lines = [{"id": number, "Film": row["Film"], "response": row["answer"]} for number, row in enumerate(rows, 1)]
    importing(project, rows[::-1], lines, columns={"video": "Film", "question": "Text"}).run()
    assert accuracies(project) == [100, 100]


@pytest.mark.parametrize("sign", [{"success": False}, {"error_message": "429 rate limit"}, {"status_code": 429}])
def test_other_signs_of_a_failed_call(project, sign):
    importing(project, [ROW], [{"id": 1, "response": "", **sign}]).run()
    assert project.responses("b", "s")["1"]["status"] == "failed"


def test_a_text_only_system_gets_the_length_of_a_clip_from_the_file(project, serve):
    server = serve(lambda request: "A")
    project.config["models"] = {"m": server.model()}
    clock_video(project.folder / "v.mp4", 6)
    said = configured(project, [ROW | {"start": 2000, "end": 2010}], {"s": BLIND}, media=".").run(ok=False)
    assert "its clip starts at 2000 s" in said and not server.count
    configured(project, [ROW | {"start": 4, "end": 19}], {"s": BLIND}, media=".").run()
    assert "lasts 2 s" in server.take()[0].text


def test_prior_draws_anew_for_each_clip_of_a_video(project):
    rows = [ROW | {"start": 3 * number, "end": 3 * number + 3} for number in range(24)]
    configured(project, rows, {"s": {"strategy": "prior"}}).run()
    assert 10 < sum(accuracies(project)) / 24 < 60


@pytest.mark.parametrize("column", [{"timestamp": [1, 5]}, {"timestamps": "00:01-00:05"}, {"query_times": 3}])
def test_unmapped_ranges_of_time_stop_the_run(project, column):
    said = configured(project, [ROW | column], {"s": {"strategy": "prior"}}).run(ok=False)
    assert f"{next(iter(column))!r}: add `columns:" in said


def test_a_formula_that_was_never_worked_out_is_no_empty_cell(project):
    book = openpyxl.Workbook()
    for row in (["video", "question", "options", "answer", "at"], ["v.mp4", "Which?", "x|y", "A", "=1+2"]):
        book.active.append(row)
    book.save(project.folder / "q.xlsx")
    configured(project, [], {"s": {"strategy": "prior"}}, annotations="q.xlsx")
    assert "cell E2 of Sheet, holds a formula" in project.run(ok=False)


def test_a_cap_keeps_no_room_for_a_normalizer_that_the_rules_spare(project, serve):
    server = serve(lambda request: "A")
    project.config["models"] = {"m": server.model(max_cost=1.05, input_cost_per_token=0.001, output_cost_per_token=0)}
    rows = [ROW | {"video": f"{number}.mp4", "duration": 5} for number in range(10)]
    configured(project, rows, {"s": BLIND}, normalizer="m").run()
    assert (accuracies(project), server.count) == ([100] * 10, 10)


def test_compare_finds_a_moved_row_and_tells_two_clips_apart(project):
    def ran(rows, replies):
        importing(project, rows, [{"id": n, "response": one} for n, one in enumerate(replies, 1)]).run()

    rows = [ROW | {"question": f"Q{number}?"} for number in range(3)]
    ran([*rows, ROW | {"start": 0, "end": 15}], "AAAA")
    ran([ROW | {"question": "New?"}, *rows, ROW | {"start": 10, "end": 15}], "AABAA")
    found = avtempo.compare(project.results)
    assert json.loads(found.flips[["id", "question", "new_reply"]].to_json(orient="values")) == [["3", "Q1?", "B"]]
    assert set(found.differences.n) == {3}
