"""Parquet artifacts: rows are dataclasses, whose annotations are the Arrow schema."""

import dataclasses
import json
import re
import types
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import cattrs
import pyarrow as pa
import pyarrow.parquet as pq
from cattrs.gen import make_dict_unstructure_fn

from avtempo.core.errors import Stop
from avtempo.core.files import atomic

FORMAT_VERSION = 1
VERSION_KEY = b"avtempo.format"
NOTES_KEY = b"avtempo.notes"

# UTF-8 cannot hold a lone surrogate, which a model can send. It is stored as a noncharacter and its number.
_MARK = "\U0010ffff"
_UNSTORABLE = re.compile(f"[\ud800-\udfff{_MARK}]")
_STORED = re.compile(f"{_MARK}([0-9a-f]{{6}})")
_SCALARS = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), bytes: pa.binary()}

Row = TypeVar("Row")


def _store_text(text: str) -> str:
    return text if text.isascii() else _UNSTORABLE.sub(lambda match: f"{_MARK}{ord(match[0]):06x}", text)


def _load_text(text: str) -> str:
    return _STORED.sub(lambda match: chr(int(match[1], 16)), text) if _MARK in text else text


def _is_choice(hint: Any) -> bool:
    origin: Any = typing.get_origin(hint)
    return origin is Literal


def _is_json(hint: Any) -> bool:
    return hint is Any or typing.get_origin(hint) is dict


_rows = cattrs.Converter(detailed_validation=False)
_rows.register_unstructure_hook(str, _store_text)
_rows.register_structure_hook(str, lambda text, _: _load_text(text))
_rows.register_unstructure_hook_func(_is_json, lambda value: _store_text(json.dumps(value, ensure_ascii=False)))
_rows.register_structure_hook_func(_is_json, lambda text, _: json.loads(_load_text(text)))
# Like any other text, a choice is not checked on reading: a later release may have added one.
_rows.register_structure_hook_func(_is_choice, lambda text, _: text)
for _scalar in _SCALARS:
    _rows.register_unstructure_hook(_scalar, _scalar)  # Arrow takes no 1 for a bool, and no 2.0 for an int


def _arrow_type(hint: Any) -> pa.DataType:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is str or _is_choice(hint) or _is_json(hint):
        return pa.string()
    if origin in (types.UnionType, typing.Union):
        return _arrow_type(arguments[0])
    if origin is tuple:
        return pa.list_(_arrow_type(arguments[0]))
    if hint in _SCALARS:
        return _SCALARS[hint]
    hints = typing.get_type_hints(hint)
    return pa.struct([(field.name, _arrow_type(hints[field.name])) for field in dataclasses.fields(hint)])


def schema(row_type: type, notes: Mapping[str, Any] | None = None) -> pa.Schema:
    metadata = {VERSION_KEY: str(FORMAT_VERSION), NOTES_KEY: json.dumps(notes or {})}
    return pa.schema(_arrow_type(row_type), metadata)


def as_arrow(row_type: type[Row], rows: Iterable[Row], notes: Mapping[str, Any] | None = None) -> pa.Table:
    store = make_dict_unstructure_fn(row_type, _rows, _cattrs_include_init_false=True, _cattrs_use_linecache=False)
    return pa.Table.from_pylist([store(row) for row in rows], schema(row_type, notes))


def write(path: Path, row_type: type[Row], rows: Iterable[Row], notes: Mapping[str, Any] | None = None) -> None:
    """Write rows atomically. `notes` is JSON about the table as a whole."""
    write_arrow(path, as_arrow(row_type, rows, notes))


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


def column_names(path: Path) -> list[str]:
    with _open(path) as file:
        return list(file.schema_arrow.names)


def read_arrow(path: Path, columns: list[str] | None = None) -> pa.Table:
    with _open(path) as file:
        return file.read(columns)


def read(path: Path, row_type: type[Row], leave_out: Iterable[str] = ()) -> list[Row]:
    """Read rows. Columns in `leave_out`, and those that an older file lacks, take their defaults."""
    with _open(path) as file:
        columns = [name for name in file.schema_arrow.names if name not in leave_out]
        return [row for batch in file.iter_batches(4096, columns=columns) for row in rows(batch, row_type)]


def rows(table: pa.Table, row_type: type[Row]) -> list[Row]:
    """The rows of a table that `read_arrow` gave, or of a part of it."""
    return [_rows.structure(row, row_type) for row in table.to_pylist()]


def read_notes(path: Path) -> dict[str, Any]:
    with _open(path) as file:
        return dict(json.loads(file.schema_arrow.metadata[NOTES_KEY]))
