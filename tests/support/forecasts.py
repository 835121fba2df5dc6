"""What `avtempo check` foresees for a project."""

import asyncio

from avtempo.check.counting import CountingEndpoints
from avtempo.check.data import read_data
from avtempo.check.dry_run import DryRun
from avtempo.config.load import load_config
from avtempo.core import layout


def new_calls(project, name="b"):
    """How many calls the journal lacks, going by the tables that are there."""
    config = load_config([project.save()], project.folder)
    endpoints = CountingEndpoints(config.models, config.folder / layout.JOURNAL)
    works = asyncio.run(DryRun(config, name, read_data(config, name, media=True), endpoints).run())
    return sum(len(tally.new) for work in works for tally in work.tallies.values())
