import pytest

from avtempo.core.errors import Stop
from avtempo.core.files import digest
from avtempo.models.journal import Journal

A, B, C = (digest(name) for name in "abc")


def written(folder, **replies):
    journal = Journal(folder)
    for name, text in replies.items():
        journal.add(digest(name), {"raw": text}, "job")
    journal.close()


def test_a_half_written_line_counts_as_absent(tmp_path):
    written(tmp_path, a="kept", b="cut off")
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-6])
    assert (Journal(tmp_path).get(A), Journal(tmp_path).get(B)) == ({"raw": "kept"}, None)
    written(tmp_path, b="again")
    assert Journal(tmp_path).get(B) == {"raw": "again"}


def test_damage_to_one_line_loses_no_other(tmp_path):
    written(tmp_path, a="1", b="2", c="3")
    (path,) = tmp_path.iterdir()
    first, second, third = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(first + second[:100] + b"\0\xff\n" + third)
    assert [Journal(tmp_path).get(key) for key in (A, B, C)] == [{"raw": "1"}, None, {"raw": "3"}]


def test_of_two_writers_the_earlier_stands(tmp_path):
    first, second = Journal(tmp_path), Journal(tmp_path)
    first.add(A, {"raw": "first"}, "job")
    second.add(A, {"raw": "second"}, "job")
    second.add(B, {"raw": "line\nbreak \u2028 \ud800"}, "job")
    assert len(list(tmp_path.iterdir())) == 2
    assert [Journal(tmp_path).get(key)["raw"] for key in (A, B)] == ["first", "line\nbreak \u2028 \ud800"]


def test_jobs_that_asked_the_same_at_once_each_replay_their_own_reply(tmp_path):
    for job in ("b/infer/one/0", "b/infer/other/0", "b/infer/other/1"):
        Journal(tmp_path).add(A, {"raw": job}, job)
    replayed = [Journal(tmp_path, job=f"b/infer/{name}/3").get(A)["raw"] for name in ("one", "other", "third")]
    assert replayed == ["b/infer/one/0", "b/infer/other/0", "b/infer/one/0"]
    joint = Journal(tmp_path, job="b/infer/_m/3")
    assert [joint.get(A, f"b/infer/{name}/3")["raw"] for name in ("one", "other", "third")] == replayed


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "later.jsonl").write_text('{"version": 99, "anything": 1}\n')
    with pytest.raises(Stop, match=r"later\.jsonl has journal format version 99"):
        Journal(tmp_path)
