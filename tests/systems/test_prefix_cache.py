"""A server's prefix cache reuses only what comes before the first difference between two requests."""

from itertools import takewhile

import pytest

from support.clips import clock_video
from support.driving import drive, item, make_system
from support.media import source
from support.server import ModelServer


def sent(tmp_path, items, family="hosted_vllm", **settings):
    system = make_system(strategy="offline", model="m", **settings)
    clock_video(tmp_path / "v.mp4", seconds=4)
    with ModelServer(lambda request: "yes") as server, source(tmp_path / "v.mp4", tmp_path / "cache") as media:
        drive(system, items, media.view(), {"m": server.model(f"{family}/m", api_key_env="KEY")}, tmp_path)
        return server.take()


def in_common(one, other):
    return [part for part, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one.parts, other.parts, strict=False))]


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("KEY", "for-the-stand-in")


@pytest.mark.parametrize("family", ["hosted_vllm", "gemini"])
@pytest.mark.parametrize(("video", "count"), [("frames", 5), ("file", 1)])
def test_questions_on_one_video_differ_only_after_its_media(tmp_path, family, video, count):
    questions = [item("1", prompt="When is the beep?"), item("2", prompt="Is it in sync?")]
    one, other = sent(tmp_path, questions, family, input={"video": video})
    assert one.text != other.text
    shared = in_common(one, other)
    assert sum(kind != "text" for kind, _ in shared) == sum(kind != "text" for kind, _ in one.parts) == count


def test_a_later_question_begins_with_the_frames_of_an_earlier_one(tmp_path):
    questions = [item(str(time), prompt=f"And at {time}?", time=time, conversation="c") for time in (2, 4)]
    early, late = sent(tmp_path, questions)
    shared = in_common(early, late)
    assert [value for kind, value in shared if kind == "image"] == early.images == late.images[:2]
