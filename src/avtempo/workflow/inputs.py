"""Which tables each job reads, waits for and makes out of date. Paths start from the results folder."""

from typing import NamedTuple

from avtempo.config.schema import Config
from avtempo.core import layout
from avtempo.systems.base import LengthUse
from avtempo.workflow.jobs import label


class Seen(NamedTuple):
    """What a system's responses depend on, beside the items."""

    media: str | None
    transcripts: str | None


def _length_uses(config: Config, name: str, system: str) -> frozenset[LengthUse]:
    return frozenset() if config.benchmarks[name].gives_lengths else config.systems[system].length_matters_to


def seen_by(config: Config, name: str, system: str, shard: int | str) -> Seen:
    looks = config.looks(name, system)
    reads = looks and config.reads_transcript(name, system)
    media = f"{name}/media.parquet" if looks or _length_uses(config, name, system) else None
    return Seen(media, f"{name}/_transcripts/{shard}.parquet" if reads else None)


def lengths_for(config: Config, name: str) -> list[LengthUse]:
    """Where nothing looks at this benchmark's media, what its systems still need the lengths of videos for."""
    systems = [] if config.needs_media(name) else config.systems_of(name)
    uses = {use for one in systems for use in _length_uses(config, name, one)}
    return sorted(uses - {"times"} if "ask" in uses else uses)


def readers(config: Config, name: str) -> list[str]:
    """The systems that read this benchmark's prepared media."""
    return [one for one in config.systems_of(name) if config.looks(name, one) and config.systems[one].needs_media]


def shard_table(name: str, system: str, shard: int | str) -> str:
    return f"{name}/{system}/shards/{shard}.parquet"


def data_tables(config: Config) -> list[str]:
    return [
        *(f"{name}/items.parquet" for name in config.origins),
        *(f"{name}/media.parquet" for name in config.origins if config.needs_media(name) or lengths_for(config, name)),
    ]


def drops(config: Config) -> list[str]:
    return [
        f"{name}/_prepared/{shard}.dropped"
        for name in config.origins
        if config.benchmarks[name].drop_prepared and readers(config, name)
        for shard in range(config.benchmarks[name].shards)
    ]


def imports(config: Config) -> list[tuple[str, str]]:
    """Each benchmark and system whose responses are imported."""
    pairs = ((name, system) for name in config.origins for system in config.systems_of(name))
    return [(name, system) for name, system in pairs if config.systems[system].needs().is_import]


class Gate(NamedTuple):
    output: str
    """Of the job that waits."""
    first: list[str]
    """What must be done before it, and changes none of its results."""


def gates(config: Config) -> dict[str, Gate]:
    """By the job's label. Every check that costs nothing comes before the first paid call, and decoding before use."""
    checks = [*data_tables(config), *(shard_table(name, system, 0) for name, system in imports(config))]
    found = {}
    for name in config.origins:
        prepared_for = readers(config, name)
        for shard in range(config.benchmarks[name].shards):
            found[label("transcribe", name, shard=shard)] = Gate(f"{name}/_transcripts/{shard}.parquet", checks)
            for system in config.systems_of(name):
                first = [f"{name}/_prepared/{shard}.parquet"] if system in prepared_for else []
                if first := first + (checks if config.systems[system].needs().costs_money else []):
                    found[label("infer", name, system, shard)] = Gate(shard_table(name, system, shard), first)
    return found


def outdated_by(config: Config, *, checking: bool) -> dict[str, list[str]]:
    """What each job removes as it starts, so that a run that fails or is killed leaves no stale number."""
    found: dict[str, list[str]] = {}
    stored, report = [str(layout.RESOLVED_CONFIG)], [] if checking else [str(layout.REPORT)]
    for name, benchmark in config.benchmarks.items():
        scores = [f"{name}/{system}/scores.parquet" for system in config.systems_of(name)]
        found |= {label("grade", name): [*stored, *report, *scores], label("score", name): [*stored, *report]}
        origin = benchmark.responses_from or name
        found |= {label("ingest", origin): stored, label("acquire", origin): stored}
        for shard in range(benchmark.shards):
            found |= {label(stage, origin, shard=shard): [*stored, *report] for stage in ("prepare", "transcribe")}
            for system, table in zip(config.systems_of(name), scores, strict=True):
                stale = found.setdefault(label("infer", origin, system, shard), [*stored, *report])
                stale += [] if checking else [table]
    return found
