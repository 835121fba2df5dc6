"""The stream clock, with a system that notes all that it is given."""

from dataclasses import fields

import pytest

from avtempo.core.errors import ItemError, TransientError
from avtempo.media.view import View
from avtempo.stages.lengths import blank_view
from avtempo.systems.base import Session, System, Turn
from support.driving import drive, item


def run(tmp_path, items, *, continuous=False, period=1.0, speak_at=(), fail=None, skip=False, end=10.5):
    seen = []

    class Notes(Session):
        async def ask(self, turn, view):
            seen.append(("ask", view.end, [exchange.answer for exchange in turn.history]))
            if fail and turn.prompt == "fails":
                raise fail
            return f"at {view.end:g}"

        async def tick(self, view, standing, calls):
            seen.append(("tick", view.end, len(standing)))
            if fail and view.end == 3:
                raise fail
            return ["now" if view.end in speak_at else None for _ in standing]

    class Noting(System):
        tick_seconds = property(lambda self: period)

        def open(self):
            return Notes()

    Noting.continuous = continuous
    return drive(Noting(strategy="noting"), items, View.blank(end), {}, tmp_path, skip), seen


def test_a_turn_holds_nothing_that_gives_an_item_away():
    known = {"kind", "prompt", "since", "calls", "history", "repeats", "may_search", "said", "trace", "spoken"}
    assert {field.name for field in fields(Turn)} == known


def test_questions_run_in_order_with_their_history_and_without_alerts(tmp_path):
    items = [item("b", time=7, conversation="v"), item("a", time=2.5, conversation="v"), item("alone")]
    responses, seen = run(tmp_path, [*items, item("w", "watch", time=3, conversation="v")], speak_at=[4])
    assert sorted(entry for entry in seen if entry[0] == "ask") == [
        ("ask", 2.5, []),
        ("ask", 7, ["at 2.5"]),
        ("ask", 10.5, []),
    ]
    assert [(utterance.text, utterance.start) for utterance in responses["w"].utterances] == [("now", 4)]


@pytest.mark.parametrize(("until", "polls"), [(6.0, [4, 6]), (7.9, [4, 6]), (None, [4, 6, 8, 10, 10.5]), (2.0, [])])
def test_polls_lie_on_a_grid_that_owes_nothing_to_the_end_of_the_watch(tmp_path, until, polls):
    responses, seen = run(tmp_path, [item(kind="watch", time=2.7, until=until)], period=2.0)
    assert [time for _, time, _ in seen] == polls
    assert (responses["1"].status, responses["1"].utterances) == ("ok", ())


@pytest.mark.parametrize(
    ("kind", "repeats", "times"), [("watch", False, [2]), ("watch", True, [2, 5]), ("narrate", False, [2, 5])]
)
def test_only_a_one_time_watch_ends_at_its_first_alert(tmp_path, kind, repeats, times):
    responses, _ = run(tmp_path, [item(kind=kind, repeats=repeats)], speak_at=[2, 5])
    assert [utterance.start for utterance in responses["1"].utterances] == times


def test_a_continuous_system_gets_the_stream_once_and_a_tick_before_an_ask(tmp_path):
    items = [item("w", "watch", time=1, until=2, conversation="v"), item("a", time=2, conversation="v")]
    _, seen = run(tmp_path, [*items, item("b", time=3.5, conversation="v")], continuous=True)
    assert seen == [("tick", 1, 0), ("tick", 2, 1), ("ask", 2, []), ("tick", 3, 0), ("ask", 3.5, ["at 2"])]


@pytest.mark.parametrize(
    ("error", "skip", "later"),
    [(TransientError("down"), False, "failed"), (TransientError("down"), True, "ok"), (ItemError("long"), False, "ok")],
)
def test_later_questions_wait_for_one_that_may_yet_be_answered(tmp_path, error, skip, later):
    items = [item("a", prompt="fails", time=1, conversation="v"), item("b", time=2, conversation="v")]
    responses, _ = run(tmp_path, items, fail=error, skip=skip)
    assert [responses[name].status for name in "ab"] == ["failed", later]


def test_a_failed_poll_is_not_silence(tmp_path):
    items = [
        item("a", time=1, conversation="v"),
        item("w", "watch", conversation="v"),
        item("b", time=9, conversation="v"),
    ]
    for continuous, statuses in ((False, ["ok", "failed", "ok"]), (True, ["ok", "failed", "failed"])):
        responses, _ = run(tmp_path, items, continuous=continuous, fail=TransientError("down"))
        assert [responses[name].status for name in "awb"] == statuses


def test_without_media_or_a_length_no_tick_falls_on_the_end_of_a_watch(tmp_path):
    items = [item(kind="watch", time=1, until=3.4)]
    assert run(tmp_path, items, end=blank_view(System(strategy="any"), items, {}, ()).end)[1] == [
        ("tick", 2, 1),
        ("tick", 3, 1),
    ]
