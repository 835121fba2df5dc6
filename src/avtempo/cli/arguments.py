"""Arguments that several commands take."""

import argparse
from pathlib import Path
from typing import TypeAlias

CONFIG_HELP = "a YAML file, such as the my.yaml that `avtempo init` writes"
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_config(command: argparse.ArgumentParser) -> None:
    command.add_argument("config", type=Path, help=CONFIG_HELP)


def add_results(command: argparse.ArgumentParser) -> None:
    command.add_argument("results", type=Path, nargs="?", default=Path("results"), help="a results folder, or a config")
