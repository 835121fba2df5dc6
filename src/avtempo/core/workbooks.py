"""The cells of an Excel workbook, as the text that a person sees in them."""

import re
import warnings
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from avtempo.core.errors import Stop


def _clock(value: time | timedelta, layout: str) -> str:
    """Excel holds a typed 1:05 as an hour and five minutes, and only the cell's format tells that from 1:05:00."""
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    minutes, seconds = divmod(value.total_seconds(), 60)
    hours, last = f"{minutes // 60:.0f}:{minutes % 60:02.0f}", f"{seconds:06.3f}".removesuffix(".000")
    if "h" not in layout:
        return f"{minutes:.0f}:{last}"
    return f"{hours}:{last}" if seconds or "s" in layout else hours


def _shown(value: Any, layout: str) -> str:
    if isinstance(value, time | timedelta):
        return _clock(value, layout.lower())
    if type(value) in (int, float):
        if re.fullmatch("0+", layout) and value == int(value):
            return f"{int(value):0{len(layout)}}"
        return f"{value * 100:.15g}%" if layout.endswith("%") else f"{value:.15g}"
    return "" if value is None else unescape(str(value)).replace("\r\n", "\n")


def _cells(sheet: Any) -> list[list[str]]:
    rows = [[_shown(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows()]
    for merged in sheet.merged_cells.ranges:  # a cell that reaches down several rows speaks for each
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each sheet that is neither hidden nor empty."""
    try:
        # It warns of the styles and extensions that it would lose on saving.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book, formulas = (openpyxl.load_workbook(file, data_only=values) for values in (True, False))
    except Exception as error:  # it has no error of its own for a damaged file
        raise Stop(f"{path} cannot be read as an Excel workbook: {error}. Save it as .xlsx or as CSV.") from error
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in visible:
        for cell in (cell for row in formulas[sheet.title].iter_rows() for cell in row if cell.data_type == "f"):
            if (stored := sheet[cell.coordinate]).value is None and stored.data_type == "n":
                raise Stop(
                    f"{path}, cell {cell.coordinate} of {sheet.title}, holds a formula that was never worked out. "
                    "Open the file in a spreadsheet program and save it, or write the value."
                )
    sheets = {sheet.title: _cells(sheet) for sheet in visible}
    return {title: rows for title, rows in sheets.items() if any(map(any, rows))}
