"""Which item each imported line answers. An id may be no more than a row's number, so what else it carries counts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import combinations, takewhile
from string import ascii_lowercase
from typing import Any

from avtempo.core.cells import OPTION_PREFIXES, folded, unpacked
from avtempo.core.imported_failures import is_null
from avtempo.core.items import Item
from avtempo.core.records import Record
from avtempo.scoring.times import parse_time

_EXTENSION = re.compile(r"\.(mp4|m4v|mkv|webm|mov|avi|flv|mpe?g|ts|wmv|gif|wav|mp3|flac|m4a|ogg)$")
_LETTER = re.compile(r"\A\s*\(?[A-Z][.):、]\s*")
_LETTERED_LINE = re.compile(r"^\s*\(?[A-Z][.):、]\s*(\S.*)$", re.MULTILINE)


def _plain(value: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split()).rstrip(".。")


def _parts(video: object) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[/\\]", _EXTENSION.sub("", _plain(video))) if part not in ("", "."))


def _listed_options(cells: dict[str, Any]) -> list[str]:
    listed = next((cells[name] for name in ("options", "choices", "candidates") if name in cells), None)
    listed = unpacked(listed.strip()) if isinstance(listed, str) else listed
    if not isinstance(listed, list):
        by_letter = {str(key).lower(): one for key, one in listed.items()} if isinstance(listed, dict) else cells
        prefix = next((one for one in OPTION_PREFIXES if f"{one}a" in by_letter), "")
        listed = [
            by_letter[name] for name in takewhile(by_letter.__contains__, (prefix + one for one in ascii_lowercase))
        ]
    texts = [str(one) for one in listed]
    if all(map(_LETTER.match, texts)):
        texts = [_LETTER.sub("", text) for text in texts]
    return list(map(_plain, texts)) if len(texts) > 1 else []


def _order(item: Item, given: Sequence[str]) -> list[str] | None:
    """The item's options in the given order. None if those are other options."""
    rest = list(item.options)
    if sorted(map(_plain, rest)) != sorted(given):
        return None
    return [rest.pop(list(map(_plain, rest)).index(text)) for text in given]


class _Line:
    def __init__(self, record: Record, fields: Mapping[str, str]) -> None:
        self.record = record
        given = {folded(name): value for name, value in record.value.items() if not is_null(value)}
        self.cells = {fields.get(name, name): value for name, value in given.items() if str(value).strip()}
        self.id = str(record.value["id"]).strip()
        self.options = _listed_options(self.cells)
        self.fitting: list[Item] = []

    def shown(self, item: Item) -> Sequence[str]:
        """The options as its system saw them, going by a list of them or by a whole prompt."""
        prompts = (value for name, value in self.cells.items() if name != "response" and isinstance(value, str))
        lists = (self.options, *(list(map(_plain, _LETTERED_LINE.findall(prompt))) for prompt in prompts))
        return next(filter(None, (_order(item, given) for given in lists)), item.options)

    def narrowed(self, items: list[Item]) -> list[Item]:
        """Of items that ask the same about one video, those with the clip or the time that it carries."""
        for name, field in (("start", "clip_start"), ("end", "time"), ("at", "time")):
            if len(items) > 1 and name in self.cells and (time := parse_time(str(self.cells[name]))) is not None:
                items = [item for item in items if getattr(item, field) == time] or items
        return items


class _Index:
    """The places of the items that a cell may speak of."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._whole: dict[tuple[str, ...], set[int]] = defaultdict(set)
        self._partial: dict[tuple[str, ...], set[int]] = defaultdict(set)
        self._questions: dict[str, set[int]] = defaultdict(set)
        for place, item in enumerate(items):
            self._whole[parts := _parts(item.video)].add(place)
            self._partial[_parts(item.source)].add(place)
            for start, end in combinations(range(len(parts) + 1), 2):
                self._partial[parts[start:end]].add(place)
            self._questions[_plain(item.question)].add(place)

    def video(self, cell: str) -> set[int]:
        """A longer path that ends in the item's, or a part of the item's, such as its name alone."""
        parts = _parts(cell)
        endings = (self._whole.get(parts[start:]) for start in range(len(parts)))
        return self._partial.get(parts) or next(filter(None, endings), set())

    def question(self, cell: str) -> set[int]:
        """The question itself, or a prompt around it."""
        if (text := _plain(cell)) in self._questions:
            return self._questions[text]
        held = [question for question in self._questions if question and question in text]
        longest = (one for one in held if not any(one in other and one != other for other in held))
        return {place for question in longest for place in self._questions[question]}


def _columns(lines: Sequence[_Line], items: Sequence[Item]) -> dict[str, Callable[[str], set[int]]]:
    """`video` and `question` always count. A column with a like name does if most of its cells are such."""
    index, found = _Index(items), dict[str, Callable[[str], set[int]]]()
    for name in sorted({name for line in lines for name in line.cells}):
        if re.search("vid|clip|file|question|query|prompt|input|instruction", name):
            find = cache(index.video if re.search("vid|clip|file", name) else index.question)
            known = [bool(find(str(line.cells[name]))) for line in lines if name in line.cells]
            if name in ("video", "question") or 2 * sum(known) > len(known):
                found[name] = find
    return found


def _fits(line: _Line, item: Item) -> bool:
    return not (line.options and item.options) or _order(item, line.options) is not None


def matched(
    records: Sequence[Record],
    items: Sequence[Item],
    fields: Mapping[str, str],
    is_left_out: Callable[[str], bool],
    faults: list[str],
) -> list[tuple[Record, Sequence[str]]]:
    """Each line with the id of its item among all `items` of the release, and the options in the order that it saw.

    `fields` says what the annotations' own columns hold, since lines often repeat those.
    """
    fields = {folded(name): field for name, field in fields.items()}
    lines, by_id = [_Line(record, fields) for record in records], {item.id: item for item in items}
    columns = _columns(lines, items)
    for line in lines:
        if named := [find(str(line.cells[name])) for name, find in columns.items() if name in line.cells]:
            line.fitting = [items[place] for place in sorted(set.intersection(*named))]
        elif line.id in by_id:
            line.fitting = [by_id[line.id]]
        line.fitting = line.narrowed([item for item in line.fitting if _fits(line, item)])
    lines = [line for line in lines if line.fitting or line.id in by_id or not is_left_out(line.id)]
    numbers = [int(item.id) for item in items if item.id.isdecimal()]
    are_row_numbers = len(numbers) == len(items) and numbers == sorted(numbers)
    # Once one row has moved, an id that happens to fit tells nothing.
    have_moved = are_row_numbers and any(line.fitting and by_id.get(line.id) not in line.fitting for line in lines)

    found: list[tuple[Record, Sequence[str]]] = []
    taken = set()
    for line in lines:
        carried = " and ".join(
            [*(name for name in columns if name in line.cells), *(["options"] if line.options else [])]
        )
        where = f"{line.record.where} (id {line.id})"
        fitting = [item for item in line.fitting if have_moved or item.id == line.id]
        if len(fitting) > 1:
            fitting = [item for item in fitting if tuple(line.shown(item)) == item.options] or fitting
        if line.id not in by_id and not fitting:
            faults.append(f"id {line.id!r} is not in the annotations")
        elif not fitting:
            other = f"id {line.fitting[0].id}" if line.fitting else "no question in the annotations"
            faults.append(f"{where}: by its {carried}, it answers {other}")
        elif have_moved and columns.keys().isdisjoint(line.cells):
            faults.append(f"{where}: rows have moved since, and it has no video or question to be found by")
        elif len({(item.video, item.question, item.clip_start, item.time, item.options) for item in fitting}) > 1:
            advice = "Give each line its `video`, `question` and times, or the annotations their earlier order"
            faults.append(f"{where}: by its {carried}, it may answer id {fitting[0].id} or {fitting[1].id}. {advice}")
        else:
            item = next((one for one in fitting if one.id not in taken), fitting[0])
            taken.add(item.id)
            found.append((line.record._replace(value=line.record.value | {"id": item.id}), line.shown(item)))
    return found
