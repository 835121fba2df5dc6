"""A benchmark's card on the first screen: the best system in each column, and whether its lead is real."""

from avtempo.report import constant
from avtempo.report.findings import Lead
from avtempo.report.score_tables import BASIS, gap_cell, metric_label, task_label
from avtempo.report.section import Section
from avtempo.report.table import DASH, INCOMPLETE, Cell, Table, cells, fixed, some


def _task(section: Section, lead: Lead) -> Cell:
    """With the metric, unless it is the paper's one metric for the task."""
    results, column = section.results, lead.column
    is_plain = (
        column in results.benchmark.main_columns()
        and not results.totals[column].metric.ours
        and [task for task, _ in results.columns].count(column[0]) == 1
    )
    return Cell(task_label(results, column[0]), "" if is_plain else metric_label(results, column))


def _best(section: Section, lead: Lead) -> list[Cell]:
    """Its name and its score."""
    if not lead.leaders:
        return cells(DASH, DASH)
    results, names = section.results, [one.system for one in lead.leaders]
    name = Cell("all level", style="quiet") if 1 < len(names) == len(results.systems) else Cell(some(names, 2))
    if set(names) <= set(constant.beaten(section.numbers, section.constants, lead.column)):
        name = name._replace(warning=f"under the {constant.NAME}")
    mark = INCOMPLETE * any(one.incomplete for one in lead.leaders)
    return cells(name, fixed(lead.leaders[0].value, results.digits) + mark)


def _gap(section: Section, lead: Lead) -> Cell:
    if not lead.gap:
        return Cell("")
    is_exception = section.numbers.baseline not in (None, lead.gap.other)
    return gap_cell(section.results, lead.gap)._replace(detail=f"over {lead.gap.other}" * is_exception)


def card(section: Section) -> Table:
    rows = [
        [
            _task(section, lead),
            *_best(section, lead),
            _gap(section, lead),
            Cell(lead.verdict, lead.reason, style=lead.style),
        ]
        for lead in section.leads
    ]
    notes = []
    if baseline := section.numbers.baseline:
        notes.append(
            f"Each lead is over {baseline}, the {BASIS} (report.baseline), and says nothing of the runner-up. "
            f"Where {baseline} is itself the best, it is tested against every other system."
        )
    return Table("card", section.name, cells("Task", "Best", "Score", "Lead", "Is it real?"), rows, notes, (2, 3))
