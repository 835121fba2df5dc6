"""The `avtempo` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from avtempo import __version__
from avtempo.errors import Stop
from avtempo.workflow import CONFIG_VARIABLE, SNAKEFILE


def _snakemake(config: Path | None, options: Sequence[str]) -> NoReturn:
    """Become Snakemake, so that a signal reaches it directly."""
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(SNAKEFILE)]
    if not any(option.startswith(("--cores", "-c", "--jobs", "-j", "--profile")) for option in options):
        command += ["--cores", "all"]
    if config:
        os.environ[CONFIG_VARIABLE] = str(config.absolute())
    os.execv(sys.executable, [*command, *options])


def _run(arguments: argparse.Namespace, options: Sequence[str]) -> None:
    _snakemake(arguments.config, options)


def _demo(arguments: argparse.Namespace, options: Sequence[str]) -> None:
    _snakemake(None, options)


def _view(arguments: argparse.Namespace, options: Sequence[str]) -> None:
    from avtempo.config.load import load_config
    from avtempo.report.server import serve

    target: Path = arguments.results
    serve(load_config([target], Path.cwd()).results if target.is_file() else target.absolute(), arguments.port)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="avtempo", description="Evaluate audio-visual models on time.")
    parser.add_argument("--version", action="version", version=f"avtempo {__version__}")
    parser.set_defaults(passes_options_on=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="run a config; further options go to Snakemake", allow_abbrev=False)
    run.add_argument("config", type=Path)
    run.set_defaults(command=_run, passes_options_on=True)

    demo = commands.add_parser("demo", help="run the baselines on synthetic data, in this folder", allow_abbrev=False)
    demo.set_defaults(command=_demo, passes_options_on=True)

    view = commands.add_parser("view", help="serve a report and its media on this machine's loopback address")
    view.add_argument("results", type=Path, nargs="?", default=Path("results"), help="a results folder, or a config")
    view.add_argument("--port", type=int, default=8765)
    view.set_defaults(command=_view)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments, options = parser.parse_known_args(argv)
    if options and not arguments.passes_options_on:
        parser.error(f"unrecognized arguments: {' '.join(options)}")
    try:
        arguments.command(arguments, options)
    except Stop as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
