"""How a system without a language model answers: it fills in the form on the built-in prompt's last line.

In a form, `<seconds>` stands for a time, `"<...>"` for text, `[X, ...]` for a list and `"a" or "b"` for a choice.
`A, B or C`, `Yes or No` and `0, 1, 2, ...` are choices too, which are answered without quotes.
"""

import itertools
import json
import re
from collections.abc import Sequence
from string import ascii_uppercase

from avtempo.core.items import Item

Span = tuple[float, float]

_UNQUOTED = re.compile(r"A(, [B-Y])* or [B-Z]|Yes or No|0(, \d)+, \.\.\.")
_PLAIN = {
    "yes_no": "Yes or No",
    "count": "0, 1, 2, 3, ...",
    "moment": "<seconds>",
    "span": "<seconds> - <seconds>",
    "spans": "<seconds> - <seconds>",
}


def form_of(prompt: str) -> str | None:
    line = prompt.rstrip().rpartition("\n")[2].strip()
    return line if re.search(r'<seconds>|"<[^>]*>"', line) or choices(line) else None


def with_form(item: Item) -> str:
    """Its prompt, ending in a form wherever it wants a closed answer."""
    if form_of(item.prompt) or not item.answer_kind:
        return item.prompt
    letters = " or ".join(f'"{letter}"' for letter in ascii_uppercase[: len(item.options)])
    return f"{item.prompt}\n{_PLAIN.get(item.answer_kind, letters)}"


def choices(form: str) -> list[str]:
    if _UNQUOTED.fullmatch(form):
        return [word for word in re.findall(r"\w+", form) if word != "or"]
    return re.findall(r'"(\w+)"', form) if re.fullmatch(r'"\w+"( or "\w+")+', form) else []


def written_choices(form: str) -> list[str]:
    """Each as a reply should give it."""
    return [f'"{choice}"' if form.startswith('"') else choice for choice in choices(form)]


def filled(form: str, spans: Sequence[Span], text: str) -> str:
    """Each pair of times in the form takes the next span, and a list has one entry for each span."""
    if entry := re.fullmatch(r"\[(.*), \.\.\.\]", form):
        return f"[{', '.join(filled(entry[1], [span], text) for span in spans)}]"
    times = itertools.chain.from_iterable(itertools.chain(spans, itertools.repeat(spans[-1])))
    return re.sub(
        r'<seconds>|"<[^>]*>"', lambda slot: f"{next(times):.2f}" if slot[0] == "<seconds>" else json.dumps(text), form
    )
