"""Which jobs have to share a `max_cost`, and how a run ends that has reached one."""

from typing import NamedTuple

from avtempo.config.schema import Config
from avtempo.core import layout
from avtempo.core.layout import ResultsFolder


class Sharer(NamedTuple):
    """The wildcards of one `infer` job."""

    benchmark: str
    system: str
    shard: int


def cap_message(results: ResultsFolder) -> str:
    """What this run's last spending came to, if a cap cut it short, from the first job that said so.

    Later jobs that spent nothing more only replayed a shard of that job's work, and count that shard's videos alone.
    """
    marks = sorted((results / layout.STOPPED).rglob("*.txt"), key=lambda path: path.stat().st_mtime_ns)
    said = [mark.read_text(encoding="utf-8") for mark in marks]
    return next((text for text in said if text.partition("\n")[0] == said[-1].partition("\n")[0]), "")


def capped(config: Config, system: str) -> set[str]:
    return {name for name in config.systems[system].needs().models if config.models[name].max_cost is not None}


def graders_of(config: Config, benchmark: str, system: str) -> list[str]:
    """The model of each entry that grades these responses, short of a normalizer that few of them reach."""
    entries = (entry for name, entry in config.graded_as(benchmark).items() if system in config.systems_of(name))
    return [
        entry.grader for entry in entries if entry.grader_model and ("judge" in entry.graders or not entry.rules_first)
    ]


def sharing(config: Config) -> dict[str, list[Sharer]]:
    """Jobs that capped models link to each other, by the first of those models. A job that shares none is in none."""
    groups: list[tuple[set[str], list[Sharer]]] = []
    for name, benchmark in config.benchmarks.items():
        for system in () if benchmark.responses_from else config.systems_of(name):
            if models := capped(config, system):
                jobs = [Sharer(name, system, shard) for shard in range(benchmark.shards)]
                for linked in [group for group in groups if group[0] & models]:
                    groups.remove(linked)
                    models, jobs = models | linked[0], linked[1] + jobs
                groups.append((models, jobs))
    return {
        min(models): jobs
        for models, jobs in groups
        if len(jobs) > 1 or models.intersection(graders_of(config, jobs[0].benchmark, jobs[0].system))
    }
