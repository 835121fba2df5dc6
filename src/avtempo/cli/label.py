"""`avtempo label`."""

import argparse
from collections.abc import Sequence

from avtempo.cli.arguments import Commands, add_results


def _label(arguments: argparse.Namespace, options: Sequence[str]) -> None:
    from avtempo.workflow.label import Sample, label

    given = {name: value for name in Sample._fields if (value := getattr(arguments, name)) is not None}
    print(label(arguments.results, arguments.benchmark, Sample(**given) if given else None, more=arguments.more))


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("this takes a whole number from 1")
    return int(text)


def add_to(commands: Commands) -> None:
    label = commands.add_parser(
        "label",
        help="check the judge against your own labels, and correct the scores for its errors",
        description="The first time, this draws judged replies into a CSV file. Fill it in, and run this again.",
    )
    add_results(label)
    label.add_argument("--benchmark", metavar="NAME", help="only this one. By default, each that has a judge")
    drawing = label.add_argument_group("drawing a sample")
    drawing.add_argument("--more", action="store_true", help="draw a further sample, into a new file")
    drawing.add_argument(
        "--count", dest="size", type=_count, metavar="N", help="rows for each benchmark. By default 200"
    )
    drawing.add_argument("--systems", type=_names, metavar="A,B", help="only these systems")
    drawing.add_argument("--tasks", type=_names, metavar="A,B", help="only these tasks")
    drawing.add_argument("--seed", type=int, help="by default 0")
    label.set_defaults(command=_label)
