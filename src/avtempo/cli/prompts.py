"""`avtempo prompts`."""

from avtempo.cli.arguments import Commands


def add_to(commands: Commands) -> None:
    pass
