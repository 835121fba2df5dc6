"""Which option a choice's `answer` means. The file shows whether its answers are letters, texts or indices."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from string import ascii_uppercase
from typing import get_args

from avtempo.benchmarks.table.columns import AnswerForm

_INDICES: dict[AnswerForm, int] = {"index_from_0": 0, "index_from_1": 1}
# A file in which this share of the answers are options' texts may be such a file with a few slips.
_NEARLY_ALL = 0.9

Readings = dict[AnswerForm, dict[str, int]]
"""The text and place of the options that one answer may mean, in each form that it can be read in."""


def plain(text: str) -> str:
    """pandas writes 7.0 for a 7 in a column with an empty cell."""
    words = unicodedata.normalize("NFKC", text).casefold().split()
    return re.sub(r"\A(\d+)\.0+\Z", r"\1", " ".join(words).rstrip(".。"))


def readings(given: str, options: Sequence[str]) -> Readings:
    places = range(len(options))
    texts = [options.index(given)] if given in options else [n for n in places if plain(options[n]) == plain(given)]
    found: dict[AnswerForm, Sequence[int]] = {"text": texts}
    if lettered := re.fullmatch(r"(?s)\(?([A-Za-z])(?:[.):、]\s*(.*))?", given):
        named = places[ascii_uppercase.index(lettered[1].upper()) :][:1]
        found["letter"] = [n for n in named if plain(lettered[2] or options[n]) == plain(options[n])]
        found["text"] = texts or (found["letter"] if lettered[2] else [])
    if re.fullmatch("[0-9]{1,2}", number := plain(given)):
        found |= {form: places[int(number) - first :][:1] for form, first in _INDICES.items() if int(number) >= first}
    return {form: {options[n]: n for n in own} for form, own in found.items() if own}


def forms_shown(rows: Iterable[Readings]) -> set[AnswerForm]:
    """The forms that the file may be in. One is ruled out by another that reads all its rows, and more."""
    readable = list(filter(None, rows))
    read = {form: {n for n, row in enumerate(readable) if form in row} for form in get_args(AnswerForm)}
    if any(row.keys().isdisjoint(_INDICES) for row in readable):  # nobody writes indices in some rows alone
        read = {form: read[form] for form in read if form not in _INDICES}
    forms = {form for form, own in read.items() if own and not any(own < other for other in read.values())}
    may_be_text = forms & _INDICES.keys() and len(read["text"]) >= _NEARLY_ALL * len(readable)
    return forms | {"text"} if may_be_text else forms or {"letter", "text"}


def meant(row: Readings, forms: Iterable[AnswerForm]) -> list[int]:
    """Options with the very same text count as one."""
    return sorted({text: place for form in sorted(forms) for text, place in row.get(form, {}).items()}.values())
