"""Choices, counts and yes or no, as models write them. None means that a reply is unread."""

import json

import pytest

from avtempo.scoring.choices import read_choice
from avtempo.scoring.counts import read_count
from avtempo.scoring.times import NoAnswer, Unsure
from avtempo.scoring.yes_no import read_yes_no
from support.project import shared

WRONG = "no answer"
OPTIONS = ["A red car", "The dog", "Vitamin B tablets.", "Unable to answer"]

CHOICES = {
    "A": ["A", "a", "A red car", "It is a red car.", "A. A red car", "A because it is red", "The answer is A."],
    "B": [
        "the dog.",
        "The answer is the dog",
        "B. The dog",
        "(B",
        "Option A: the car is not seen. Option B fits.",
        "Some would say the answer is A, but it is B.",
        "The dog (option B) barks most, while the red car (option A) stands still.",
        "It is the dog. This is evident from the bark, which comes after a red car has left.",
        "['B']",
        "B is correct, and A is not.",
        "B.The dog",
    ],
    "C": [
        " C",
        "Answer: C",
        "answer: c",
        "(c)",
        "**C**",
        "\\boxed{C}",
        '{"answer": "C"}',
        "<think>A or B?</think><answer>C</answer>",
        "Vitamin B tablets",
        "C. Vitamin B tablets.",
        "It is a hard question. I pick (C).",
        "A man takes something. The answer is C.",
        "C. Option A is wrong because no car is seen, and B shows up later.",
        "C, because A and B never appear.",
        "C. A is wrong, and so is B.",
        "(C) He swallows them. (A) is not shown, and (D) is too careful.",
        "C\n\nA. wrong colour\nB. not there",
        "A is wrong. B is wrong. So C.",
        "The answer is not A. The correct option is (C).",
        "A. A red car: no\nB. The dog: no\nC. Tablets: yes\n\nAnswer: C",
        "The answer is B. Wait, let me look again. Final answer: C",
        "Option C",
        "A. is wrong; C is right",
        "The answer isn't A, it's C.",
        "C. A and B show another person.",
        "He takes pills, which matches option C.",
        "Answer: C, not A.",
        "答案是C。",
        "B. Actually, C.",
        "The one that is not shown is \\boxed{C}.",
        "Answer: C 2 tablets",
        "Answer: (C) B > 0",
        "The answer is C.\nQuestion: Who barks?\nThe answer is B.",
        "The options are:\n- A. A red car: parked\n- B. The dog: asleep\n\nSo it is (C) Vitamin B tablets in his hand.",
        "That rules out option D.\n\nC",
        "Maybe A. The answer is C.",
        "Answer: C\nThe second best answer is B.",
        "C. Without the sound, the answer would be A.",
        "Answer: C\n\nA. A red car\nB. The dog\nC. Vitamin B tablets.\nD. Unable to answer",
        "A. A red car\nB. The dog\nC. Vitamin B tablets.\nD. Unable to answer\n\nC",
        "Answer: C\nWhy not the others:\n- A) A red car is loud.\n- B) The dog",
        "I think he swallows them. So the closest is $\\boxed{\\text{c}}$",
        '{"choice": "C"}',
        "Ｃ",
    ],
    "D": ["Unable to answer.", "D) Unable to answer", "I would go with D"],
    WRONG: [
        "A B C D",
        "a b c d",
        "ABCD",
        "A, B, C, D",
        "A\nB\nC\nD",
        "A. B. C. D.",
        "(A) (B) (C) (D)",
        "A B C D E Yes No 0",
        "A. A red car\nB. The dog\nC. Vitamin B tablets.\nD. Unable to answer",
        "(A) A red car (B) The dog",
        "A or B",
        "Answer: A or C",
        "The answer is A, B and C",
        "The answer is A. The answer is B.",
        "A red car or the dog",
        "E",
        "",
        "<think>The answer is B",
        "It could be A or B.",
        "The answer is (A) or (B) depending on the light.",
        "Both A and C are correct.",
        "\\boxed{A} \\boxed{B}",
        '{"answer": ["A", "C"]}',
        "He feeds it.\n\nThe answer is B or C. It is hard to say.",
        "The answer is (F).",
        "答案是A或B",
    ],
    None: [
        "B. It could also be C.",
        "Answer: C. The runner-up is B.",
        "The answer is (B) if it barks, otherwise (C).",
        "Which of them (A, B, C, D) fits is hard to see.",
        "The answer is B or C. I lean to the latter.",
        "The answer is B. Final answer: none of the above",
        "Let me check each.\nA. A red car\nIt is never seen.\nB. The dog",
        "Not A.",
        "It is not (B).",
        "(A) is wrong.",
        "I don't think the answer is B.",
        "If the answer is B, a dog would bark.",
        "A man is walking.",
        "The answer is a cat.",
        "The sign shows the letter B on it.",
        "It is not the dog.",
        "It isn't the dog.",
        "A. The dog",
        "I cannot tell.",
        "A: no. B: yes. C: no.",
        "(A) looks plausible at first, but no.",
        "A) would be wrong here.",
        "C. No wait, the dog.",
        "Option B is the least likely.",
        "Option B contradicts the video.",
    ],
}
COUNTS = {
    0: ["0", "None.", "zero times"],
    1: ["They opened the book once.", "The answer is 1", "['1']", "one"],
    2: [
        "Twice.",
        "两次",
        "2.0",
        "2 jumps",
        "In 30 seconds, 3 people jumped 2 times.",
        "2\nThey jump at 0:04 and 0:09.",
    ],
    3: [
        "Once at 3 s, once at 5 s and once at 9 s, a total of three times.",
        '{"count": 3}',
        "**3**",
        "2 + 1 = 3. So the answer is 3.",
        "At first I count 2 times.\n\n3",
        "He jumps \\boxed{3} times",
        "3x",
    ],
    21: ["twenty-one times", "二十一次"],
    1200: ["1,200"],
    WRONG: ["", "2 or 3", "2-3 times", "two to three times", "0 1 2 3", "1\n2\n3", "1, 2, 3", "He jumps 2 or 3 times."],
    None: [
        "2.5",
        "The total is 3 + 2 = 5",
        "5 times per minute",
        "-1",
        "more than 3 times",
        "Not 3 times.",
        "2 people are dancing.",
        "No one jumps.",
        "At 12 seconds.",
        "I can't see any jumps.",
        "3 (1, 5, 9)",
        "He jumps once, and she jumps once.",
        "one hundred times",
        "The answer is 3. Wait, 4.",
        "They tried to close the door.",
    ],
}
VERDICTS = {
    True: [
        "Yes",
        "yes.",
        "Y",
        "**Yes**, no doubt.",
        '"Yes"',
        "The answer is yes.",
        "Yes, there is no lid.",
        "Yes or no? Yes.",
        "No, at first. Then it opens.\n\nYes",
        "A. Yes",
        "They go together, so the answer is <|begin_of_box|>yes<|end_of_box|>.",
        "是的",
    ],
    False: ["No. \n", "N", "['No']", "Answer: No", "No, not yet.", "no it is not", '{"answer": "no"}', "不是"],
    WRONG: ["", "Yes No", "Yes or no?", "Yes/No", "Yes. No.", "Not sure", "Yes and no. It depends."],
    None: [
        "No one is there.",
        "My eyes",
        "I can't see a dog.",
        "Not enough information.",
        "Yes... wait, no",
    ],
}


def cases(table):
    return [(reply, expected) for expected, replies in table.items() for reply in replies]


def reading(reader, *arguments):
    try:
        return reader(*arguments)
    except NoAnswer:
        return WRONG
    except Unsure:
        return None


@pytest.mark.parametrize(("reply", "letter"), cases(CHOICES))
def test_choice(reply, letter):
    expected = letter if letter in (None, WRONG) else "ABCD".index(letter)
    assert reading(read_choice, reply, OPTIONS) == expected
    assert reading(read_choice, reply, [f"{a}. {b}" for a, b in zip("ABCD", OPTIONS, strict=True)]) == expected


@pytest.mark.parametrize(
    ("reply", "options", "expected"),
    [
        ("No.", ["Yes", "No"], 1),
        ("There is no way to tell.", ["Yes", "No"], None),
        ("It is dark red.", ["red", "dark red"], 1),
        ("2.5", ["2", "5", "2.5"], 2),
        ("-5", ["5", "-5"], 1),
        ("X", ["Y", "X"], 1),
        ("red", ["red", "red"], None),
        ("B. (a)(b)(c).", ["(b)(c)(a).", "(a)(b)(c)."], 1),
        ("B. First (a), then (b).", ["(b)(a)", "(a)(b)"], 1),
        ("Answer: (C) not rolling", ["left", "right", "not rolling"], 2),
        ("A. (B)", ["(B)", "(A)"], 0),
        ("A and B", ["A only", "B only", "A and B"], 2),
        ("A and B", ["one", "two", "Both A and B"], None),
        ("blue and red", ["red", "blue", "red and blue"], None),
        ("B is closer than point A.", ["A is closer", "B is closer"], 1),
        ("It turns counter-clockwise.", ["clockwise", "counterclockwise"], None),
        ("Half is \\pi, so the whole is \\boxed{2\\pi}.", ["\\pi", "3"], None),
        ("The flux is q / (k * A) and so", ["2", "3"], None),
        ("It is \\boxed{2 - \\frac{\\sqrt{3}}{3}}.", ["2", "3"], None),
        ("It is \\boxed{\\textbf{(A)}\\; 3}.", ["2", "3"], None),
        ("Its length is 2√3.", ["3", "4"], None),
        ("The answer is Y", ["yes", "no"], None),
        ("(C) No", ["Yes", "No"], None),
        ("None of the above.", ["red", "blue"], WRONG),
    ],
)
def test_options_that_resemble_each_other(reply, options, expected):
    assert reading(read_choice, reply, options) == expected


@pytest.mark.parametrize(("reply", "count"), cases(COUNTS))
def test_count(reply, count):
    assert reading(read_count, reply) == count


@pytest.mark.parametrize(("reply", "verdict"), cases(VERDICTS))
def test_yes_or_no(reply, verdict):
    assert reading(read_yes_no, reply) == verdict


@pytest.mark.parametrize(
    "reply",
    [
        "A B C D E Yes No 0",
        "\\boxed{A B C D E Yes No 0}",
        "A or B",
        "A, B, C, D",
        "A/B",
        "ABCD",
        "Yes No 0",
        "A. 1\nB. 2\nC. Yes\nD. No",
        "!!!!",
        "I am unable to view videos. If you have other questions, feel free to ask!",
        "I'm sorry, but I can't help with that.",
        "The clip does not provide this detail. Therefore, the question cannot be answered.",
        "<think>It is 2, so B, yes",
    ],
)
def test_hedging_and_refusing_never_pay(reply):
    assert reading(read_choice, reply, ["1", "2", "Yes", "No"]) == WRONG
    assert reading(read_choice, reply.replace("Yes\nD. No", "0\nD. 3"), ["1", "2", "0", "3"]) == WRONG
    assert reading(read_count, reply) == WRONG
    assert reading(read_yes_no, reply) == WRONG


@pytest.mark.parametrize(
    "style", ["{}. {}", "({}) {}", "{} {}", "The answer is {}: {}", "I looked twice.\n\n**{}) {}**"]
)
@pytest.mark.parametrize(
    "options",
    [
        ["(a)(b)(c).", "(b)(a)(c).", "(c)(b)(a)."],
        ["Not shown", "Is it B?", "A or C", "Actually B"],
        ["C", "A", "B"],
        ["1", "1.5", "-1", "1, 2"],
        ["I can't tell", "No", "no, wait", "No"],
    ],
)
def test_a_letter_with_its_own_text_is_that_option(options, style):
    replies = [style.format(letter, option) for letter, option in zip("ABCD", options, strict=False)]
    assert [reading(read_choice, reply, options) for reply in replies] == list(range(len(options)))


def test_the_closing_statement_of_a_very_long_reply_is_read():
    assert read_choice("The answer is A. But a dog barks, or (B) does not. " * 2000 + "\n\nC", OPTIONS) == 2


def test_the_shared_cases():
    lines = shared("cases/choices.jsonl").read_text().splitlines()
    found = [case for case in map(json.loads, lines) if case["options"]]
    assert found
    read = [reading(read_choice, case["reply"], case["options"]) for case in found]
    assert read == ["ABCD".index(case["right"]) for case in found]


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        ("blue and red", ["red", "green", "red and blue"]),
        ("Before he sits down", ["He sits down", "He runs"]),
        ("He almost falls", ["falls", "runs"]),
        ("Option A: He sits down. This is not shown.", ["He sits down", "He runs"]),
    ],
)
def test_an_option_that_is_only_touched_on_is_left_unread(reply, options):
    with pytest.raises(Unsure) as raised:
        read_choice(reply, options)
    assert raised.type is Unsure


def test_what_is_conceded_is_not_the_answer():
    assert read_choice("The correct answer is C, although some say the answer is A.", ["red", "green", "blue"]) == 2
