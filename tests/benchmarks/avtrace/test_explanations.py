import pytest

from avtempo.benchmarks.avtrace.explanations import explanation
from avtempo.benchmarks.avtrace.metrics import measure
from avtempo.benchmarks.base import placeholder
from support.trace import ANSWERS

LID, WATER = ANSWERS["Cat6"]


@pytest.mark.parametrize(
    ("task", "answer", "words"),
    [
        ("Cat1", None, "No answer could be read, so it scores 0: two times"),
        ("Cat1", 2.0, "Right: 2 s is 0.5 s before the onset at 2.5 s, which is within 0.5 s."),
        ("Cat1", 3.5, "which is within 1 s, though not within 0.5 s."),
        ("Cat1", 3.5004, "Wrong: 3.5004 s is 1.0004 s after"),
        ("Cat2", ANSWERS["Cat2"][:1] * 2, "at a tIoU of 0.5: 1, of 2 given and 2 in the reference."),
        ("Cat2", [{"start": 1, "end": 1.4999}], "has a tIoU of 0.499 with the reference's 1 to 2 s."),
        ("Cat2", [{"start": 5.6, "end": 6}], "Span 1, 5.6 to 6 s, does not overlap the reference's 4 to 5.5 s."),
        ("Cat2", ANSWERS["Cat2"] * 6, "and 2 more"),
        ("Cat3", "no", "Right: the answer is “no”"),
        ("Cat3", "yes", "Wrong: the answer is “yes”, but the reference is “no”."),
        ("Cat4", "Whisk the egg!", "Its words are the reference's."),
        ("Cat4", "fry an egg now", "Words in common: 1, of 4 given and 3 in the reference. It lacks “whisk”, “the”."),
        ("Cat5", {"start": 2, "end": 3, "description": "a door"}, "a tIoU of 0.5 with the reference's 1 to 3 s."),
        ("Cat6", [LID, WATER], "in order: 2, of 2 given and 2 in the reference.\nStep 1 matches"),
        ("Cat6", [WATER, LID], "in order: 1, of 2 given and 2 in the reference.\nMore would match in another order."),
        ("Cat6", [WATER | {"step": "unknown"}], "has the time of the reference's step 2, but not its words"),
        ("Cat6", [LID | {"end": 0.8}], "has the words of the reference's step 1, but not its time: their tIoU is 0.2"),
        ("Cat6", [{"step": "wait", "start": 5.5, "end": 6}], "Step 1 matches none"),
        ("Cat7", ANSWERS["Cat7"] | {"target_start": 5, "target_end": 6}, "The target, 5 to 6 s, does not overlap"),
    ],
)
def test_it_says_why(task, answer, words):
    scores = measure(task, answer, ANSWERS[task])
    assert words in explanation(placeholder("q", task), ANSWERS[task], {"answer": answer, "why": "two times"}, scores)


def test_other_metrics_than_avtraces_are_not_explained():
    assert explanation(placeholder("q", "Cat1"), 2.5, {"answer": 2.0}, {"acc@3s": 1.0}) == ""
