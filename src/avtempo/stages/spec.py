"""What one job is to do."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from avtempo.benchmarks.base import Benchmark
from avtempo.core import hub, layout
from avtempo.core.errors import Interrupted, Stop, listing
from avtempo.core.files import write_text
from avtempo.core.layout import ResultsFolder
from avtempo.core.notices import warn
from avtempo.models.endpoint import Endpoints
from avtempo.models.settings import Model
from avtempo.systems.base import LengthUse, System


@dataclass(frozen=True)
class JobSpec:
    """The part of the config that one job reads. A change to it reruns the job."""

    results: ResultsFolder
    label: str
    """Names the job, as a relative path."""
    name: str
    """The benchmark's name in the config."""
    benchmark: Benchmark
    systems: Mapping[str, System] = field(default_factory=dict)
    models: Mapping[str, Model] = field(default_factory=dict)
    shard: int = 0
    unjudged: Sequence[str] = ()
    """For `ingest`: the entries that grade these items and name no judge."""
    lengths_for: Sequence[LengthUse] = ()
    """Where nothing looks at the media, what the lengths of videos are needed for."""

    @property
    def pinned_benchmark(self) -> Benchmark:
        """For reading its annotations, which come from one commit if they are on a branch of Hugging Face."""
        return self.benchmark.model_copy(update={"annotations": hub.pinned(self.benchmark.annotations, self.results)})

    def covers(self, video: str) -> bool:
        return layout.shard_of(video, self.benchmark.shards) == self.shard

    def endpoints(self) -> Endpoints:
        return Endpoints(self.models, self.label, self.results / layout.JOURNAL)

    @property
    def cap_mark(self) -> Path:
        """Says, if it exists, how a max_cost has cut this job short in this run."""
        return self.results / layout.STOPPED / f"{self.label}.txt"

    def try_again_next_run(self) -> None:
        """The job succeeds, but has skipped something that may work another time."""
        write_text(self.results.retry_mark(self.label), secrets.token_hex(8))

    def give_up_on(self, what: str, faults: list[str], advice: str, *, transient: bool) -> None:
        """Stop and name the faults, unless the config says to skip them."""
        if not faults or (transient and self.cap_mark.exists()):
            return
        heading = f"{self.name}: {len(faults):,} {what}"
        if self.benchmark.on_error == "stop":
            advice = f"{advice} To go on without them, set `on_error: skip`.".strip()
            raise (Interrupted if transient else Stop)(listing(f"{heading}:", faults, advice))
        warn(listing(f"{heading}, skipped:", faults))
        if transient:
            self.try_again_next_run()


class SharingJob(NamedTuple):
    """An `infer` job that shares a process with others."""

    spec: JobSpec
    media: Path | None
    transcripts: Path | None
    graders: list[str]
    """The models that will grade its responses."""
