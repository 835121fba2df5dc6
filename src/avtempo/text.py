"""How alike two texts are, by their words. Every measure runs from 0 to 1 and gives a text 1 against itself."""

import unicodedata
from collections import Counter
from functools import lru_cache

from rapidfuzz.distance import LCSseq

# Scripts in which each character is a token.
_CJK = (
    (0x3005, 0x3007),  # iteration marks and the ideographic zero
    (0x3040, 0x312F),  # kana and bopomofo
    (0x31F0, 0x31FF),  # more katakana
    (0x3400, 0x9FFF),  # Han
    (0xAC00, 0xD7AF),  # Hangul syllables
    (0xF900, 0xFAFF),  # compatibility Han
    (0x20000, 0x3FFFF),  # rare Han
)


@lru_cache(maxsize=1 << 14)
def _spaced(char: str) -> str:
    """The character if it is part of a word, with spaces around it if it is a word alone, else a space."""
    # Marks stay, or Hindi and Thai words would fall apart at every vowel. Those that only style an emoji go.
    category = unicodedata.category(char)
    if category[0] not in "LNM" or category == "Me" or "\ufe00" <= char <= "\ufe0f":
        return " "
    return f" {char} " if any(low <= ord(char) <= high for low, high in _CJK) else char


def tokens(text: str) -> list[str]:
    """Lower-case words after NFKC, without punctuation or stemming. Each CJK character is a token.

    A text with no word at all, such as "?" or an emoji, keeps its visible characters, so that it matches
    itself and not every other text without words.
    """
    text = unicodedata.normalize("NFKC", text).lower()
    return "".join(map(_spaced, text)).split() or [char for char in text if not char.isspace()]


def token_f1(a: str, b: str) -> float:
    """F1 of the tokens that the texts share, counted as multisets."""
    return bag_f1(Counter(tokens(a)), Counter(tokens(b)))


def bag_f1(a: Counter[str], b: Counter[str]) -> float:
    """`token_f1` of tokens that are already counted, for a text that is compared many times."""
    small, large = sorted((a, b), key=len)
    return _f1((small & large).total(), a.total() + b.total())


def rouge_l(a: str, b: str) -> float:
    """F1 of the longest common subsequence of tokens."""
    # rapidfuzz compares words by their hashes; numbers cannot collide.
    numbers: dict[str, int] = {}
    left, right = ([numbers.setdefault(token, len(numbers)) for token in tokens(text)] for text in (a, b))
    return _f1(LCSseq.similarity(left, right), len(left) + len(right))


def exact_match(a: str, b: str) -> float:
    """1 if the texts have the same tokens in the same order, else 0."""
    return float(tokens(a) == tokens(b))


def _f1(shared: int, total: int) -> float:
    return 2 * shared / total if total else 1.0
