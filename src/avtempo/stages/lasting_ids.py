"""An item keeps the id that it first had, found again by its content, so that moving a row loses no call or label.

Identical rows keep ids of their own, in their order, and so get samples of their own.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from avtempo.core import layout, tables
from avtempo.core.files import digest, write_text
from avtempo.core.items import Item, Reference
from avtempo.core.layout import ResultsFolder
from avtempo.core.pairing import paired
from avtempo.core.records import read_json
from avtempo.core.stored_items import stored_items


class _Seen(NamedTuple):
    lasting_id: str
    id: str
    """The latest that it had."""
    asked: str
    whole: str
    """With its task and reference, which tell apart rows that ask the same."""


def _seen(items: Sequence[Item], references: Sequence[Reference]) -> list[_Seen]:
    answers = {reference.id: reference.answer for reference in references}
    asked = (digest([one.video, one.kind, one.question, one.clip_start, one.time, one.options])[:16] for one in items)
    return [
        _Seen(item.lasting_id, item.id, one, digest([one, item.task, answers.get(item.id)])[:16])
        for item, one in zip(items, asked, strict=True)
    ]


def _read(path: Path) -> list[_Seen]:
    return [_Seen(*row) for row in read_json(path)]


def adopt(results: ResultsFolder, name: str) -> None:
    """Record the items of a run that kept no record, before ingest replaces them."""
    path, folder = results / layout.lasting_ids(name), results / name
    if not path.exists() and all((folder / f"{table}.parquet").exists() for table in ("items", "references")):
        write_text(path, json.dumps(_seen(stored_items(folder), tables.read(folder / "references.parquet", Reference))))


def _under_another_name(folder: Path, now: Sequence[_Seen]) -> list[_Seen]:
    """A benchmark that is new to the config may be an earlier one whose rows had moved."""
    asked = {one.asked for one in now}
    others = (_read(path) for path in sorted(folder.glob("[!.]*.json")))
    moved = (seen for seen in others if any(one.asked in asked and one.id != one.lasting_id for one in seen))
    return max(moved, key=lambda seen: sum(one.asked in asked for one in seen), default=[])


def with_lasting_ids(
    results: ResultsFolder, name: str, items: Sequence[Item], references: Sequence[Reference]
) -> list[Item]:
    """An edited row goes by its id, since an edit such as a video's new name may change no request."""
    adopt(results, name)
    path, now = results / layout.lasting_ids(name), _seen(items, references)
    known = _read(path) if path.exists() else _under_another_name(path.parent, now)
    places = paired(now, known, lambda one: one.whole, lambda one: one.asked, lambda one: one.id)
    used = {one.lasting_id for one in known}
    for place, one in enumerate(now):
        names = (f"{one.id}+{number}" if number else one.id for number in count())
        lasting = known[places[place]].lasting_id if place in places else next(n for n in names if n not in used)
        now[place] = one._replace(lasting_id=lasting)
        used.add(lasting)
    present = set(places.values())
    write_text(path, json.dumps([*now, *(one for place, one in enumerate(known) if place not in present)]))
    return [
        replace(item, first_id="" if one.lasting_id == item.id else one.lasting_id)
        for item, one in zip(items, now, strict=True)
    ]
