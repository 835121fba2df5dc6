"""The official scorer's numbers beside those of a careful reading of the same replies."""

from collections.abc import Iterator, Mapping

from avtempo.benchmarks.reporting import Column
from avtempo.report import constant
from avtempo.report.numbers import Numbers
from avtempo.report.results import Results
from avtempo.report.score_tables import number_cell, system_cell
from avtempo.report.table import Cell, Table, cells, fixed


def _rereadings(results: Results) -> dict[Column, Column]:
    """The careful counterpart of each main column that has one."""
    careful = {(total.task, total.metric.rereads): column for column, total in results.totals.items()}
    return {column: careful[column] for column in results.columns if column in careful}


def _gaps(numbers: Numbers, system: str) -> dict[Column, tuple[float, float]]:
    """The official and the careful value, where they differ by enough to show in a table."""
    gaps = {}
    for column, careful in _rereadings(numbers.results).items():
        official, ours = numbers.get(system, column).value, numbers.get(system, careful).value
        if official is not None and ours is not None and abs(official - ours) >= 0.5 * 10**-numbers.results.digits:
            gaps[column] = official, ours
    return gaps


def careful_warnings(numbers: Numbers) -> Iterator[str]:
    results = numbers.results
    for system in results.systems:
        if gaps := _gaps(numbers, system):
            column = max(gaps, key=lambda one: abs(gaps[one][0] - gaps[one][1]))
            official, ours = (fixed(value, results.digits + 1) for value in gaps[column])
            extent = f"in {len(gaps)} numbers, most " if len(gaps) > 1 else ""
            yield (
                f"{system}: the official scorer and a careful reading differ {extent}on {results.column_name(column)}: "
                f"{official} against {ours}."
            )


def careful_table(numbers: Numbers, constants: Mapping[Column, constant.ConstantScore]) -> Table:
    results, rows = numbers.results, []
    gaps = {system: _gaps(numbers, system) for system in results.systems}
    for column, careful in _rereadings(results).items():
        row = [Cell(results.column_name(column))]
        for system in results.systems:
            cell = number_cell(numbers.get(system, careful), results.digits)
            official = [f"official: {fixed(gap[0], results.digits)}"] if (gap := gaps[system].get(column)) else []
            row.append(cell._replace(warning="; ".join(filter(None, [*official, cell.warning]))))
        if constants:
            row.append(Cell(fixed(constants[careful].value if careful in constants else None, results.digits)))
        rows.append(row)
    header = cells("", *(system_cell(results, name) for name in results.systems), *[constant.NAME] * bool(constants))
    notes = [
        "The same replies, scored without the official scorer's quirks. The official number is given where it "
        "differs. Only that one can be compared with the paper's."
    ]
    return Table("careful", "By a careful reading (ours)", header, rows, notes, range(1, len(header)))
