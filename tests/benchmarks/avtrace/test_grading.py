import json

import pytest

from avtempo.benchmarks.avtrace import AVTrace
from avtempo.benchmarks.avtrace.grading import grade
from avtempo.benchmarks.base import Case
from avtempo.core.errors import Unread
from avtempo.core.items import Item, Response, Utterance
from support.driving import with_calls


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("Cat1", 1e9),
        ("Cat2", []),
        ("Cat2", [{"start": 1, "end": 2}] * 201),
        ("Cat2", {"start": 2, "end": 1}),
        ("Cat4", ""),
    ],
)
def test_an_answer_out_of_bounds_is_invalid_and_no_fault_of_the_normalizer(serve, tmp_path, task, answer):
    server = serve(lambda request: json.dumps({"valid": True, "answer": answer}))
    benchmark = AVTrace(format="avtrace", annotations="unused", normalizer="m")
    item = Item("a", task, "ask", "video", "When?", "When?", "video")
    case = Case(item, Response("a", utterances=(Utterance("some reply", 0, 0),)), None, None)
    result = with_calls({"m": server.model()}, tmp_path, lambda calls: grade(benchmark, case, calls))
    assert result["answer"] is None and len(server.take()) == 1


def test_only_what_the_rules_are_unsure_of_goes_to_the_model_and_its_journal_is_shared(serve, tmp_path):
    server = serve(lambda request: json.dumps({"valid": True, "answer": 5}))
    item = Item("a", "Cat1", "ask", "video", "When?", "When?", "video")

    def graded(normalizer, reply):
        benchmark = AVTrace(format="avtrace", annotations="unused", normalizer=normalizer)
        case = Case(item, Response("a", utterances=(Utterance(reply, 0, 0),)))
        return with_calls({"m": server.model()}, tmp_path, lambda calls: grade(benchmark, case, calls))

    rivals = "At 3 s, or rather at 5 s."
    with pytest.raises(Unread, match="gives several times"):
        graded("rules", rivals)
    assert [graded(["rules", "m"], reply)["answer"] for reply in ("At 4 s.", "I cannot tell.", "")] == [4, None, None]
    assert server.count == 0
    assert graded(["rules", "m"], rivals) == {"answer": 5, "why": "", "unsure": True}
    assert graded("m", rivals) == {"answer": 5, "why": ""}
    assert server.count == 1
