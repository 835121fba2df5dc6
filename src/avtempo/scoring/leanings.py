"""Which option a reply speaks for when it states no answer. Its prose comes from `mentions.masked`."""

import re
from collections.abc import Sequence

from avtempo.scoring.mentions import MENTION, By, kind_of, option_of, options_in
from avtempo.scoring.statements import BOX, DENIAL, DOUBT, refuses, sentences
from avtempo.scoring.times import pattern

_CONCLUDES = pattern(r"(?:so|therefore|thus|hence|overall|in (?:conclusion|summary))\b|因此|所以|综上")
_EXPLAINS = pattern(r"this (?:is|can be) (?:because|evident|\w+ed)\b")
_APPROVES = pattern(r"\b(?:most|best|closest|same|match\w*|fits?|corresponds?)\b")
_AGAINST = pattern(
    r"\b(?:(?:least|less) (?:likely|similar|\w+ble)|contradicts?|impossible|inconsistent|other hand|or)\b|或"
)
_CLAUSE = pattern(r";|\b(?:but|so|however|because|since)\b")
_ASIDE = pattern(
    r"(?:\b(?:while|whereas|(?:al)?though|than|instead of|opposed to|compared to)"
    r"|(?:,|\band) not|(?<= )if)\b[^,]*"
)
_NOT_YET = pattern(r"\b(?:before|until|almost|nearly|about to|pretends to) \Z")
DISOWNS = pattern(r"(?:this|that) is (?:wrong|incorrect|not (?:shown|seen|correct|right|true))\b")
_WORD = re.compile(r"(?<![\\\w])[^\W\d]{2}|[一-鿿]")


def spoken_for(sentence: str, texts: Sequence[str]) -> list[str]:
    """The options that a sentence names without denying or doubting them. A letter counts for more than a text."""
    found = []
    for clause in () if sentence.endswith("?") else _CLAUSE.split(_ASIDE.sub("", sentence)):
        if not any(word.search(clause) for word in (DENIAL, DOUBT, _AGAINST)):
            places = (at for at in MENTION.finditer(clause) if not _is_qualified(at, texts))
            found += [at[0] for at in places if _is_meant(at[0], clause[at.end() :][:80], texts)]
    return [mention for mention in found if kind_of(mention) is not By.TEXT] or found


def _is_qualified(mention: re.Match[str], texts: Sequence[str]) -> bool:
    """Whether its neighbours make a text another thing: "he almost falls", or "blue and red" for "red and blue"."""
    if kind_of(mention[0]) is not By.TEXT:
        return False
    before, own = mention.string[: mention.start()][-20:], texts[option_of(mention[0])].lower()
    is_joined = before.endswith(" and ") or mention.string.startswith(" and ", mention.end())
    wholes = (other for other in map(str.lower, texts) if other != own and " and " in other)
    return bool(_NOT_YET.search(before)) or (is_joined and any(own in whole for whole in wholes))


def _is_meant(mention: str, after: str, texts: Sequence[str]) -> bool:
    """A number may be a step of the working, "no" may be a denial, and anything may be said of "option B"."""
    kind, option = kind_of(mention), option_of(mention)
    if kind is By.TEXT and (texts[option].lower() == "no" or not _WORD.search(texts[option])):
        return bool(re.match(r"(?: times)?(?:[,;.!。](?! ?\d)| ?\Z)", after))
    if kind is By.LABEL:
        return option < len(texts) and bool(not re.match(r" [a-z]", after) or _APPROVES.search(after))
    return kind is not By.LETTER


def favoured(prose: str, texts: Sequence[str]) -> str | None:
    """The one option that the reply concludes with, or else closes or opens with."""
    parts = sentences(prose.rpartition(BOX)[2])  # the working before a box is no answer
    spoken = [spoken_for(part, texts) for part in parts]
    conclusion = [index for index, part in enumerate(parts) if _CONCLUDES.match(part)][-1:]
    for index in (*conclusion, len(parts) - 1, 0) if parts else ():
        if len(picked := options_in(spoken[index])) != 1:
            continue
        if DISOWNS.match("".join(parts[index + 1 : index + 2])):
            continue
        mention = spoken[index][0]
        is_text = kind_of(mention) is By.TEXT
        if is_text and texts[option_of(mention)][0].isdigit() and re.search(r"\d", prose.rpartition(mention)[2]):
            continue
        if is_text and any(other > index and refuses(parts[other]) for other in conclusion):
            continue
        is_explained = index == 0 and _EXPLAINS.match("".join(parts[1:2]))
        if is_explained or (_APPROVES.search(parts[index]) and (index == 0 or not is_text)):
            others = [spoken[other] for other in conclusion]
        else:
            others = spoken[index if index in conclusion else 0 :]
        if options_in(m for found in others for m in found if is_text or kind_of(m) is not By.TEXT) <= picked:
            return mention
    return None
