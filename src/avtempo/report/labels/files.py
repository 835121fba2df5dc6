"""The labels' findings in the report's folder."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tabulate import tabulate

from avtempo.core import layout
from avtempo.core.files import write_text
from avtempo.report.labels.check import CorrectedScore, JudgeCheck, LabelAgreement, LabelDisagreement
from avtempo.report.labels.tables import label_remarks, label_tables
from avtempo.report.table import one_line, wrapped

FINDINGS = layout.REPORT / "labels.txt"
"""What `avtempo label` prints."""


def _paragraphs(check: JudgeCheck) -> Iterator[str]:
    for table in label_tables(check):
        header, *rows = ([one_line(cell.plain()) for cell in row] for row in (table.header, *table.rows))
        yield f"{check.results.name}: {table.title}\n{tabulate(rows, header, disable_numparse=True)}"
        yield wrapped(" ".join(table.notes))
    yield from (wrapped(f"{check.results.name}: {line}") for line in label_remarks(check))


def write_label_files(
    results: layout.ResultsFolder, checks: Sequence[JudgeCheck], write: Callable[[str, type, Sequence[Any]], None]
) -> None:
    """`write` stores rows of a type under a name."""
    write("corrected", CorrectedScore, [row for check in checks for row in check.scores])
    write("label-agreement", LabelAgreement, [row for check in checks for row in check.agreements])
    write("label-disagreements", LabelDisagreement, [row for check in checks for row in check.disagreements])
    write_text(results / FINDINGS, "".join(f"{text}\n\n" for check in checks for text in _paragraphs(check)))
