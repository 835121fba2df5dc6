"""The report in a terminal's width."""

from collections.abc import Iterator, Sequence

from tabulate import tabulate

from avtempo.benchmarks.reporting import Column
from avtempo.report import constant
from avtempo.report.score_tables import BASIS, baseline_note, column_cells, legend, metric_label
from avtempo.report.section import Section
from avtempo.report.table import REAL_GAP, TERMINAL_WIDTH, Cell, Table, counted, one_line, wrapped

_GAP = 2

Grid = Sequence[Sequence[str]]
"""The first row and the first column hold names."""


def _text(cell: Cell) -> str:
    return "\n".join(filter(None, [f"{cell.text} {cell.detail}".strip(), *cell.warning.split("; ")]))


def _real_leaders(section: Section) -> dict[Column, str]:
    """With `report.baseline` the mark has another meaning, and the cells bring it."""
    real = [lead for lead in section.leads if lead.verdict == "yes" and not section.numbers.baseline]
    return {lead.column: lead.leaders[0].system for lead in real}


def _scores(section: Section) -> Grid:
    results, ahead = section.results, _real_leaders(section)
    names = [f"{name}\n({BASIS})" if name == section.numbers.baseline else name for name in results.systems]
    grid = [["", *names, *[constant.NAME] * bool(section.constants)]]
    for column in results.columns:
        row = [
            cell._replace(text=cell.text + REAL_GAP * (ahead.get(column) == system))
            for system, cell in zip(results.systems, column_cells(section.numbers, column), strict=True)
        ]
        row += [section.constant_cell(column)] * bool(section.constants)
        grid.append([f"{one_line(column[0])} {metric_label(results, column)}", *map(_text, row)])
    return grid


def _split(grid: Grid) -> list[Grid]:
    """Grids with as many columns in each as fit."""
    columns = list(zip(*grid, strict=True))
    widths = [
        max(len(line) + _GAP * (place == 0) for place, text in enumerate(column) for line in text.split("\n")) + _GAP
        for column in columns  # tabulate pads a heading by as much as the gap
    ]
    groups = [[0]]
    for place in range(1, len(columns)):
        if groups[-1][1:] and sum(widths[one] for one in (*groups[-1], place)) - _GAP > TERMINAL_WIDTH:
            groups.append([0])
        groups[-1].append(place)
    return [[[row[place] for place in group] for row in grid] for group in groups]


def _tables(grid: Grid) -> str:
    """Many systems are given a row each, where that takes fewer tables."""
    parts = min(_split(grid), _split(list(zip(*grid, strict=True))), key=len)
    return "\n\n".join(tabulate(rows, header, disable_numparse=True) for header, *rows in parts)


def _published(table: Table) -> Iterator[str]:
    if table.rows:
        yield f"\n{table.title}"
        yield _tables([[cell.text for cell in table.header], *(list(map(_text, row)) for row in table.rows)])
        yield from (wrapped(line, "  ") for line in (*table.notes, *table.footnotes))


def _section(section: Section) -> str:
    numbers, results = section.numbers, section.results
    lines = [*baseline_note(numbers), *section.missing, *legend(numbers, results.columns)]
    lines += [*section.caveats, *section.remarks]
    lines += [constant.constant_note(section.constants)] if section.constants else []
    heading = f"{section.name}: {results.benchmark.title}, {counted(len(results.items), 'item')}"
    scores = _tables(_scores(section))
    return "\n".join([heading, scores, *(wrapped(line, "  - ") for line in lines), *_published(section.published_grid)])


def summary(note: str, sections: Sequence[Section]) -> str:
    key = "Brackets hold 95% intervals over source videos."
    if any(map(_real_leaders, sections)):
        key += f"\n{REAL_GAP} Ahead of every other system, by a paired test with Holm's correction (p < 0.05)."
        key += "\n  Where a table has a basis of comparison, see its own note." * any(
            section.numbers.baseline for section in sections
        )
    return "\n\n".join(filter(None, [wrapped(note), *map(_section, sections), key])) + "\n"
