"""What a streaming model needs: instructions in time, exact sound, speech in pieces, and answers over several steps."""

import json
from dataclasses import replace

import pytest

from avtempo.benchmarks.omni_duplexeval import OmniDuplexEval
from avtempo.benchmarks.omni_duplexeval.official import export
from avtempo.benchmarks.omni_duplexeval.spoken import sentences
from avtempo.media.view import View
from avtempo.scoring.alerts import first_alert
from avtempo.systems.driver import takes
from avtempo.systems.plugin.sessions import MOST_ANSWER_STEPS
from support.clips import clock_video
from support.driving import item, make_system
from support.media import source

MODE = {"mode": "continuous"}
RECORDER = """
    import array
    def told(method, view, *more):
        sound, loud = view.sound, []
        if sound:
            samples = enumerate(array.array("h", sound.pcm))
            loud = [sound.start + n / sound.rate for n, one in samples if abs(one) > 14000]
        note(method, {
            "end": view.end,
            "frames": [frame.time for frame in view.frames],
            "given": [[turn.prompt, turn.since, turn.number, turn.spoken] for turn in view.instructions],
            "samples": sound and len(sound.pcm) // 2,
            "span": sound and [sound.start, sound.end],
            "silent": not (sound and any(sound.pcm)),
            "loud_from": loud[:1],
        }, *more)
    class Mine(Continuous):
        def start(self):
            pass
        def feed(self, view):
            told("feed", view)
        def poll(self, turn, view):
            note("poll", {"end": view.end}, turn.number)
        def ask(self, turn, view):
            told("ask", view, [said.text for said in turn.said])
            pieces = json.loads(turn.prompt)
            return Reply(pieces[len(turn.said)], finish="unfinished" if len(turn.said) + 1 < len(pieces) else "stop")
"""
SPEAKER = """
    class Mine(Continuous):
        def start(self):
            pass
        def feed(self, view):
            pass
        def poll(self, turn, view):
            piece = json.loads(turn.prompt).get(str(int(view.end)))
            return piece and Reply(piece[0], finish=piece[1])
"""


def calls(shop, method):
    return [call[1:] for call in shop.calls if call[0] == method]


def test_an_instruction_comes_once_with_the_first_frames_that_follow_it(shop, clock):
    shop.write(RECORDER)
    items = [
        item("w", "watch", "Watch", time=1.0, until=4.0, conversation="c"),
        item("n", "narrate", "Tell", time=2.5, conversation="c", voice="v"),
    ]
    shop.run(items, clock, input={"fps": 2}, **MODE)
    assert [(feed["frames"], feed["given"]) for (feed,) in calls(shop, "feed")] == [
        ([0, 0.5], []),
        ([1, 1.5], [["Watch", 1.0, 0, False]]),
        ([2, 2.5], [["Tell", 2.5, 1, True]]),
        ([3, 3.5], []),
        ([4, 4.5], []),
    ]
    assert [(poll["end"], number) for poll, number in calls(shop, "poll")][:3] == [(2, 0), (3, 0), (3, 1)]


@pytest.mark.parametrize(("seconds", "period"), [(5, 1), (4.6, 1), (5, 0.5)])
def test_exact_sound_has_one_length_keeps_its_times_and_holds_nothing_from_the_future(shop, tmp_path, seconds, period):
    shop.write(RECORDER)
    with source(clock_video(tmp_path / "a.mp4", seconds, beeps=[3]), tmp_path / "cache") as opened:
        shop.run([item("n", "narrate")], opened.view(), exact_sound=True, period=period, **MODE)
    feeds = [feed for (feed,) in calls(shop, "feed")]
    assert {feed["samples"] for feed in feeds} == {16_000 * period}
    assert [feed["span"][0] for feed in feeds[1:]] == [feed["span"][1] for feed in feeds[:-1]]
    assert all(0 < feed["end"] - feed["span"][1] < 0.26 for feed in feeds[:-1])
    first_loud = next(feed for feed in feeds if feed["loud_from"])
    assert first_loud["end"] == 3 + period
    assert first_loud["loud_from"] == [pytest.approx(3, abs=0.02)]


def test_exact_sound_is_silence_where_there_is_no_sound_track(shop):
    shop.write(RECORDER)
    shop.run([item("n", "narrate")], View.blank(2), exact_sound=True, **MODE)
    assert [(feed["samples"], feed["silent"]) for (feed,) in calls(shop, "feed")] == [(16_000, True)] * 2


def test_an_answer_over_several_steps_gets_nothing_from_after_the_question(shop, clock):
    shop.write(RECORDER)
    items = [item("a", prompt=json.dumps(["<think>hm</th", "ink>Pur", "", "ple", " it is"]), time=2.7)]
    first = shop.run(items, clock, input={"fps": 2}, exact_sound=True, **MODE)
    assert (first["a"].text, first["a"].utterances[0].start) == ("Purple it is", 2.7)
    (opening, _), *later = calls(shop, "ask")
    assert (opening["frames"], opening["silent"]) == ([2, 2.5], False)
    assert [(one["end"], one["frames"], one["samples"], one["silent"]) for one, _ in later] == [
        (2.7, [], 16e3, True)
    ] * 4
    assert later[-1][1] == ["<think>hm</th", "ink>Pur", "", "ple"]
    assert shop.run(items, clock, input={"fps": 2}, exact_sound=True, **MODE) == first
    assert shop.loads == []


def test_an_answer_that_never_ends_is_not_scored(shop):
    shop.write(RECORDER)
    response = shop.run([item("a", prompt=json.dumps(["a"] * 500), time=1)], View.blank(2), **MODE)["a"]
    assert (response.status, response.text, len(response.calls)) == ("failed", "", MOST_ANSWER_STEPS)


def speak(shop, kind, script):
    shop.write(SPEAKER)
    return shop.run([item("i", kind, json.dumps(script))], View.blank(12), **MODE)["i"]


@pytest.mark.parametrize("protocol", ["paper", "released"])
def test_pieces_keep_their_spacing_and_their_times(shop, protocol):
    more = "unfinished"
    script = {1: ["Un", more], 2: ["", more], 3: ["likely", more], 4: [" ", more], 5: ["cats. 猫", more]}
    response = speak(shop, "narrate", script | {6: ["来了。", "stop"], 8: ["Then", more], 10: [" More. ", "stop"]})
    said = [(one.start, one.text) for one in response.utterances]
    assert said == [(1, "Un"), (3, "likely "), (5, "cats. 猫"), (6, "来了。"), (8, "Then"), (10, "More.")]
    assert response.text == "Unlikely cats. 猫来了。 Then More."
    benchmark = OmniDuplexEval(format="omni-duplexeval", annotations="unused", protocol=protocol)
    judged = [(one.text, one.start, one.end) for one in sentences(benchmark, response)]
    assert judged == [("Unlikely cats.", 1, 5), ("猫来了。", 5, 6), ("Then", 8, 8), ("More.", 10, 10)]


@pytest.mark.parametrize("ending", [{4: [" is red", "stop"]}, {4: [" is red", "unfinished"]}])
def test_an_alert_in_pieces_is_timed_by_its_first_and_heard_to_its_end(shop, ending):
    response = speak(shop, "watch", {2: ["The li", "unfinished"], 3: ["ght", "unfinished"], 7: ["No", "stop"]} | ending)
    alert = first_alert(response.utterances)
    assert (alert.text, alert.start, alert.end) == ("The light is red", 2, 4)
    assert response.text == alert.text


def test_thinking_in_pieces_is_no_alert(shop):
    script = {1: ["<think>not", "unfinished"], 2: [" yet</think>", "stop"], 4: ["<think>now", "unfinished"]}
    response = speak(shop, "watch", script | {5: ["</think>It is", "unfinished"], 6: [" red", "stop"]})
    assert [(one.start, one.text) for one in response.utterances] == [(5, "It is"), (6, " red")]


def test_a_slow_step_does_not_scramble_a_sentence_and_the_export_has_it_whole(shop, tmp_path):
    response = speak(shop, "narrate", {1: ["The d", "unfinished"], 2: ["og bit", "unfinished"], 3: ["es.", "stop"]})
    said = (replace(one, latency=latency) for one, latency in zip(response.utterances, (2.5, 0.2, 0.7), strict=True))
    benchmark = OmniDuplexEval(format="omni-duplexeval", annotations="unused", add_latency=True)
    export(benchmark, [replace(response, id="RTD_Omni/1", utterances=tuple(said))], tmp_path / "official")
    exported = json.loads((tmp_path / "official/RTD_Omni/1.json").read_text())
    assert exported == [{"sentence": "The dog bites.", "start": 3.5, "end": 3.7}]


def test_a_stream_that_overflows_keeps_its_earlier_answers(shop):
    shop.write("""
        class Mine(Continuous):
            def start(self):
                pass
            def feed(self, view):
                if view.end > 3:
                    raise Unanswerable("the context is full")
            def ask(self, turn, view):
                return "answer"
    """)
    responses = shop.run([item(str(at), time=at, conversation="c") for at in (2, 4, 5)], View.blank(6), **MODE)
    assert {name: one.status for name, one in responses.items()} == {"2": "ok", "4": "failed", "5": "failed"}
    assert "the context is full" in responses["5"].reason


def test_a_system_without_search_takes_tool_questions_only_if_it_is_told_to(shop):
    shop.write("class Mine(Replay): pass")
    question = item(needs_search=True)
    assert not takes(make_system(**shop.entry()), question)
    assert takes(make_system(**shop.entry(answer_without_search=True)), question)
