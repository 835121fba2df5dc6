"""The judge that needs no model. It matches words, and knows no synonym, negation or picture."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from avtempo.text import token_f1, tokens

# Words that frame a request, a report or a correction, and name nothing in the video.
_FRAMING = frozenset(
    tokens(
        "a about actually after again alert an and appear appeared appears are as at be been before but by can could "
        "did do does each every for from had happen happened happens has have he her here his i if in instead is isn "
        "it its just know let look me moment my no not notify now of on once or please rather really remind reminder "
        "s see she so soon t tell than that the their them then there they think this time to up was wasn were when "
        "whenever will with would wrong you your "
        "请提醒告诉我你他她它当在的了时候后是不对其实而一下就每次吗吧这那有现出已经"
    )
)
_ENDING = re.compile(r"(?<=[a-z]{3})(ing|ed|es|e|(?<!s)s)$")


class Verdict(NamedTuple):
    success: bool
    reason: str


def _words(text: str) -> dict[str, str]:
    """The words that name something, by their stems."""
    return {_ENDING.sub("", word): word for word in tokens(text) if word not in _FRAMING}


def _names_most(text: str, wanted: dict[str, str]) -> Verdict:
    found = wanted.keys() & _words(text).keys()
    why = f"It has {len(found)} of these {len(wanted)} words: {', '.join(wanted.values())}."
    return Verdict(2 * len(found) > len(wanted), why)


def reminds(text: str, question: str, answers: Sequence[str]) -> Verdict:
    """It has most of the words by which the instruction, or a reference, names the event."""
    verdicts = [_names_most(text, _words(source)) for source in (question, *answers)]
    return max(verdicts, key=lambda verdict: verdict.success)


def corrects(text: str, question: str, answer: str) -> Verdict:
    """It has most of the words that the reference adds to the user's claim, so repeating the claim fails."""
    claimed = _words(question)
    if added := {stem: word for stem, word in _words(answer).items() if stem not in claimed}:
        return _names_most(text, added)
    is_closer = token_f1(text, answer) > max(0.5, token_f1(text, question))
    return Verdict(is_closer, f"It is {'' if is_closer else 'not '}closer to the reference than to the claim.")


def likeness(text: str, answers: Sequence[str]) -> float:
    """Token F1 with the nearer reference, from 0 to 1."""
    return max(token_f1(text, answer) for answer in answers)
