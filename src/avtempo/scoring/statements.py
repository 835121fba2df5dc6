"""What the readers of choices, counts and yes or no share: a reply's answer, and words that take a statement back."""

import re
from functools import lru_cache
from itertools import pairwise
from string import punctuation

from avtempo.core.replies import split_thinking
from avtempo.scoring.times import NoAnswer, Unsure, pattern, plain

BOX = "final answer: {"  # what `answer_text` writes for the start of a LaTeX box

DENIAL = pattern(
    r"\b(?:not|no|never|neither|nor|none|cannot|unable|wrong|incorrect|false|unlikely|except|rather than|instead of"
    r"|other than|rules? out|ruled out|eliminat\w+|exclud\w+)\b|n't\b|不|没|无法|排除"
)
DOUBT = pattern(
    r"\b(?:maybe|perhaps|possibly|might|may|could|if|whether|unclear|unsure|uncertain|tempting|at first|initially"
    r"|(?:hard|difficult|impossible) to)\b|可能|也许|如果|是否"
)
SECOND_THOUGHT = pattern(
    r"\b(?:wait|actually|correction|on second thoughts?|on reflection|i mean|make that)\b|等等|更正"
)
NOTHING = pattern(
    r"\W*+(?:none|null|n/a|unknown|no idea|hard to (?:say|tell)|unsure|not sure|unclear|无|未知|不确定)\W*+"
)
_REFUSAL = pattern(
    r"(?:\b(?:i|we)(?:'m| am)? (?:can ?not|can't|unable|not able|couldn't|could not|won't|do(?: not|n't) (?:know|have))"
    r"|\b(?:cannot|can't|unable to|impossible to|not possible to|no way to) (?:be )?(?:determin|tell|say|answer|know)"
    r"|\bnot enough information|\bplease (?:provide|upload|share)|无法|我不能|不知道|请提供)"
)
_ANYWAY = pattern(r"\b(?:but|however|still|best guess|estimate)\b|但|不过")
_NOTICES_NONE = pattern(r"(?:yes|no)[,.] i can(?: ?not|'t) (?:hear|see|detect|notice|find) any")
_APOLOGY = pattern(r"(?:\b(?:i'm |i am )?sorry|\bi apologi[sz]e|抱歉|对不起)[,.!]? ?(?:but\b)?")
_EXCUSE = pattern(
    r"\b(?:not (?:provided?|given)|no (?:information|video|image)|i can only|please|feel free|let me know)\b"
)
# "I cannot see a dog" may mean no, or 0.
_FINDING = pattern(
    r"\d|though\b|\b(?:hear|see|detect|notice|find)\b(?! (?:the |this |any )?(?:video|clip|image|audio))"
)
_GUESS = pattern(r"(?<![\d'/])\b(?:[a-z]|yes|no|\d++)\b|(?<=/)(?:[b-z]|yes|no)\b")
_BETWEEN_GUESSES = pattern(r"\b(?:or|and|either|maybe|the|final|answer|is|options?)\b|或者?|和")
_OPTIONS = re.compile(r"\(?A[.):] [^\n]*+(?:\n++\(?[B-Z][.):] [^\n]*+)++|AB(?:CD?E?)?\.?")
_SENTENCE_END = re.compile(r"[.!?][\"”]?(?= |\Z)|[\n。]")


@lru_cache(maxsize=256)  # most replies are one of a few letters
def answer_text(reply: str) -> str:
    """The reply as `plain` text, without its thinking. What it boxes or tags is called its final answer."""
    thought = split_thinking(reply)
    if thought.unclosed:
        raise NoAnswer("ends in the middle of its thinking")
    answer = re.sub(r"(?i)<answer>", "\nfinal answer: ", thought.answer).replace("</answer>", "\n")
    answer = re.sub(r"\\(?:textbf|mathbf|textit)\{", r"\\text{", answer.replace("\\boxed{", f" {BOX}"))
    if not (text := plain(answer)):
        raise NoAnswer("is empty")
    return text


def refuses(text: str) -> bool:
    """Whether the reply opens with a refusal, and does not go on to answer anyway."""
    opening = _SENTENCE_END.search(text, 20)
    refusal = _REFUSAL.search(text, 0, opening.end() if opening else len(text))
    return refusal is not None and not _NOTICES_NONE.match(text) and not _ANYWAY.search(text, refusal.end())


def only_refuses(text: str) -> bool:
    """Whether the reply says nothing but that it cannot answer."""
    text = _APOLOGY.sub("", text)
    is_all = all(_REFUSAL.search(part) or _EXCUSE.search(part) for part in sentences(text))
    is_plain = is_all and not _ANYWAY.search(text) and not _FINDING.search(text)
    return bool(NOTHING.fullmatch(text) or (is_plain and _REFUSAL.search(text)))


def check_not_guesses(text: str) -> None:
    """Raises NoAnswer for a bare list with several letters, or with both yes and no, and for a list of options."""
    guesses = {guess.lower() for guess in _GUESS.findall(text)}
    is_bare = not re.search(r"[^\W_]", _BETWEEN_GUESSES.sub("", _GUESS.sub("", text)))
    is_several = sum(len(guess) == 1 and guess.isalpha() for guess in guesses) > 1 or {"yes", "no"} <= guesses
    if (is_bare and is_several and not settles(text)) or _OPTIONS.fullmatch(text):
        raise NoAnswer("gives several answers")


def settles(text: str) -> bool:
    """Whether a reply that starts with guesses goes on to call one its answer: "A or B. Final answer: B"."""
    parts = (re.split(rf"(?i){mark}", text) for mark in ("final", "answer", r"\?(?=.)"))
    return any(len(part) == 2 and re.search(r"[^\W_]", _BETWEEN_GUESSES.sub("", part[0])) for part in parts)


def no_reading(text: str, why: str) -> Unsure:
    """What to raise for a reply in which a reader found no answer."""
    if not text.strip(f"{punctuation} \n\u200b"):
        return NoAnswer("is empty")
    return NoAnswer("declines to answer") if only_refuses(text) else Unsure(why)


def sentences(text: str) -> list[str]:
    """The sentences and lines of a text, each with its closing mark."""
    edges = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    return [part for left, right in pairwise(edges) if (part := text[left:right].strip())]


def sentence_around(text: str, left: int, right: int) -> tuple[str, str]:
    """What its sentence has before and after `text[left:right]`, up to 300 characters of each."""
    after = text[right : right + 300]
    end = _SENTENCE_END.search(after)
    return _SENTENCE_END.split(text[max(0, left - 300) : left])[-1], after[: end.end() if end else None]
