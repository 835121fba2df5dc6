"""`avtempo cite`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from avtempo.cli.arguments import Commands, add_results
from avtempo.core.layout import ResultsFolder


def _cite(arguments: argparse.Namespace, options: Sequence[str]) -> None:
    from avtempo.benchmarks.citations import bibliography
    from avtempo.config.load import load_config
    from avtempo.config.stored import stored_config

    given: Path = arguments.results
    config = load_config([given], Path.cwd()) if given.is_file() else stored_config(ResultsFolder(given))
    print(bibliography(config.benchmarks))


def add_to(commands: Commands) -> None:
    command = commands.add_parser("cite", help="print BibTeX for the benchmarks of a run or a config")
    add_results(command)
    command.set_defaults(command=_cite)
