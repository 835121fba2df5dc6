"""`avtempo prompts` and `avtempo request`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from avtempo.cli.arguments import Commands, add_config


def _prompts(arguments: argparse.Namespace, options: Sequence[str]) -> None:
    from avtempo.config.prompt_copies import copy_prompts

    print(copy_prompts(arguments.what, arguments.output, arguments.official))


def _request(arguments: argparse.Namespace, options: Sequence[str]) -> None:
    from avtempo.check.request import Wanted, show_request

    names = arguments.benchmark, arguments.system, arguments.item
    print(show_request(arguments.config, Wanted(*names, arguments.call, arguments.save, not arguments.no_media)))


def add_to(commands: Commands) -> None:
    prompts = commands.add_parser("prompts", help="copy the built-in prompts out for editing, or the official ones")
    prompts.add_argument("what", metavar="CONFIG|FORMAT|STRATEGY", help="for a config, the prompts that it uses")
    prompts.add_argument(
        "-o", "--output", type=Path, default=Path("prompts"), metavar="FOLDER", help="default: prompts"
    )
    prompts.add_argument(
        "--official", type=Path, metavar="FOLDER", help="take a format's prompts from your copy of its authors' code"
    )
    prompts.set_defaults(command=_prompts)

    request = commands.add_parser("request", help="show what a system would send for an item, and send nothing")
    add_config(request)
    request.add_argument("--benchmark", metavar="NAME", help="by default the first that the system runs on")
    request.add_argument("--system", metavar="NAME", help="by default the first that calls a model")
    request.add_argument("--item", metavar="ID", help="by default the first that the system takes")
    request.add_argument("--call", type=int, default=1, metavar="N", help="which of the item's calls, from 1")
    request.add_argument("--save", type=Path, metavar="FILE", help="write the JSON body, media included")
    request.add_argument("--no-media", action="store_true", help="fetch and read no media; go by the annotations")
    request.set_defaults(command=_request)
