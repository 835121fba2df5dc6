"""Which `infer` jobs one process runs together, on one machine, so that their model never waits between them."""

from collections import defaultdict

from avtempo.config.schema import Config
from avtempo.core import layout
from avtempo.workflow.caps import Sharer, capped
from avtempo.workflow.jobs import label


def groups(config: Config) -> dict[str, list[str]]:
    """Systems that call the same models, under a name that no system can have."""
    found = defaultdict(list)
    for name in config.used_systems():
        system = config.systems[name]
        needs = system.needs()
        # Where time is measured, another system's load would change the score. `spend` covers a max_cost.
        if needs.models and not needs.process and system.clock_name == "paused" and not capped(config, name):
            found[f"_{'+'.join(sorted(set(needs.models)))}"].append(name)
    return {group: systems for group, systems in found.items() if len(systems) > 1}


def joint_jobs(config: Config) -> dict[str, list[Sharer]]:
    """The jobs that each joint job can stand for, by its label."""
    found = {}
    for group, systems in groups(config).items():
        replicas = min(config.models[model].replicas for model in config.systems[systems[0]].needs().models)
        for name in config.origins:
            members, shards = [one for one in config.systems_of(name) if one in systems], config.benchmarks[name].shards
            if len(members) > 1 and shards >= replicas:  # or a replica would stand idle
                for shard in range(shards):
                    found[label("infer", name, group, shard)] = [Sharer(name, system, shard) for system in members]
    return found


def done_mark(joint_job: str) -> str:
    return f"{layout.TOGETHER}/{joint_job}.done"
