"""Which `infer` jobs one process runs together, on one machine, so that their model never waits between them."""

from collections import defaultdict

from avtempo.config.schema import Config
from avtempo.core import layout
from avtempo.models.settings import Model
from avtempo.workflow.caps import Sharer, capped
from avtempo.workflow.jobs import label


def groups(config: Config) -> dict[str, list[str]]:
    """Systems that call the same models, under a name that no system can have."""
    found: dict[str, list[str]] = defaultdict(list)
    services: dict[str, Model] = {}
    for name in config.used_systems() if config.together else ():
        system = config.systems[name]
        needs = system.needs()
        # A process knows a service, such as a search engine, by its name alone.
        if any(services.setdefault(key, service) != service for key, service in needs.services.items()):
            continue
        # Where time is measured, another system's load would change the score. `spend` covers a max_cost.
        if needs.models and not needs.process and system.clock_name == "paused" and not capped(config, name):
            found[f"_{'+'.join(sorted(set(needs.models)))}"].append(name)
    return {group: systems for group, systems in found.items() if len(systems) > 1}


def joint_jobs(config: Config) -> dict[str, list[Sharer]]:
    """The jobs that each joint job can stand for, by its label."""
    found = {}
    timed = {entry.responses_from or name for name, entry in config.benchmarks.items() if entry.latency_moves_scores}
    for group, systems in groups(config).items():
        replicas = min(config.models[model].replicas for model in config.systems[systems[0]].needs().models)
        for name in config.origins:
            members, shards = [one for one in config.systems_of(name) if one in systems], config.benchmarks[name].shards
            if len(members) > 1 and name not in timed and shards >= replicas:  # or a replica would stand idle
                for shard in range(shards):
                    found[label("infer", name, group, shard)] = [Sharer(name, system, shard) for system in members]
    return found


def done_mark(joint_job: str) -> str:
    return f"{layout.TOGETHER}/{joint_job}.done"
