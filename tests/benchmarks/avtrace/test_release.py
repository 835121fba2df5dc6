import json

import pytest

from avtempo.benchmarks.avtrace import AVTrace
from avtempo.benchmarks.avtrace.release import LEAK_NOTICE, load
from avtempo.core.errors import Stop
from avtempo.core.files import sha256
from support.trace import ANSWERS, record, trace_release


def loaded(folder, records, **settings):
    return load(AVTrace.model_validate(trace_release(folder, records, **settings)))


def next_step(observed_end, target_start):
    observed = [{"step": "a", "start": 0, "end": 1}, {"step": "b", "start": 1, "end": observed_end}]
    return {"observed_steps": observed, "target_step": {"event": "c", "start": target_start, "end": 30}}


@pytest.mark.parametrize(
    ("target", "cutoff", "notice"), [(20, 12, ""), (12.5, 11.5, ""), (10.4, 10, ""), (9, 10, LEAK_NOTICE)]
)
def test_the_cat4_cutoff(tmp_path, target, cutoff, notice):
    release = loaded(tmp_path, [record("1", "Cat4", duration=31.25, answer=next_step(10, target))])
    assert (release.items[0].time, release.references[0].notice) == (cutoff, notice)
    assert "31.25" not in release.items[0].prompt


@pytest.mark.parametrize("category", ["Cat1", "cat1", 1, "1", "Cat1_onset", "CAT1"])
def test_ways_to_write_a_category(tmp_path, category):
    (item,) = loaded(tmp_path, [record(7, answer=2.5) | {"category": category}]).items
    assert (item.id, item.task, item.source) == ("7", "Cat1", "tests/a.mp4")


def test_other_spellings_load_the_same(tmp_path):
    records = [record(f"00{number}", category) for number, category in enumerate(ANSWERS)]
    clean = loaded(tmp_path, records)
    odd = [
        {key.upper(): value if isinstance(value, str) else json.dumps(value) for key, value in row.items()}
        for row in records
    ]
    odd[2]["ANSWER"] = "No"
    (tmp_path / "test.json").write_text("\r\n\r\n".join(map(json.dumps, odd)), encoding="utf-8-sig")
    again = load(AVTrace(format="avtrace", annotations=str(tmp_path), sha256="any"))
    assert (again.faults, again.items, again.references) == ([], clean.items, clean.references)


def test_every_bad_record_is_named(tmp_path):
    bad = {
        "no-answer": ({"answer": None}, "answer: None is not of type 'number'"),
        "nan": ({"answer": float("nan")}, "answer"),
        "cat": ({"category": "Cat10"}, "none of Cat1 to Cat7"),
        "path": ({"video_path": "../a.mp4"}, "leaves the media folder"),
        "root": ({"video_path": "/a.mp4"}, "leaves the media folder"),
        "span": ({"category": "Cat2", "answer": {"start": 3, "end": 1}}, "ends at 1, before its start"),
        "sync": ({"category": "Cat3", "answer": "maybe"}, "'maybe' is not one of"),
        "length": ({"duration": "1,500"}, "duration"),
    }
    records = [
        record("good"),
        record("twice"),
        record("twice"),
        *(record(name) | change for name, (change, _) in bad.items()),
    ]
    release = loaded(tmp_path, records)
    assert [item.id for item in release.items] == ["good"]
    assert all("more than once" in fault for fault in release.faults[:2])
    for fault, (name, (_, cause)) in zip(release.faults[2:], bad.items(), strict=True):
        assert f"(id {name})" in fault and cause in fault and fault.startswith("test.json, record ")


def test_the_digest_is_checked_before_anything_is_read(tmp_path):
    entry = trace_release(tmp_path, [record("1")])
    assert load(AVTrace.model_validate(entry | {"sha256": sha256(tmp_path / "test.json").upper()})).items
    (tmp_path / "test.json").write_text("not JSON")
    with pytest.raises(Stop, match="the official release has e33aa57c"):
        load(AVTrace.model_validate(entry | {"sha256": None}))
    with pytest.raises(Stop, match="the config expects 0000"):
        load(AVTrace.model_validate(entry | {"sha256": "0" * 64}))


def test_a_larger_limit_contains_a_smaller_whatever_the_order(tmp_path):
    items = loaded(
        tmp_path, [record(f"{category}-{n}", category) for category in ("Cat1", "Cat3") for n in range(20)]
    ).items

    def chosen(limit, among):
        return {item.id for item in AVTrace(format="avtrace", annotations=".", limit=limit).choose(among)}

    assert len(chosen(3, items)) == 6 and chosen(3, items) < chosen(8, items)
    assert chosen(3, items) == chosen(3, items[::-1]) != {item.id for item in items[:3] + items[20:23]}


def test_the_official_annotations_need_their_provenance(tmp_path, monkeypatch):
    benchmark = AVTrace.model_validate(trace_release(tmp_path, [record("1", "Cat1")]))
    (tmp_path / "provenance.jsonl").unlink()
    (item,) = load(benchmark).items
    assert item.source == item.video
    monkeypatch.setattr("avtempo.benchmarks.avtrace.release.OFFICIAL_SHA256", sha256(tmp_path / "test.json"))
    with pytest.raises(Stop, match=r"has no provenance\.jsonl"):
        load(benchmark)
