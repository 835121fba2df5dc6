import json

from avtempo.media.info import Cue
from avtempo.media.view import View
from support.driving import item

BLANK = View.blank(5)
MODE = {"mode": "continuous"}
# Like a model that samples: what it says depends on a draw in this very pass, and on all that it has been given.
SAMPLER = """
    class Mine(Continuous):
        def start(self):
            self.draw, self.fed = random.random(), []
            note("start")
        def feed(self, view):
            self.fed.append(view.end)
            if view.end == 3 and Path("crash").exists():
                os._exit(7)
        def ask(self, turn, view):
            if turn.prompt == "too long":
                raise Unanswerable("it is too long")
            if turn.prompt == "bug":
                raise KeyError("oops")
            return json.dumps([self.draw, self.fed])
"""


def asks(conversation, *times, **more):
    return [item(f"{conversation}{time}", time=time, conversation=conversation, **more) for time in times]


def test_everything_is_fed_once_and_in_order(shop, clock):
    shop.write("""
        def told(method, view, *more):
            sound = view.sound and [view.sound.start, view.sound.end, len(view.sound.pcm) // 2]
            note(method, view.end, [f.time for f in view.frames], [c.text for c in view.captions], sound, *more)
        class Mine(Continuous):
            def start(self):
                pass
            def feed(self, view):
                time.sleep(0.02)
                told("feed", view)
            def ask(self, turn, view):
                told("ask", view, turn.number)
                return "answer"
            def poll(self, turn, view):
                told("poll", view, turn.number)
                return "now" if view.end == 4 else None
    """)
    items = [item("w", "watch", time=2.0, until=5.0, conversation="c"), *asks("c", 1.7, 5.0)]
    responses = shop.run(items, clock, input={"fps": 2, "transcript": True}, **MODE)
    assert [call[:4] + call[5:] for call in shop.calls] == [
        ["feed", 1, [0, 0.5], []],
        ["ask", 1.7, [1, 1.5], ["early"], 0],
        ["feed", 2, [1, 1.5], ["early"]],
        ["feed", 3, [2, 2.5], []],
        ["poll", 3, [], [], 1],
        ["feed", 4, [3, 3.5], ["late"]],
        ["poll", 4, [], [], 1],
        ["feed", 5, [4, 4.5], []],
        ["ask", 5, [], [], 2],
    ]
    sounds = [call[4] for call in shop.calls if call[0] == "feed"]
    assert [sound[0] for sound in sounds] == [0, *(sound[1] for sound in sounds[:-1])]
    assert all(sound[1] < second for second, sound in enumerate(sounds[:-1], 1))
    assert sum(sound[2] for sound in sounds) == 5 * 16_000
    (alert,) = responses["w"].utterances
    assert (alert.text, alert.start) == ("now", 4)
    assert alert.latency >= 0.02


def test_streams_take_turns_in_one_process_and_replay_without_it(shop):
    shop.write(SAMPLER)
    items = [*asks("a", 2, 4), *asks("b", 3)]
    first = shop.run(items, BLANK, **MODE)
    assert {name: json.loads(one.text)[1] for name, one in first.items()} == {
        "a2": [1, 2],
        "a4": [1, 2, 3, 4],
        "b3": [1, 2, 3],
    }
    assert (len(shop.loads), len(shop.calls)) == (1, 2)
    assert shop.run(items, BLANK, **MODE) == first
    assert shop.loads == []


def test_a_stream_that_broke_off_starts_again_and_the_others_do_not(shop):
    shop.write(SAMPLER)
    items = [*asks("a", 2, 4), *asks("b", 1)]
    (shop.folder / "crash").touch()
    first = shop.run(items, BLANK, **MODE)
    assert {name: one.status for name, one in first.items()} == {"a2": "ok", "a4": "failed", "b1": "ok"}
    assert "ended during `feed`, with status 7" in first["a4"].reason
    (shop.folder / "crash").unlink()
    second = shop.run(items, BLANK, **MODE)
    assert shop.calls == [["start"]]
    assert second["b1"] == first["b1"]
    (draw, _), (same_draw, fed) = (json.loads(second[name].text) for name in ("a2", "a4"))
    assert draw == same_draw != json.loads(first["a2"].text)[0]
    assert fed == [1, 2, 3, 4]
    assert shop.run(items, BLANK, **MODE) == second


def test_another_question_or_a_late_caption_makes_another_stream(shop):
    shop.write(SAMPLER)
    first = shop.run(asks("a", 2, 4), BLANK, **MODE)
    for items, view in ((asks("a", 2, 3, 4), BLANK), (asks("a", 2, 4), View.blank(5, [Cue("new", 3, 3.5)]))):
        responses = shop.run(items, view, **MODE)
        assert len({json.loads(one.text)[0] for one in responses.values()}) == 1
        assert responses["a2"].text != first["a2"].text
    assert shop.run(asks("a", 2, 4), BLANK, **MODE) == first


def test_after_an_exception_its_state_is_not_trusted_but_it_may_decline_a_question(shop):
    shop.write(SAMPLER)
    declining = [*asks("a", 1, prompt="too long"), *asks("a", 2)]
    responses = shop.run([*declining, *asks("b", 1, prompt="bug"), *asks("b", 1.5)], BLANK, skip=True, **MODE)
    assert [responses[name].status for name in ("a1", "a2", "b1", "b1.5")] == ["failed", "ok", "failed", "failed"]
    assert "the stream broke off before it" in responses["b1.5"].reason
    assert shop.run(declining, BLANK, **MODE) == {name: responses[name] for name in ("a1", "a2")}
    assert shop.loads == []


def test_a_finished_stream_that_lost_a_line_is_never_continued_without_its_state(shop):
    shop.write(SAMPLER)
    shop.run(asks("a", 2, 4), BLANK, **MODE)
    (journal,) = shop.folder.glob("journal/*/*.jsonl")
    lines = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join(lines[:-2] + lines[-1:]))
    assert "the journal lacks part" in shop.run(asks("a", 2, 4), BLANK, **MODE)["a4"].reason
    assert shop.loads == []
    assert json.loads(shop.run(asks("a", 2, 4), BLANK, **MODE)["a4"].text)[1] == [1, 2, 3, 4]
