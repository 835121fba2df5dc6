"""Totals, intervals and comparisons, as tables and as a page."""

import csv
import dataclasses
import html

from tabulate import tabulate

from avtempo import layout, tables
from avtempo.config.schema import Config
from avtempo.files import atomic, write_text
from avtempo.report.numbers import Number, Numbers
from avtempo.report.results import Results


def report(config: Config) -> None:
    everything = [Numbers(Results(config, name)) for name in config.benchmarks]
    rows = [number for numbers in everything for number in numbers]
    tables.write(layout.REPORT / "metrics.parquet", Number, rows)
    with atomic(layout.REPORT / "metrics.csv") as path, path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [[field.name for field in dataclasses.fields(Number)], *map(dataclasses.astuple, rows)]
        )
    blocks = [config.note]
    for numbers in everything:
        results = numbers.results
        cells = [
            [system, *(numbers.get(system, column).value for column in results.columns)] for system in results.systems
        ]
        blocks.append(tabulate(cells, [results.name, *map("\n".join, results.columns)], floatfmt=".3f", missingval="-"))
    summary = "\n\n".join(filter(None, blocks)) + "\n"
    write_text(layout.REPORT / "summary.txt", summary)
    write_text(layout.REPORT / "index.html", f"<!doctype html><meta charset=utf-8><pre>{html.escape(summary)}</pre>")
