"""What holds for any reply. `FUZZ_EXAMPLES=20000 pytest ...` searches further."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avtempo.benchmarks.avtrace.answers import CATEGORIES, FIELDS, MAX_SPANS, canonical
from avtempo.benchmarks.avtrace.rules import normalize
from avtempo.scoring.readers import MAX_ANSWER_CHARS

SEEDED = settings(derandomize=True, deadline=None, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 100)))

PIECES = [
    *"[]{}()\"'\\,:.-|\n #0139秒分到十点第，：²٣“”",
    *("1:05", "3-7s", " to ", " s", " min ", "from ", "at ", "five ", "1. ", "yes", "no", "not in sync", "cut", "```"),
    *('"start":', '"end":', '"answer":', '"step":', "null", "true", "1e999", "|--|\n", "Anchor: ", "next step is "),
    *("Answer: ", "Final answer: ", "\\boxed{", "<answer>", "<think>", "</think>", "I cannot ", "\ud800"),
]
JUMBLE = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
TEXT = (JUMBLE | st.text()).filter(str.strip)
KEYS = st.sampled_from(["start", "end", "answer", "time", "step", "steps", "anchor", "target", "unit", "", "event"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | JUMBLE,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@st.composite
def records(draw, category):
    seconds = iter(sorted(draw(st.lists(st.floats(0, 4000) | st.integers(0, 4000), min_size=4, max_size=4))))
    return {name: next(seconds) if name.endswith(("start", "end")) else draw(TEXT) for name in FIELDS[category]}


REFERENCES = {
    "Cat1": st.floats(0, 4000),
    "Cat2": records("Cat2") | st.lists(records("Cat2"), min_size=1, max_size=3),
    "Cat3": st.sampled_from(["yes", "no"]),
    "Cat4": TEXT,
    "Cat5": records("Cat5"),
    "Cat6": st.lists(records("Cat6"), min_size=1, max_size=3),
    "Cat7": records("Cat7"),
}


@pytest.mark.parametrize("category", CATEGORIES)
@settings(SEEDED, max_examples=SEEDED.max_examples // 3)
@given(st.data(), st.sampled_from([None, 2]))
def test_a_reference_reads_as_itself(category, data, indent):
    reference = data.draw(REFERENCES[category])
    replies = [reference]
    if category == "Cat4":
        target = {"event": reference, "start": 2, "end": 3}
        replies.append({"observed_steps": [{"step": "cut", "start": 0, "end": 1}], "target_step": target})
    assert canonical(category, reference) is not None
    for reply in replies:
        assert normalize(category, json.dumps(reply, indent=indent, ensure_ascii=False)).answer == canonical(
            category, reference
        )


@SEEDED
@given(JUMBLE | VALUES.map(json.dumps))
def test_any_reply_is_canonical_or_invalid(reply):
    for category in CATEGORIES:
        answer, why = normalize(category, reply)
        assert why
        assert answer is None or canonical(category, answer) == answer


def test_limits():
    assert normalize("Cat1", f"<think>{'[9 s' * 250_000}</think>4 s").answer == 4
    assert "longer than" in normalize("Cat4", "a" * (MAX_ANSWER_CHARS + 1)).why
    spans = [f"{n}-{n + 1} s" for n in range(MAX_SPANS + 1)]
    assert len(normalize("Cat2", "\n".join(spans[:-1])).answer) == MAX_SPANS
    assert "more than" in normalize("Cat2", "\n".join(spans)).why
