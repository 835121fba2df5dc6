import pytest

from support.mind import ask, except_for, now_of, read_card, role_of, stand_in, watch

RARE_WRITER = {"writer": {"period": 60, "frames": 1}}


def looks(server):
    return [request for request in server.requests if role_of(request) == "monitor"]


def test_several_monitors_each_alert_once_and_in_time(run, serve):
    events = {"green": 81, "cyan": 85, "yellow": 90}
    turns = [watch(77, f"Tell me of a {colour} card") for colour in (*events, "magenta")]
    done = run(serve(stand_in), turns, workers=RARE_WRITER)
    assert done.texts == [*(f"A {colour} card is held up." for colour in events), ""]
    assert all(0 < done.times(index)[0] - time <= 2 for index, time in enumerate(events.values()))
    assert done.steps(0) == [("front", "start monitor"), ("monitor", "alert")]
    assert 81 in done.responses[0].trace[1].evidence_times


def test_an_event_just_after_the_instruction_is_not_missed(run, serve):
    assert run(serve(stand_in), [watch(8.5, "Tell me of a red card", until=11)]).times(0) == [10]


@pytest.mark.parametrize(("confidence", "times"), [(0.59, []), (0.6, [2]), ("0.6", [2])])
def test_it_fires_at_the_threshold(run, serve, confidence, times):
    server = serve(except_for(monitor={"verdict": True, "confidence": confidence, "say": "Now."}))
    done = run(server, [watch(0, "Tell me", until=2)])
    assert (done.times(0), done.workers["monitor"].unusable) == (times, 0)


def test_a_repeating_monitor_waits_between_alerts_and_then_sees_what_it_missed(run, serve):
    server = serve(stand_in)
    done = run(server, [watch(88, "Tell me of a yellow card", repeats=True)], workers=RARE_WRITER)
    assert done.times(0) == [92, 96, 100]
    assert [now_of(request) for request in looks(server)] == [90, 92, 96, 100]
    assert [read_card(image)[0] for image in looks(server)[2].images] == [92, 93, 94.5, 95.5]


def test_its_records_are_bounded(run, serve):
    def talkative(request):
        return {
            "seen": f"saw {now_of(request):g}.",
            "verdict": True,
            "confidence": 1,
            "say": f"said {now_of(request):g}.",
        }

    server = serve(except_for(monitor=talkative))
    workers = {"monitor": {"visual_records": 2, "summaries": 3, "cooldown": 0}}
    run(server, [watch(0, "Tell me", repeats=True, until=10)], workers=workers)
    last = looks(server)[-1].text
    assert [time for time in (2, 4, 6, 8) if f"saw {time}." in last] == [6, 8]
    assert [time for time in (2, 4, 6, 8) if f"said {time}." in last] == [4, 6, 8]


def test_a_narration_goes_on_to_the_very_end(run, serve):
    server = serve(stand_in)
    done = run(server, [{"kind": "narrate", "time": 79, "prompt": "Describe it"}], workers=RARE_WRITER)
    assert [utterance.text.split()[1] for utterance in done.responses[0].utterances[:3]] == ["green", "green", "yellow"]
    quiet = run(server, [watch(97, "Tell me of a red card")], workers=RARE_WRITER)
    assert [call.time for call in quiet.responses[0].calls if call.role == "monitor"] == [98, 100, 101]


def test_a_monitor_over_the_limit_waits_for_a_place(run, serve):
    turns = [watch(7, f"Tell me of a {colour} card", until=24) for colour in ("red", "cyan", "blue")]
    done = run(serve(stand_in), turns, workers={"monitor": {"at_once": 2}})
    assert done.steps(2)[0] == ("monitor", "wait")
    assert (done.responses[2].calls[0].time, done.times(2)) == (12, [22])


def test_a_question_can_cancel_a_monitor(run, serve):
    turns = [watch(5, f"Tell me of a {colour} card", until=24) for colour in ("blue", "red")]
    done = run(serve(stand_in), [*turns, ask(7, "Stop watching for the red card")])
    assert done.texts == ["A blue card is held up.", "", "Stopped."]
    assert done.steps(1)[-1] == ("front", "cancel monitor")
    assert max(call.time for call in done.responses[1].calls) == 6


def test_cancelling_what_is_not_watched_goes_to_the_back_end(run, serve):
    def front(request):
        return {"action": "cancel", "monitor": "a passing zebra"} if "Why?" in request.text else stand_in(request)

    done = run(serve(except_for(front=front)), [watch(5, "Tell me of a red card"), ask(7, "Why?")])
    assert done.times(0) == [10]
    assert done.steps(1)[:2] == [("front", "unusable"), ("router", "call tools")]


def test_an_acknowledgement_is_no_alert_and_the_monitor_starts_anyway(run, serve):
    done = run(serve(except_for(front={"action": "answer", "answer": "Will do!"})), [watch(5, "Tell me of a red card")])
    assert (done.texts, done.workers["front"].unusable) == (["A red card is held up."], 1)
