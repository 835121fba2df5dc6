"""Excel workbooks."""

import io

import openpyxl


def workbook(merged=(), **sheets):
    """The bytes of one with these rows on each sheet. A cell is a value, or a value and its format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, layout = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(number, column, value).number_format = layout
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()
