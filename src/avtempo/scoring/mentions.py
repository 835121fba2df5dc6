"""Where a reply names an option. Each mention becomes one private character, so its text is never read as prose."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from string import ascii_uppercase

from avtempo.scoring.times import pattern, plain


class By(IntEnum):
    """How an option is named. The value is the character that stands for option A."""

    LETTER = 0xE000  # which may also be a point or a vitamin
    LABEL = 0xE020  # "(B)" or "option B"
    BOTH = 0xE040  # a letter with its own text
    CLASH = 0xE060  # a letter with another option's text
    TEXT = 0xE080


def named(first: By = By.LETTER, last: By = By.TEXT) -> str:
    """A pattern for one mention, of the kinds from `first` to `last`."""
    return f"[{chr(first)}-{chr(last + 31)}]"


def option_of(mention: str) -> int:
    return ord(mention) % 32


def kind_of(mention: str) -> By:
    return By(ord(mention) - option_of(mention))


def options_in(text: Iterable[str]) -> set[int]:
    return set(map(option_of, MENTION.findall("".join(text))))


ANY, _LETTERED, _TEXT = named(), named(last=By.LABEL), named(By.TEXT)
MENTION = re.compile(ANY)
_ALONE = r"(?<![A-Za-z0-9_&°\\^])(?<![A-Za-z0-9]['-])(?<!\b[A-Za-z]\.){}(?![A-Za-z0-9_&^]|[-'][a-z]|\.[A-Za-z]\.)"
_GOES_ON = r"(?:is|and|or|but|because|since|as|seems|appears|fits|matches|[A-Za-z])\b"
# "A" and "I" are words too: the article starts a sentence, and the pronoun stands before any verb.
_CAPITAL = re.compile(
    _ALONE.format(rf"(?:[B-HJ-Z]|(?<=[a-z] )A|(?:A|I(?! {_TEXT}))(?! (?!{_GOES_ON})[\w\"]))"), re.ASCII
)
_SMALL = re.compile(_ALONE.format(r"[a-z](?!\) [A-Z])(?=[.,:;)\]}\"'\n/]|\Z| (?:or|and|[a-z])\b)"), re.ASCII)
_RUN = re.compile(r"(?:\A|(?<=nswer: )|(?<=nswer is ))[A-E]{2,5}(?=\.?\Z)")  # "ABCD"
_ANNOUNCED_SMALL = re.compile(
    r"(?m)(?:(?<=nswer: [{(])|(?<=nswer: )|(?<=nswer is )|(?<=nswer is \())[a-z](?=[})]|\.?$)"
)
_LABEL = pattern(
    rf"(?:(?:\b(?:option|choice)|选项) ?)?(?<!\w)[(\[]{{1,2}}({_LETTERED})[)\]]{{1,2}}"
    rf"|(?:\b(?:option|choice)|选项) ?[\"']?({_LETTERED})[\"']?"
    rf"|(?:(?<![^\n:{{])|(?<=[.:)-] )|(?<=is )|(?<=be )|(?<={_TEXT} ))({_LETTERED})\)"
)
_BRACKETED = re.compile(rf"\(({named(By.LABEL)})\)|\"({ANY})([.,]?)\"|'({ANY})'")
_PAIR = re.compile(
    rf"(?P<letter>{_LETTERED})(?P<gap>[.:,、]?[ \n]{{0,2}}(?:- )?)(?=(?P<quote>{ANY})(?P<next>(?:, | ?)[\w√^\\])?)"
    rf"|(?P<text>{_TEXT}),? ?(?=(?P<label>{_LETTERED}))"
)
_ARTICLE = re.compile(r"\A(?:the|an?) (?=\w\w)(?!(?:is|and|or|has|will)\b)")
_ZEROS = re.compile(r"\.0++(?!\d)")
_BEFORE_TEXT = re.compile(r"(?:[a-z0-9√^]|\d[.,:/]|[a-z]['-])\Z")
_AFTER_TEXT = pattern(r"[a-z0-9]|[.,:/]\d|['-][a-z]")


def own_text(option: str, index: int) -> str:
    """An option as a reply would quote it: without its letter or its full stop."""
    own = plain(re.sub(rf"\A\s*\(?{ascii_uppercase[index % 26]}[.):]\s+", "", option)).rstrip(".。 ")
    return own[1] if re.fullmatch(r"\([A-Za-z]\)", own) else own


def masked(text: str, texts: Sequence[str]) -> str:
    """The text with a character for each mention of an option, given the options' own texts."""
    text = _masked_texts(re.sub(ANY, " ", text), texts)
    text = _RUN.sub(lambda found: " ".join(found[0]) if found[0] == "".join(sorted(set(found[0]))) else found[0], text)
    text = _ANNOUNCED_SMALL.sub(_letter, text)
    text, capitals = _CAPITAL.subn(_letter, text)
    # Elsewhere a small letter is a variable, or one of the events "(a)" and "(b)" that the options put in order.
    if not capitals and len(text) < 80 and not any(re.search(r"\([a-z]\)", own) for own in texts):
        text = _SMALL.sub(_letter, text)
    text = _LABEL.sub(lambda found: chr(By.LABEL + option_of(found[found.lastindex or 0])), text)
    text = _BRACKETED.sub(lambda found: "".join(filter(None, found.groups())), text)
    return _paired(text, [own.lower() for own in texts])


def _letter(found: re.Match[str]) -> str:
    return chr(By.LETTER + ascii_uppercase.index(found[0].upper()))


def _folded(text: str) -> str:
    """In lower case and with no hyphen inside words. Every character keeps its place."""
    return re.sub(r"-(?<=[a-z]{2}-)(?=[a-z]{2})", " ", text.replace("İ", "I").lower())


def _masked_texts(text: str, texts: Sequence[str]) -> str:
    for index, own in sorted(enumerate(texts), key=lambda option: -len(option[1])):
        if not own or own in list(ascii_uppercase[: len(texts)]):
            continue  # a letter that could be a label is one
        lower = _folded(text)
        core = _ARTICLE.sub("", _folded(own))
        parts, done = [], 0
        searched, wanted = (text, own) if len(own) == 1 else (lower, core)
        left = searched.find(wanted)
        while left >= 0:
            right, before = left + len(wanted), text[max(done, left - 5) : left].lower()
            if core.isdigit() and (zeros := _ZEROS.match(text, right)):
                right = zeros.end()
            starts_inside = core[0].isascii() and core[0].isalnum() and _BEFORE_TEXT.search(before)
            ends_inside = core[-1].isascii() and core[-1].isalnum() and _AFTER_TEXT.match(text, right)
            if not starts_inside and not ends_inside and not (core[0].isdigit() and before.endswith("-")):
                article = re.search(r"\b(?:the|an?) \Z", before) if core[0].isalpha() and len(core) > 1 else None
                if core == texts[0].lower() and text.endswith("A ", 0, left):
                    article = None  # it is the text's own letter
                parts += [text[done : left - len(article[0] if article else "")], chr(By.TEXT + index)]
                done = right
            left = searched.find(wanted, right)
        text = "".join(parts) + text[done:]
    return text


def _paired(text: str, texts: Sequence[str]) -> str:
    """Join each letter with the option's text that stands beside it."""
    parts, done = [], 0
    for pair in _PAIR.finditer(text):
        letter, other = pair["letter"] or pair["label"], pair["quote"] or pair["text"]
        index, is_text, goes_on = option_of(letter), kind_of(other) is By.TEXT, pair["next"] or ""
        if pair.start() < done:
            continue
        own = texts[index] if index < len(texts) else ""
        quoted = texts[option_of(other)] if is_text else ascii_uppercase[option_of(other)].lower()
        if pair["label"]:
            clashes = kind_of(letter) is By.LABEL and "," not in pair[0]
        else:
            clashes = is_text and "\n" not in pair["gap"] and goes_on[:1] in ","
        is_own = quoted == own or (clashes and goes_on and own.startswith(f"{quoted},"))
        if is_own or clashes:
            parts += [text[done : pair.start()], chr((By.BOTH if is_own else By.CLASH) + index)]
            done = pair.end() + 1
    return "".join(parts) + text[done:]
