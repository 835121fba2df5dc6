import json

import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from avtempo.benchmarks.omni_duplexeval import DESCRIPTIONS, REMINDERS, TASKS, release
from avtempo.benchmarks.omni_duplexeval.embedded import extract
from avtempo.config.schema import Config
from avtempo.core.errors import Stop
from avtempo.demo.duplex import hum
from support.duplex import benchmark, row, write_release
from support.hub import LOCATION, REPOSITORY, Hub
from support.media import ffmpeg


@pytest.fixture(autouse=True)
def _in_a_results_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(splits, folder="release", **settings):
    return release.load(benchmark(write_release(folder, splits), **settings))


def test_all_nine_tasks_load_and_items_hold_nothing_of_the_answers():
    loaded = load({task: [row("007", reminder1="15.0", reminder2=" 20 ", speech=(1, 2.5))] for task in TASKS})
    assert [item.id for item in loaded.items] == [f"{task}/007" for task in TASKS]
    assert [(item.kind, item.repeats) for item in loaded.items[5:]] == [
        ("narrate", False),
        ("watch", True),
        ("watch", True),
        ("narrate", False),
    ]
    assert {(item.prompt, item.time, item.until, item.voice) for item in loaded.items} == {
        ("Name each colour.", 2.5, None, None)
    }
    assert [reference.answer["events"] for reference in loaded.references[5:]] == [[], [15, 20], [15, 20], []]
    assert not any(reference.notice for reference in loaded.references)


def test_a_spoken_question_is_not_given_as_text_unless_it_is_silent():
    rows = [row(1, speech=(1, 2)), row(2, speech=(0, 0)), row(3)]
    loaded = load({"RTD_OCR": rows}, question="speech")
    spoken, *unspoken = loaded.items
    assert (spoken.voice, spoken.time) == ("RTD_OCR/1.question.wav", None)
    assert "colour" not in spoken.prompt
    assert [(item.prompt, item.voice, item.time) for item in unspoken] == [("Name each colour.", None, None)] * 2
    assert [reference.notice for reference in loaded.references] == ["", release.NO_SPEECH, release.NO_SPEECH]


def test_the_end_of_quiet_speech_is_found_in_a_lossy_stereo_file(tmp_path):
    (tmp_path / "in.wav").write_bytes(hum(6, 2, 4))
    ffmpeg("-i", tmp_path / "in.wav", "-af", "volume=0.05", "-ar", "44100", "-ac", "2", tmp_path / "out.mp3")
    (item,) = load({"RTD_OCR": [row(1, question_audio=(tmp_path / "out.mp3").read_bytes())]}).items
    assert item.time == pytest.approx(4, abs=0.06)


def test_oddities_are_noticed():
    rows = [row(1, speech=(0, 1)), row(2, reminder1="31", speech=(0, 1)), row(3, reminder1="2", speech=(11, 13))]
    found = [(reference.notice, reference.last_span) for reference in load({"PR_event_reminder": rows}).references]
    assert found == [(release.NO_TIME, ()), ("", (31, 31)), (release.LATE_QUESTION, (2, 2))]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (row("../../out"), "cannot be the name of a file"),
        (row("a\\b"), "cannot be the name of a file"),
        (row(".."), "cannot be the name of a file"),
        (row("1.meta"), "cannot be the name of a file"),
        (row("长" * 100), "cannot be the name of a file"),
        (row(2, reminder1="0:15"), "(id PR_event_reminder/2): reminder1: '0:15'"),
        (row(2, reminder2="-1"), "(id PR_event_reminder/2): reminder2"),
        (row(2, " "), "(id PR_event_reminder/2): question_text"),
        (row(2, video_duration=float("nan")), "(id PR_event_reminder/2): video_duration"),
        (row(2, question_audio=b"not sound"), "(id PR_event_reminder/2): question_audio: cannot be read"),
    ],
)
def test_a_bad_row_is_named_and_still_counts(bad, message):
    loaded = load({"PR_event_reminder": [row(1), bad]})
    (fault,) = loaded.faults
    assert fault.startswith("PR_event_reminder-00000-of-00001.parquet, row 2")
    assert message in fault
    assert ([item.id for item in loaded.items], len(loaded.faulty)) == (["PR_event_reminder/1"], 1)


def test_a_repeated_id_and_a_correction_with_no_answer_are_bad():
    loaded = load({"PR_correction": [row(1), row(1), row(2, answer1="", answer2="Red.")]})
    assert (len(loaded.faults), len(loaded.faulty), loaded.items) == (3, 2, [])


def test_tasks_and_limit_pick_items_and_a_larger_limit_holds_a_smaller():
    splits = {task: [row(number) for number in range(6)] for task in ("RTD_OCR", "RTD_Omni")}
    two, four = (load(splits, tasks="rtd_ocr", limit=limit) for limit in (2, 4))
    assert {item.id for item in two.items} < {item.id for item in four.items}
    assert {*(item.id for item in two.items), *two.left_out} == {f"RTD_OCR/{number}" for number in range(6)}
    assert (len(two.items), len(four.items)) == (2, 4)
    assert (benchmark(tasks=["PR"]).tasks, benchmark(tasks="rtd").tasks) == (REMINDERS, DESCRIPTIONS)
    with pytest.raises(ValidationError, match="Did you mean 'RTD_counting'"):
        benchmark(tasks=["RTD_count"])


def test_releases_that_cannot_be_used_are_refused_by_name():
    with pytest.raises(Stop, match="'RTD_dancing', which is no task"):
        load({"RTD_OCR": [row(1)], "RTD_dancing": [row(1)]}, "unknown")
    with pytest.raises(Stop, match="no file of RTD_Omni"):
        load({"RTD_OCR": [row(1)]}, tasks=["RTD_Omni"])
    with pytest.raises(Stop, match="has SHA-256"):
        load({"RTD_OCR": [row(1)]}, sha256="0" * 64)
    folder = write_release("parts", {"RTD_OCR": [row(1), row(2)]}, shards=2)
    first, second = sorted(folder.glob("data/*"))
    assert len(release.load(benchmark(folder / "data")).items) == 2
    assert len(release.load(benchmark(second)).items) == 1
    pq.write_table(pq.read_table(second).drop_columns("question_text"), second)
    with pytest.raises(Stop, match="has no column question_text"):
        release.load(benchmark(folder))
    first.write_bytes(first.read_bytes()[:-50])
    with pytest.raises(Stop, match=r"00000-of-00002\.parquet cannot be read as Parquet"):
        release.load(benchmark(folder))
    first.unlink()
    with pytest.raises(Stop, match="lacks RTD_OCR-00000-of-00002"):
        release.load(benchmark(folder))


def test_only_the_files_asked_for_are_extracted_and_only_when_they_change(tmp_path):
    def write(version):
        rows = [row(number) | {"video": f"{version} {number}".encode()} for number in (*range(7), "../../out")]
        return benchmark(write_release("release", {"RTD_OCR": [*rows, row(9)]}, shards=2))

    folder, names = tmp_path / "media", [f"RTD_OCR/{name}.mp4" for name in (1, 6, 9, "../../out")]
    found = extract(write("old"), names, folder)
    assert {name: path.read_text() for name, path in found.items()} == {names[0]: "old 1", names[1]: "old 6"}
    assert set(tmp_path.rglob("*.mp4")) == set(found.values())

    untouched = found[names[0]].stat().st_ino
    found[names[1]].write_text("damaged")
    assert extract(write("old"), names, folder)[names[1]].read_text() == "old 6"
    assert found[names[0]].stat().st_ino == untouched
    assert extract(write("new"), names, folder)[names[0]].read_text() == "new 1"


class ListingHub(Hub):
    def respond(self, request):
        if not request.name.startswith(f"api/datasets/{REPOSITORY}/tree/"):
            return super().respond(request)
        listed = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in self.files.items()]
        return 200, {"Content-Type": "application/json"}, json.dumps(listed).encode()


def test_only_the_chosen_splits_come_from_hugging_face_and_then_work_offline(tmp_path, monkeypatch):
    from huggingface_hub import constants, hf_api

    folder = write_release("release", {task: [row(1), row(2)] for task in ("RTD_OCR", "RTD_Omni")}, shards=2)
    files = {f"data/{path.name}": path.read_bytes() for path in folder.glob("data/*")}
    with ListingHub(files | {"README.md": b"card"}) as hub:
        hub.use(monkeypatch, tmp_path / "hub")
        monkeypatch.setattr(hf_api.api, "endpoint", hub.url)
        fetched = release.load(benchmark(LOCATION, tasks=["RTD_OCR"]))
        assert hub.downloads() == [f"data/RTD_OCR-0000{number}-of-00002.parquet" for number in (0, 1)]
        assert fetched == release.load(benchmark(folder, tasks=["RTD_OCR"]))

        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        assert release.load(benchmark(LOCATION, tasks=["RTD_OCR"])) == fetched
        with pytest.raises(Stop, match="could not be fetched"):
            release.load(benchmark(LOCATION))


def conflicts(model, system=None, **settings):
    entry = {"format": "omni-duplexeval", "judge": "lexical", "annotations": "unused", **settings}
    config = {"models": {"m": model}, "systems": {"s": system or {"strategy": "silent"}}, "benchmarks": {"b": entry}}
    return " ".join(message for _, message in Config.model_validate(config).conflicts())


@pytest.mark.parametrize("deaf", [{"model": "hosted_vllm/vl", "hears": False}, {"model": "anthropic/claude"}])
def test_a_judge_that_cannot_hear_is_refused_only_where_it_would_have_to(deaf):
    assert "set `judge_sound: false`" in conflicts(deaf, judge="m")
    for way_out in ({"judge_sound": False}, {"protocol": "released"}, {"tasks": "PR"}):
        assert conflicts(deaf, judge="m", **way_out) == ""
        assert benchmark(judge="m", **way_out).signature()["judge_sound"] == "off"
    assert conflicts({"model": "gemini/flash"}, judge="m") == ""
    assert benchmark(judge="m").signature()["judge_sound"] == "on"


def test_a_model_that_gets_no_sound_cannot_be_asked_by_speech():
    model, system = {"model": "hosted_vllm/omni"}, {"strategy": "recent_window", "model": "m"}
    assert conflicts(model, system, question="speech") == ""
    assert "'s' gets no sound" in conflicts(model, system | {"input": {"audio": False}}, question="speech")
