"""Items as one system gets them. Graders and the report keep the benchmark's own."""

import json
from collections.abc import Sequence
from dataclasses import replace

from avtempo.core.errors import Stop
from avtempo.core.items import Item
from avtempo.core.prompts import render
from avtempo.systems.base import System


def items_for(system: System, benchmark: str, items: Sequence[Item]) -> list[Item]:
    """With the system's `task_prompts` for the benchmark of this name, filled in as ingest filled in the built-in."""
    own = system.task_prompts.get(benchmark, {})

    def reworded(item: Item) -> Item:
        if not item.template:
            raise Stop(
                f"{benchmark} cannot take `task_prompts`: the prompt of {item.id} is not simply what `render` made "
                "of JSON values. Replace it under the benchmark's `prompts:`."
            )
        if item.template not in own:
            return item
        try:
            return replace(item, prompt=render(own[item.template], json.loads(item.variables)))
        except Stop as error:
            raise Stop(f"{benchmark}, item {item.id}: {error}") from error

    return list(map(reworded, items) if own else items)
