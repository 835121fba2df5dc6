import pytest
from jsonschema import Draft202012Validator

from avtempo.benchmarks.avtrace.answers import CATEGORIES, MAX_SPANS, REPLY_SCHEMAS, canonical, parses

SPAN = {"start": 1, "end": 2}
EVENT = {"anchor_start": 1, "anchor_end": 2, "relation": "", "target_start": 3, "target_end": 3, "answer": "a"}
VALID = dict(
    zip(CATEGORIES, (0, [SPAN], "no", "cut", SPAN | {"description": "a"}, [SPAN | {"step": "a"}], EVENT), strict=True)
)


@pytest.mark.parametrize("category", CATEGORIES)
def test_the_schema_and_canonical_agree(category):
    Draft202012Validator.check_schema(REPLY_SCHEMAS[category])
    validator = Draft202012Validator(REPLY_SCHEMAS[category])
    assert canonical(category, VALID[category]) == VALID[category]
    for value in (*VALID.values(), None, True, "", [], {}, 1e300, [SPAN] * (MAX_SPANS + 1)):
        answer = canonical(category, value)
        assert not validator.is_valid(value) if answer is None else validator.is_valid(answer)


def test_a_lone_span_is_listed_and_extra_keys_go():
    assert canonical("Cat2", SPAN | {"confidence": 1}) == [SPAN]


@pytest.mark.parametrize(
    ("category", "value"),
    [
        *(("Cat1", value) for value in (True, "4", float("nan"), float("inf"), 10**400)),
        ("Cat2", [SPAN, {"start": 2, "end": 1}]),
        ("Cat2", {"start": False, "end": 1}),
        ("Cat2", [SPAN] * (MAX_SPANS + 1)),
        ("Cat3", "Yes"),
        ("Cat4", " "),
        ("Cat5", SPAN),
        ("Cat6", [SPAN | {"step": 1}]),
        ("Cat7", EVENT | {"target_end": 2.5}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refused(category, value):
    assert canonical(category, value) is None


@pytest.mark.parametrize(
    ("category", "raw", "expected"),
    [
        ("Cat1", "0", True),
        ("Cat1", "<think>[9]</think>4.5", True),
        ("Cat1", "at 4.5 s", False),
        ("Cat2", 'Here: {"start": 1, "end": 2}', True),
        ("Cat2", '[1] {"start": 1, "end": 2}', False),
        ("Cat3", '"yes"', True),
        ("Cat3", "yes", False),
    ],
)
def test_parses(category, raw, expected):
    assert parses(category, raw) is expected
