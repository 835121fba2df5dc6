"""Numbers written as text, with either decimal mark and with or without marks between thousands."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_PLAIN = re.compile(r"[-+]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,3})?")
_WITH_MARK = re.compile(
    r"(?P<whole>[-+]?(\d{1,30}|\d{1,3}(?P<gap>[ .,])\d{3}))"
    r"(?!(?P=gap))(?P<mark>[.,])(?P<rest>\d{1,30}([eE][-+]?\d{1,3})?)"
)
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class _AmongCommas(str):
    """A cell such as 1,250 or 1.250, in a table whose decimal mark is the comma."""


def read_number(text: str) -> float | None:
    """None for 1,250, unless `settle_commas` has seen its table."""
    bare = unicodedata.normalize("NFKC", text).strip()
    if isinstance(text, _AmongCommas):
        bare = bare.replace(".", "").replace(",", ".")
    elif (found := _WITH_MARK.fullmatch(bare)) and not _EITHER.fullmatch(bare):
        bare = f"{re.sub('[ .,]', '', found['whole'])}.{found['rest']}"
    return float(bare) if _PLAIN.fullmatch(bare) else None


def _marks_shown(cells: Iterable[str]) -> set[str]:
    numbers = (_WITH_MARK.fullmatch(cell.strip()) for cell in cells)
    return {found["mark"] for found in numbers if found and not _EITHER.fullmatch(found[0])}


def settle_commas(rows: Sequence[dict[str, str]], *, has_semicolons: bool) -> None:
    """Mark the cells that could be read either way, where their column or their table shows a decimal comma.

    Spreadsheets save with semicolons where the comma is the decimal mark.
    """
    doubtful = [(row, name) for row in rows for name, cell in row.items() if _EITHER.fullmatch(cell.strip())]
    shown = {name: _marks_shown(row.get(name, "") for row in rows) for name in {name for _, name in doubtful}}
    in_table = _marks_shown(cell for row in rows for cell in row.values()) if doubtful and has_semicolons else set()
    for row, name in doubtful:
        if (shown[name] or in_table or ({","} if has_semicolons and "," in row[name] else set())) == {","}:
            row[name] = _AmongCommas(row[name])
