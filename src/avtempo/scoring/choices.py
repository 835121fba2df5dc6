"""Which option a reply picks. Options are lettered from A, in the order given.

The last statement of an answer counts. A reply that makes none must conclude or open with one option.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from string import ascii_uppercase, punctuation
from typing import NamedTuple

from avtempo.scoring import statements as said
from avtempo.scoring.leanings import DISOWNS, favoured, spoken_for
from avtempo.scoring.mentions import ANY, MENTION, By, kind_of, masked, named, option_of, options_in, own_text
from avtempo.scoring.statements import DENIAL, DOUBT, sentences
from avtempo.scoring.text import words
from avtempo.scoring.times import NoAnswer, Unsure, pattern

_MARK = r"""[ "'()\[\]{}<>*#,;:=、/&+|\\-]"""
_BREAK = rf"(?:{_MARK}|[.!。\n])"
_OR = r"(?:\b(?:or|and|maybe|possibly|perhaps)\b(?: final answer:)?|或者?|和|, final answer:)"
_BLANK = f"{punctuation} \n。、\u200b"
_STRAY = rf"(?<!{ANY}[.:] )(?<!{named(By.LABEL, By.BOTH)} )\b(?:yes|no|\d++)\b"  # unless it is a verdict: "A: no"
_ONLY_ANSWERS = pattern(
    rf"(?!.*[<>=] ?\d)(?:{_OR}|{_BREAK}|{ANY}|{_STRAY}|\b(?:the|final|answer(?: is)?|either|both)\b)*+"
    rf"|[\w ]{{0,30}}(?:could|might|may) be(?: either)?(?:{_OR}|{_MARK}|{ANY})*+\.?"
)
# Options with only marks, "or" and "and" between them. One that goes on as a sentence starts the reasons instead.
_LIST = pattern(
    rf"(?m)^(?:- )?{ANY}(?:(?:{_OR}|(?!\n\n){_BREAK}){{0,9}}+{ANY}){{1,26}}(?={_BREAK}{{0,5}}$)"
    rf"|{ANY}(?:(?:(?:{_OR}|{_MARK}){{0,9}}+{ANY}){{1,26}}+(?! (?!because|since|as\b|are (?:both|correct))\w| ?[<>=^])"
    rf"|(?:, {ANY}){{0,26}},? or {ANY})?"
)
# The words around a mention that make it a statement of the answer.
_ADVERBS = r"(?:,? (?:\w+ly|most|more|therefore|thus|then|indeed|still)\b,?){0,3}"
_IS = rf"{_ADVERBS} (?:is|are|(?:would|should|must|will|to) be){_ADVERBS}"
_LEAD_IN = rf"(?:{_BREAK}|\b(?:the|option|choice|letter|either|both)\b){{0,14}}\Z"
_ANSWER = r"(?:answers?|(?:correct|best|right|final|my|likely|appropriate|accurate|closest) (?:option|choice|letter)s?)"
_ANNOUNCES = pattern(
    rf"(?:\b{_ANSWER}(?:(?: [^.\n,]{{1,90}}?)??{_IS}|[\"']? ?[:=\n-])"
    r"|(?:\A|\n)(?:answer|(?:option|choice|solution) ?:)|\"(?:option|choice|letter)\":"
    rf"|\b(?:i|we|let's)(?:'d|'ll| would| will)? (?:pick|choose|chose|select|say|guess|go with|answer)"
    rf"|答案(?:应该)?[是为:]?|(?<!不)选择?){_LEAD_IN}"
)
_POINTS_TO = pattern(
    rf"(?:(?<!\bso){_IS}|\b(?:it's|so|thus|therefore|hence|leaves|actually|probably|i think)){_LEAD_IN}"
)
_PRAISED = pattern(
    r" (?:is|are|seems|would be) (?:both |the |my )?(?:most )?(?:correct|right|best|answer)\b"
    r"(?! (?:only|if|about|in|that)\b)| ?是?正确"
)
_REJECTED = pattern(
    r"[.:]? ?(?:- )?(?:(?:is|are|seems|does) )?(?:not\b|\w+n't|wrong|incorrect|false|no[.\n]|no\Z|不|错)"
    rf"|\. {DISOWNS.pattern}"
)
_ENDS = pattern(
    r"""["')\]>*]* ?(?:[.:,;!。、<}(\n]|\Z|(?:because|since|as|which|and (?:i|it|this|that))\b|因为)"""
    rf"|(?<!{named(By.TEXT)}) ?- "
)
_IS_SUBJECT = pattern(r" ?[=+×*/^']| (?:is|are|was|\w+ould|can|has|does|if|only|when)\b")
# The words that decide between several statements.
_NO_REASON = pattern(r"\.?\s++(?:[^.\n]*:\s++)?(?:the )?answer(?: is|:)\W*+")
_MORE_QUESTIONS = pattern(r"\b(?:all|other|next) (?:the )?(?:answers|questions?)\b")
_NEXT_QUESTION = pattern(r"\n(?:q|question|hint):")
_RETHINKS = pattern(rf"(?:[.,!\n-] ?|\b(?:but|no) )(?:{said.SECOND_THOUGHT.pattern})")
_OFFERS = pattern(
    rf"(?:\b(?:also(?: be)?|maybe|perhaps|otherwise)|(?:\A|[,.\n(] ?)or|或者?) ?{named(last=By.BOTH)}"
    rf"|{named(last=By.BOTH)}(?: (?:is|\w+ould|may|might|seems|fits|be)){{0,2}} (?:also|too|as well|equally|better)"
)
_TURNS = pattern(r"\b(?:so|therefore|thus|hence|leaves|actually|wait|but it)\b|因此|所以")
_RUNNER_UP = pattern(
    r"\b(?:second|next|(?:an)?other|alternative|possible|previous|initial|earlier)"
    r"(?:[ -]\w+)? (?:answer|option|choice)|\b(?:al)?though\b"
)
_SUPPOSES = pattern(r"\b(?:if|had|were|without|unless|otherwise)\b(?! (?:i had )?to\b)")
_NO_OPTION = pattern(r"\bnone of the (?:\w+ )?(?:above|options|choices)\b")


class _Statement(NamedTuple):
    """A place where a reply gives one option, or several, as its answer."""

    mentions: str
    left: int
    right: int
    is_announced: bool


def read_choice(reply: str, options: Sequence[str]) -> int:
    """The index of the one option that a reply picks, by its letter or its text.

    Raises NoAnswer if it plainly picks none or several, and Unsure if the rules cannot tell.
    """
    text = said.answer_text(reply)
    if (alone := re.fullmatch(r"[ (\[]*+([A-Z])[.)\]]*+", text)) and (index := ord(alone[1]) - ord("A")) < len(options):
        return index
    texts = [own_text(option, index) for index, option in enumerate(options)]
    if texts.count(quoted := text.rstrip(".。")) == 1:
        return texts.index(quoted)
    prose = _without_echo(masked(text, texts), len(texts))
    if len(options_in(prose)) > 1 and _ONLY_ANSWERS.fullmatch(prose) and not said.settles(text):
        raise _several(prose, texts)
    if not re.search(named(last=By.CLASH), prose):
        if len(text) < 300 and (same := [words(own) for own in texts]).count(quoted_words := words(text)) == 1:
            return same.index(quoted_words)
        said.check_not_guesses(text)
    if picked := _stated(prose, texts) or favoured(prose, texts):
        return _checked(picked, texts)
    if MENTION.search(prose) or any(map(_declines, texts)):
        raise Unsure("picks no option")
    if _NO_OPTION.search(sentences(text)[-1]):
        raise NoAnswer("rejects every option")
    raise said.no_reading(text, "names no option")


def _several(listed: str, texts: Sequence[str], goes_on: bool = False) -> Unsure:
    """Several options are no answer, unless the reply may yet choose, or one option joins them: "red and blue"."""
    mentions = MENTION.findall(listed)
    named_texts = [texts[option_of(m)] for m in mentions if kind_of(m) is By.TEXT]
    parts = {"and", *words(" ".join(named_texts or [ascii_uppercase[option_of(m)] for m in mentions]))}
    is_joined = " and " in listed and any(parts <= set(words(own)) for own in texts)
    is_clash = len(mentions) == 2 and len(named_texts) == 1 and not re.search(_OR, listed)
    return (Unsure if goes_on or is_joined or is_clash else NoAnswer)("gives several options as its answer")


def _declines(option: str) -> bool:
    """Whether a refusal may be a way to pick this option, as with "Unable to answer"."""
    return said.only_refuses(option) or bool(re.match(r"(?i)(?:not?|none|neither|insufficient) |can(?:not|'t)", option))


def _without_echo(prose: str, count: int) -> str:
    """The reply without its copy of the whole list of options."""
    echo = f"{_BREAK}{{0,9}}".join(chr(By.BOTH + index) for index in range(count))
    rest, copies = re.subn(rf"{echo}\.?", "\n", prose) if count > 1 else (prose, 0)
    if copies and not MENTION.search(rest) and all(part.endswith(("?", ":")) for part in sentences(rest)):
        raise NoAnswer("repeats the options")
    return rest.strip()


def _checked(picked: str, texts: Sequence[str]) -> int:
    index, kind = option_of(picked), kind_of(picked)
    if kind is By.CLASH:
        raise Unsure("gives the letter of one option and the text of another")
    if kind is By.TEXT and [own.lower() for own in texts].count(texts[index].lower()) > 1:
        raise Unsure("gives a text that several options have")
    if index >= len(texts):
        raise (Unsure if _is_quoted(index, texts) else NoAnswer)(f"there is no option {ascii_uppercase[index]}")
    return index


def _is_quoted(index: int, texts: Sequence[str]) -> bool:
    """Whether a letter may stand for another option's text: "X" for "point X", or "Y" for "yes"."""
    letter = re.compile(rf"\b{ascii_uppercase[index]}(?:(?! \w)\b|(?<=[yntf])(?:es|o|rue|alse)\Z)", re.IGNORECASE)
    return any(letter.search(own) for other, own in enumerate(texts) if other != index)


def _statements(prose: str, texts: Sequence[str]) -> list[_Statement]:
    statements: list[_Statement] = []
    start, end = len(prose) - len(prose.lstrip(_BLANK)), len(prose.rstrip(_BLANK))
    for found in _LIST.finditer(prose):
        (left, right), mentions = found.span(), "".join(MENTION.findall(found[0]))
        before, after = said.sentence_around(prose, left, right)
        lead, kind, option = prose[max(0, left - 130) : left], kind_of(mentions[-1]), option_of(mentions[0])
        opens, closes, ends = left <= start, right >= end, bool(_ENDS.match(prose, right))
        is_labelled = kind in (By.LABEL, By.BOTH)
        is_whole = ends or is_labelled or (kind is By.LETTER and not _IS_SUBJECT.match(after))
        is_cued = bool(is_whole and _ANNOUNCES.search(lead))
        is_alone = closes and not before.strip(_BLANK) and (opens or kind is not By.TEXT)
        if is_alone and kind is By.BOTH and prose.count(mentions[0]) == 1:  # a walk through the options, cut off?
            is_alone = not re.search(rf"(?m)^(?:- )?(?:{chr(ord(mentions[0]) - 1)}|{ANY}.*\n(?:- )?\Z)", prose[:left])
        if not (is_cued or is_alone):
            is_doubtful = kind is By.LETTER and (_is_quoted(option, texts) or not (closes or len(before) >= left))
            leads = opens and (ends or (is_labelled and not re.match(r" [a-z]", after)))
            is_pointed_to = (ends or kind is By.BOTH) and not is_doubtful and _POINTS_TO.search(lead)
            if not (leads or (kind is not By.TEXT and (is_pointed_to or _PRAISED.match(after)))):
                continue
            heads_walk = option == 0 and (opens or not before.strip(_BLANK)) and _walks(prose[right : right + 2000])
            if option >= len(texts) or heads_walk or _REJECTED.match(prose, right):
                continue
        clause = re.split(r"[,;]|(?<!answer):|\b(?:but|so)\b", before)[-1]
        if clause.endswith(said.BOX):  # a box counts whatever its sentence says, short of "not"
            clause = "not" if clause.endswith(f"not {said.BOX}") else ""
        is_supposed = after.endswith("?") or (statements and "would" in clause and _SUPPOSES.search(before + after))
        is_part = len(mentions) == 1 and clause.lower().endswith("both ")
        if not (is_supposed or is_part) and not any(word.search(clause) for word in (DENIAL, DOUBT, _RUNNER_UP)):
            statements.append(_Statement(mentions, left, right, is_cued or is_alone))
    return statements


def _walks(prose: str) -> bool:
    """Whether the words after option A go on to speak of B in the same way."""
    second = "".join(chr(kind + 1) for kind in (By.LETTER, By.LABEL, By.BOTH))
    follows = re.search(rf"(?:\n|[.;] )(?:- )?[{second}](?! (?:is|and)\b)", prose)
    return follows is not None and not _REJECTED.match(prose, follows.end())


def _stated(prose: str, texts: Sequence[str]) -> str | None:
    """The mention in the reply's last statement of its answer."""
    if not (statements := _statements(prose, texts)):
        return None
    if invented := _NEXT_QUESTION.search(prose, statements[0].right):  # a model that was not stopped asks itself more
        prose, statements = prose[: invented.start()], [each for each in statements if each.left < invented.start()]
    last = statements[-1]
    picked, rest = options_in(last.mentions), prose[last.right :]
    concludes = len(sentences(rest)) <= 1 and _TURNS.search(said.sentence_around(prose, last.left, last.right)[0])
    if not (last.is_announced or concludes) and options_in(each.mentions for each in statements) != picked:
        raise Unsure("speaks for several options")
    is_final = "final" in prose[: last.left][-30:].lower()
    for first, second in pairwise(() if is_final else statements):
        between = prose[first.right : second.left]
        changes = (
            first.is_announced
            and len(first.mentions) == 1
            and options_in(first.mentions) != options_in(second.mentions)
        )
        if changes and (_NO_REASON.fullmatch(between) or _MORE_QUESTIONS.search(between)):
            raise Unsure("gives several answers, perhaps to questions of its own")
    if len(picked) > 1:
        raise _several(prose[last.left : last.right], texts, goes_on=bool(re.search(f"{ANY}|former|latter", rest)))
    rethought = _RETHINKS.split(rest, maxsplit=1)[1:]
    rivals = [m for part in sentences("".join(rethought)) for m in spoken_for(part, texts)]
    rivals += [offer[0] for part in sentences(rest) if not DENIAL.search(part) for offer in _OFFERS.finditer(part)]
    if options_in(rivals) - picked or any(_ANNOUNCES.search(part[-40:]) for part in _NO_OPTION.split(rest)[:-1]):
        raise Unsure("picks one option and then offers another, or none")
    return last.mentions[0]
