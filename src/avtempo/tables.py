"""Parquet artifacts: rows are dataclasses, whose annotations are the Arrow schema."""

import dataclasses
import json
import re
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from avtempo.errors import Stop
from avtempo.files import atomic

FORMAT_VERSION = 1
VERSION_KEY = b"avtempo.format"
NOTES_KEY = b"avtempo.notes"

# UTF-8 cannot hold a lone surrogate, which a model can send. It is stored as a noncharacter and its number.
_MARK = "\U0010ffff"
_UNSTORABLE = re.compile(f"[\ud800-\udfff{_MARK}]")
_STORED = re.compile(f"{_MARK}([0-9a-f]{{6}})")
_SCALARS = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), bytes: pa.binary()}

Row = TypeVar("Row")


class _Codec(NamedTuple):
    type: pa.DataType
    store: Callable[[Any], Any]
    load: Callable[[Any], Any]


def _store_text(text: str) -> str:
    return text if text.isascii() else _UNSTORABLE.sub(lambda match: f"{_MARK}{ord(match[0]):06x}", text)


def _load_text(text: str) -> str:
    return _STORED.sub(lambda match: chr(int(match[1], 16)), text) if _MARK in text else text


@cache
def _codec(hint: Any) -> _Codec:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is str or origin is Literal:
        return _Codec(pa.string(), _store_text, _load_text)
    if hint in _SCALARS:
        return _Codec(_SCALARS[hint], hint, hint)
    if hint is Any or origin is dict:
        return _Codec(
            pa.string(),
            lambda value: _store_text(json.dumps(value, ensure_ascii=False)),
            lambda text: json.loads(_load_text(text)),
        )
    if origin in (types.UnionType, typing.Union):
        inner = _codec(arguments[0])
        return _Codec(
            inner.type,
            lambda value: None if value is None else inner.store(value),
            lambda value: None if value is None else inner.load(value),
        )
    if origin is tuple:
        element = _codec(arguments[0])
        return _Codec(
            pa.list_(element.type),
            lambda values: [element.store(value) for value in values],
            tuple if arguments[0] in _SCALARS else lambda values: tuple(map(element.load, values)),
        )
    hints = typing.get_type_hints(hint)
    fields = {field.name: _codec(hints[field.name]) for field in dataclasses.fields(hint)}
    return _Codec(
        pa.struct([(name, codec.type) for name, codec in fields.items()]),
        lambda row: {name: codec.store(getattr(row, name)) for name, codec in fields.items()},
        # A column that a later release added is absent from older files, and takes its default.
        lambda row: hint(**{name: codec.load(row[name]) for name, codec in fields.items() if name in row}),
    )


def schema(row_type: type, notes: Mapping[str, Any] | None = None) -> pa.Schema:
    metadata = {VERSION_KEY: str(FORMAT_VERSION), NOTES_KEY: json.dumps(notes or {})}
    return pa.schema(_codec(row_type).type, metadata)


def _row_codec(row_type: type) -> _Codec:
    """mypy does not take `type[Row]` for hashable."""
    return _codec(row_type)


def write(path: Path, row_type: type[Row], rows: Iterable[Row], notes: Mapping[str, Any] | None = None) -> None:
    """Write rows atomically. `notes` is JSON about the table as a whole."""
    store = _row_codec(row_type).store
    write_arrow(path, pa.Table.from_pylist([store(row) for row in rows], schema(row_type, notes)))


def write_arrow(path: Path, table: pa.Table) -> None:
    with atomic(path) as temporary:
        pq.write_table(table, temporary, compression="zstd")


def _open(path: Path) -> pq.ParquetFile:
    try:
        file = pq.ParquetFile(path)
    except (OSError, pa.ArrowInvalid) as error:
        raise Stop(f"{path} cannot be read as Parquet: {error}") from error
    version = (file.schema_arrow.metadata or {}).get(VERSION_KEY)
    if version is None:
        raise Stop(f"{path} was not written by avtempo: it has no format version.")
    if int(version) > FORMAT_VERSION:
        raise Stop(
            f"{path} has format version {int(version)}, and this avtempo reads up to {FORMAT_VERSION}. Upgrade avtempo."
        )
    return file


def read_arrow(path: Path, columns: list[str] | None = None) -> pa.Table:
    with _open(path) as file:
        return file.read(columns)


def read(path: Path, row_type: type[Row], leave_out: Iterable[str] = ()) -> list[Row]:
    """Read rows. Columns in `leave_out` are not loaded, and take their defaults."""
    load = _row_codec(row_type).load
    with _open(path) as file:
        columns = [name for name in file.schema_arrow.names if name not in leave_out]
        return [load(row) for batch in file.iter_batches(4096, columns=columns) for row in batch.to_pylist()]


def rows(table: pa.Table, row_type: type[Row]) -> list[Row]:
    """The rows of a table that `read_arrow` gave, or of a part of it."""
    return list(map(_row_codec(row_type).load, table.to_pylist()))


def read_notes(path: Path) -> dict[str, Any]:
    with _open(path) as file:
        return dict(json.loads(file.schema_arrow.metadata[NOTES_KEY]))
