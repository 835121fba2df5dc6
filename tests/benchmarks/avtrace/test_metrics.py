import math
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avtempo.benchmarks import avtrace
from avtempo.benchmarks.avtrace.answers import CATEGORIES
from avtempo.benchmarks.avtrace.metrics import measure, tiou

METRICS = {task: tuple(metric.name for metric in metrics) for task, metrics in avtrace.METRICS.items()}


def span(start, end, **more):
    return {"start": start, "end": end, **more}


def event(*values):
    names = ("anchor_start", "anchor_end", "target_start", "target_end", "answer", "relation")
    return dict(zip(names, values, strict=True))


CUT, FRY, EAT = span(0, 4, step="cut onion"), span(4, 8, step="fry egg"), span(8, 9, step="eat")
NEXT = {"observed_steps": [CUT], "target_step": span(5, 6, event="fry the egg")}


@pytest.mark.parametrize(
    ("category", "answer", "reference", "expected"),
    [
        ("Cat1", 1.1, 0.6, (1, 1, 0.5)),
        ("Cat1", 1.2, 2.2, (0, 1, 1)),
        ("Cat1", 3.001, 2, (0, 0, 1.001)),
        ("Cat2", [span(0, 4)], span(2, 6), (1, 0, 0, 1 / 3)),
        ("Cat2", [span(0.1, 0.3)], span(0.1, 0.5), (1, 1, 0, 0.5)),  # just under 0.5 in floats
        ("Cat2", [span(2, 2)], span(2, 2), (1, 1, 1, 1)),
        ("Cat2", [span(2, 2)], span(3, 3), (0, 0, 0, 0)),
        ("Cat2", [span(0, 2)], span(2, 4), (0, 0, 0, 0)),
        ("Cat2", [span(0, 4), span(0, 4)], span(0, 4), (2 / 3, 2 / 3, 2 / 3, 1)),
        ("Cat2", [span(0, 4)], [span(0, 4), span(6, 8)], (2 / 3, 2 / 3, 2 / 3, 1 / 2)),
        # tIoU is [[1, 0.6], [0.6, 0.2]]: taking the best pair first finds one match at 0.5, and there are two.
        ("Cat2", [span(0, 10), span(0, 6)], [span(0, 10), span(4, 10)], (1, 1, 0.5, 0.6)),
        # [[0.9, 0.6], [5/9, 0.1]]: the largest total also leaves out the best pair.
        ("Cat2", [span(0, 10), span(0, 5)], [span(0, 9), span(4, 10)], (1, 1, 0.5, (0.6 + 5 / 9) / 2)),
        ("Cat3", "yes", "no", (0, 1)),
        ("Cat3", "no", "no", (1, 0)),
        ("Cat4", "Fry the egg.", NEXT, (1, 1, 1)),
        ("Cat4", "egg fry", NEXT, (0.8, 0.4, 0)),
        (
            "Cat5",
            span(0, 2, description="barks dog"),
            span(0, 8, description="a dog barks"),
            (0.25, 0.8, 0.4, 0.2**0.5),
        ),
        ("Cat6", [CUT, FRY], [CUT, FRY], (1, 1, 1)),
        ("Cat6", [EAT, CUT, FRY], [CUT, FRY, EAT], (2 / 3, 1, 0)),
        ("Cat6", [CUT, FRY], [CUT, FRY, EAT], (0.8, 0.8, 0)),
        ("Cat6", [span(0, 2, step="cut leek")], [CUT], (1, 1, 1)),
        ("Cat6", [span(0, 1.9, step="cut onion")], [CUT], (0, 0, 0)),
        ("Cat6", [span(0, 4, step="cut a leek")], [CUT], (0, 0, 0)),
        ("Cat7", event(0, 1, 4, 8, "a cat", ""), event(0, 4, 4, 8, "a dog", "after"), (0.25, 1, 0.5, 0.5, 0.25)),
    ],
)
def test_worked_examples(category, answer, reference, expected):
    values = measure(category, answer, reference)
    assert tuple(values) == METRICS[category]
    assert tuple(values.values()) == pytest.approx(expected)
    assert {type(value) for value in values.values()} == {float}


@pytest.mark.parametrize("category", CATEGORIES)
def test_invalid_scores_zero_and_has_no_mae(category):
    assert measure(category, None, None) == dict.fromkeys(set(METRICS[category]) - {"mae"}, 0)


def test_always_no():
    accuracy = [measure("Cat3", "no", reference)["accuracy"] for reference in ["yes"] * 444 + ["no"] * 556]
    assert sum(accuracy) / 1000 == 0.556


STEP = st.builds(
    lambda start, length, name: span(start / 10, (start + length) / 10, step=name),
    st.integers(0, 6),
    st.integers(0, 8),
    st.sampled_from(["cut onion", "cut leek", "fry leek", "切洋葱"]),
)
STEPS = st.lists(STEP, min_size=1, max_size=4)


@settings(derandomize=True, deadline=None)
@given(STEPS, STEPS)
def test_spans(a, b):
    there, back = measure("Cat2", a, b), measure("Cat2", b, a)
    assert set(measure("Cat2", a, a[::-1]).values()) == {1}
    assert 0 <= there["f1@0.7"] <= there["f1@0.5"] <= there["f1@0.3"] <= 1
    assert all(there[name] == back[name] for name in METRICS["Cat2"][:3])
    few, many = sorted((a, b), key=len)
    matchings = [list(map(tiou, few, chosen)) for chosen in permutations(many, len(few))]
    assert there["matched_tiou"] == pytest.approx(max(map(math.fsum, matchings)) / len(b))
    assert there["f1@0.5"] == 2 * max(sum(round(v, 6) >= 0.5 for v in m) for m in matchings) / (len(a) + len(b))


@settings(derandomize=True, deadline=None)
@given(STEPS, STEPS)
def test_chains(a, b):
    values = measure("Cat6", a, b)
    assert set(measure("Cat6", a, a).values()) == {1}
    assert 0 <= values["exact_chain"] <= values["ordered_step_f1"] <= values["unordered_step_f1"] <= 1
    assert values == measure("Cat6", b, a)
    assert values["unordered_step_f1"] == measure("Cat6", a[::-1], b)["unordered_step_f1"]
