"""The rows of a table in any of its file formats, with each cell found by the field that it holds."""

import ast
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from avtempo.benchmarks.table.columns import Columns
from avtempo.core.errors import Stop
from avtempo.core.notices import warn
from avtempo.core.records import BadRecord, Record, parse_json, read_records, tidy
from avtempo.scoring.readers import checked_seconds
from avtempo.scoring.times import parse_time

_SLOT = re.compile(r"\{([^{}]+)\}")
_OPTION_PREFIXES = ("", "option_", "option", "choice_")
_OPTION = re.compile(f"({'|'.join(_OPTION_PREFIXES)})[a-z]")
_NO_TIME = ("", "nan", "na", "n/a", "null", "none", "-")


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _named_in(place: str | Sequence[str] | None) -> list[str]:
    """The columns that an entry of `columns:` reads."""
    places = [place] if isinstance(place, str) else place or ()
    return [name for one in places for name in _SLOT.findall(one) or [one]]


def _text(value: Any) -> str:
    if isinstance(value, float):  # pandas writes NaN for an empty cell, and 7.0 for a 7 in a column that has one
        return "" if math.isnan(value) else str(int(value) if value.is_integer() else value)
    return "" if value is None else unicodedata.normalize("NFC", str(value)).strip()


class Row:
    def __init__(self, number: int, cells: Mapping[str, Any], columns: Columns) -> None:
        self.number, self._columns = number, columns
        self._cells = {_folded(name): value for name, value in cells.items()}
        self._spelling = {_folded(name): name for name in cells}

    def bad(self, field: str, problem: str) -> BadRecord:
        names = [self._spelling.get(_folded(name), name) for name in _named_in(getattr(self._columns, field))]
        return BadRecord(f"column {', '.join(names) or field}: {problem}")

    def _at(self, place: str | None) -> Any:
        if place is None or not _SLOT.search(place):
            return self._cells.get(_folded(place or ""))
        is_complete = all(_text(self._at(name)) for name in _named_in(place))
        return _SLOT.sub(lambda slot: _text(self._at(slot[1])), place) if is_complete else None

    def text(self, field: str, *, needed: bool = False) -> str:
        value = self._at(getattr(self._columns, field))
        if isinstance(value, list | dict | bytes):
            raise self.bad(field, f"it holds {str(value)[:60]}, and takes one text or number")
        if needed and not _text(value):
            raise self.bad(field, "it is empty")
        return _text(value)

    def time(self, field: str) -> float | None:
        value = self._at(getattr(self._columns, field))
        value = value.total_seconds() if isinstance(value, timedelta) else value
        if (text := _text(value)).lower() in _NO_TIME:
            return None
        value = tidy(value, {"type": "number"})
        seconds = checked_seconds(value if isinstance(value, int | float) else parse_time(text))
        if seconds is None or seconds < 0:
            raise self.bad(field, f"{text[:60]!r} is not a time. Write seconds, as in 65.5, or 1:05.5")
        return seconds

    def options(self) -> list[str]:
        """Empty if there are none. Letters that lead them all, in order, are taken off."""
        place = self._columns.options
        if isinstance(place, str) and _text(cell := self._at(place)):
            names, options = [], self._listed(cell)
        else:
            names = self._option_columns() if isinstance(place, str) else list(place)
            options = [_text(self._at(name)) for name in names]
        while options and not options[-1]:
            options.pop()
        if "" in options:
            gap, problem = options.index(""), "an option is empty, and a later one is not"
            raise (
                BadRecord(f"column {self._spelling.get(names[gap], names[gap])}: {problem}")
                if names
                else self.bad("options", problem)
            )
        lettered = [re.fullmatch(r"(?s)\(?([A-Za-z])[.):、]\s*(.+)", option) for option in options]
        if "".join(found[1].lower() for found in lettered if found) == ascii_lowercase[: len(options)]:
            return [found[2] for found in lettered if found]
        return options

    def _option_columns(self) -> list[str]:
        """Up to the last one that the table has, short of one that is far from the others, such as `x`."""
        for prefix in _OPTION_PREFIXES:
            names = [prefix + letter for letter in ascii_lowercase]
            if names[0] in self._cells or names[1] in self._cells:
                return names[: next((n for n in range(2, 26) if self._cells.keys().isdisjoint(names[n : n + 2])), 26)]
        return []

    def _listed(self, cell: Any) -> list[str]:
        if isinstance(cell, str) and cell.strip().startswith(("[", "{")):
            try:
                cell = parse_json(cell)
            except ValueError:
                with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                    cell = ast.literal_eval(cell.strip())  # as pandas writes a list
        elif isinstance(cell, str):
            cell = cell.split(next((mark for mark in "\n|" if mark in cell.strip()), ";"))
        if isinstance(cell, dict):
            by_letter = {str(key).strip().lower(): option for key, option in cell.items()}
            if set(by_letter) == set(ascii_lowercase[: len(cell)]):
                cell = [by_letter[letter] for letter in sorted(by_letter)]
        if not isinstance(cell, list) or any(isinstance(option, list | dict) for option in cell):
            raise self.bad("options", f'{str(cell)[:60]!r} is not a list, such as ["red", "green"] or red|green')
        return list(map(_text, cell))


def _records(path: Path, header: Sequence[str]) -> list[Record]:
    with path.open("rb") as file:
        opening = file.read(4)
    if opening == b"PK\x03\x04":
        raise Stop(f"{path} is a workbook or an archive. Save its questions as CSV in UTF-8.")
    if opening != b"PAR1":
        return read_records(path, header)
    try:
        rows = pq.read_table(path).to_pylist()
    except (OSError, pa.ArrowException) as error:
        raise Stop(f"{path} cannot be read as Parquet: {error}") from error
    return [Record(f"{path.name}, row {number}", row) for number, row in enumerate(rows, 1)]


def read_rows(path: Path, columns: Columns) -> list[Record]:
    """Each record's value is a `Row`, unless it has a fault. Empty rows are not counted."""
    wanted = {field: _named_in(place) for field, place in columns}
    records: list[Record] = []
    names: dict[str, str] = {}
    for record in _records(path, [name for own in wanted.values() for name in own]):
        cells = record.value
        if not isinstance(cells, dict):
            records.append(record._replace(fault=record.fault or "it is not an object with named fields"))
        elif len({_folded(name) for name in cells}) < len(cells):
            raise Stop(f"{record.where}: two columns have the same name, but for letter case or spaces.")
        elif any(map(_text, cells.values())):
            names |= {_folded(name): name for name in cells}
            records.append(record._replace(value=Row(len(records) + 1, cells, columns)))
    needed = {"video", "question", *columns.model_dump(exclude_defaults=True)}
    for field, own in wanted.items():
        if names and field in needed and (lacking := [name for name in own if _folded(name) not in names]):
            raise Stop(
                f"{path} has no column {lacking[0]!r}. It has: {', '.join(list(names.values())[:30])}. "
                f"Say which one to use with `columns: {{{field}: NAME}}`."
            )
    read = {_folded(name) for own in wanted.values() for name in own}
    unread = [name for folded, name in names.items() if folded not in read and not _OPTION.fullmatch(folded)]
    if unread and columns == Columns():  # a time limit under another name than `at` would go unnoticed
        warn(f"{path.name}: these columns are not read: {', '.join(unread[:30])}. `columns:` can map them to fields.")
    return records
