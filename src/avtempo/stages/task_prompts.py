"""Items as one system gets them. Graders and the report keep the benchmark's own."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from avtempo.benchmarks.base import Benchmark
from avtempo.core.errors import Stop
from avtempo.core.items import Item
from avtempo.core.prompts import render
from avtempo.media.grid import since
from avtempo.systems.base import System
from avtempo.systems.forms import with_form


def for_baselines(benchmark: Benchmark, items: Sequence[Item]) -> list[Item]:
    """A baseline reads no words, so it gets the built-in prompt, whose form it can fill in, however users word it."""
    built_in, twins, found = benchmark.model_copy(update={"prompts": {}}).prompt_files(), Counter[object](), {}
    for item in sorted(items, key=lambda item: item.video):
        prompt = item.prompt
        if item.template in built_in:
            prompt = render(built_in[item.template], json.loads(item.variables))
        prompt = with_form(replace(item, prompt=prompt))
        # The prompt seeds a draw, which must be made anew where one question is put to many videos.
        twins[twin := (prompt, item.duration, item.time and since(item.clip_start, item.time))] += 1
        found[item.id] = f"({twins[twin]}) {prompt}" if twins[twin] > 1 and item.kind == "ask" else prompt
    return [replace(item, prompt=found[item.id]) for item in items]


def as_given(system: System, name: str, benchmark: Benchmark, items: Sequence[Item]) -> list[Item]:
    """The items of the benchmark of this name, with the prompts that this system gets."""
    is_rule = system.is_baseline and not system.needs().costs_money
    return for_baselines(benchmark, items) if is_rule else items_for(system, name, items)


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
