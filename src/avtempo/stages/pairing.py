"""Finding an item again by what it asks, after rows have moved or options have changed places."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import TypeVar

from avtempo.core.items import Response, Step, Utterance
from avtempo.scoring.choices import read_choice
from avtempo.scoring.times import NoAnswer, Unsure

Thing = TypeVar("Thing")


def paired(new: Sequence[Thing], old: Sequence[Thing], *marks: Callable[[Thing], Hashable]) -> dict[int, int]:
    """The place in `old` of each of `new` that has one, by the first mark that they share. Equals pair in order."""
    found: dict[int, int] = {}
    for mark in marks:
        free: dict[Hashable, deque[int]] = defaultdict(deque)
        for place in sorted(set(range(len(old))) - set(found.values())):
            free[mark(old[place])].append(place)
        for place, thing in enumerate(new):
            if place not in found and (equals := free.get(mark(thing))):
                found[place] = equals.popleft()
    return found


def relettered(response: Response, shown: Sequence[str], options: Sequence[str]) -> Response:
    """A reply to the options in the order `shown`, as the letter that its choice has among `options`."""
    if response.status != "ok" or list(shown) == list(options) or not response.text.strip():
        return response
    try:
        text = ascii_uppercase[paired(shown, options, str)[read_choice(response.text, shown)]]
    except NoAnswer:
        text = ""
    except Unsure:
        return Response(response.id, "failed", "it answered the options in another order, and its choice is unclear")
    said = response.utterances[-1]
    letter = Utterance(text, said.start, said.end, said.latency)
    step = Step(said.start, "import", "relettered", f"with the options in another order, it said: {response.text}")
    return replace(response, utterances=(letter,), trace=(*response.trace, step))
