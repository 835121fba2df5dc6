"""`avtempo compare`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from avtempo import api
from avtempo.cli.arguments import Commands


def _pair(text: str) -> tuple[str, str]:
    old, equals, new = text.partition("=")
    return old.strip(), (new if equals else old).strip()


def _compare(arguments: argparse.Namespace, options: Sequence[str]) -> None:
    found = api.compare(arguments.old, arguments.new, arguments.system, arguments.benchmark, arguments.trust_ids)
    print(found.summary)
    if arguments.output:
        found.write(arguments.output)
        print(f"The tables are in {arguments.output}.")
    else:
        print("For every metric, item and setting as CSV files, add: -o FOLDER")


def add_to(commands: Commands) -> None:
    command = commands.add_parser("compare", help="show what changed between two runs: scores, items and settings")
    command.add_argument(
        "old", type=Path, help="a results folder or its config. Alone: the change since the run before"
    )
    command.add_argument("new", type=Path, nargs="?", help="another")
    for kind in ("system", "benchmark"):
        command.add_argument(
            f"--{kind}",
            type=_pair,
            action="append",
            default=[],
            metavar="OLD[=NEW]",
            help=f"compare this pair of {kind}s; repeat it for more. By default, they pair by name",
        )
    command.add_argument(
        "--trust-ids", action="store_true", help="pair items by id even where their question or reference differs"
    )
    command.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="write the tables there as CSV files")
    command.set_defaults(command=_compare)
