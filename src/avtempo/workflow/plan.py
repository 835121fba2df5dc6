"""From a config to the inputs and resources of each rule."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

from avtempo import layout
from avtempo.config.load import load_config
from avtempo.config.schema import Config
from avtempo.errors import Stop
from avtempo.files import digest, write_text
from avtempo.models.journal import has_replies
from avtempo.models.keys import api_key
from avtempo.workflow import CHECKING_VARIABLE, CONFIG_VARIABLE, DEMO_CONFIG, HOME
from avtempo.workflow.caps import graders_of, sharing
from avtempo.workflow.job_settings import JobSettings
from avtempo.workflow.lock import claim

Wildcards = Any


def _load(workflow: Any, given: dict[str, Any]) -> Config:
    base = Path(workflow.workdir_init)
    overrides = dict(workflow.config_settings.config)
    paths = [Path(path) for path in workflow.config_settings.configfiles]
    if not workflow.modifier.is_main_snakefile():  # a module gets its config from the workflow that imports it
        paths, overrides = [], dict(given)
    elif named := os.environ.get(CONFIG_VARIABLE):
        paths.insert(0, Path(named))
    if paths or "benchmarks" in overrides:
        return load_config(paths, base, overrides)

    from avtempo.demo import generate

    generate(base)
    return load_config([DEMO_CONFIG], base, overrides)


def _identifier(name: str) -> str:
    plain = re.sub(r"\W", "_", name)
    return name if plain == name else f"{plain}_{digest(name)[:4]}"


class Plan:
    def __init__(self, workflow: Any, config: Config) -> None:
        self._workflow = workflow
        self.config = config
        self.results = str(config.results)
        self.settings = JobSettings(config, self._announce)
        self.borrowers = [name for name, entry in config.benchmarks.items() if entry.responses_from]
        self.origins = [name for name in config.benchmarks if name not in self.borrowers]
        self.sharing = sharing(config)
        for name in config.models:
            workflow.register_resource(self._slot(name), 1)
            workflow.resource_scopes[self._slot(name)] = "global"

    @classmethod
    def of(cls, workflow: Any, given: dict[str, Any]) -> Self:
        try:
            plan = cls(workflow, _load(workflow, given))
            if workflow.is_main_process and not workflow.output_settings.dryrun:
                plan._check_keys()
                claim(plan.config.results)
        except Stop as error:
            # Snakemake would wrap an exception in a traceback.
            print(error, file=sys.stderr, flush=True)
            os._exit(1)
        return plan

    def _announce(self, path: str) -> None:
        """Snakemake lists each folder once while it plans, and would miss a file that is written after that."""
        self._workflow.iocache.exists_local[path] = True

    def _check_keys(self) -> None:
        """A model that has replied before may have nothing left to be asked, so its key is checked when needed."""
        for name in () if os.environ.get(CHECKING_VARIABLE) else self.config.used_models():
            if not has_replies(self.config.results / layout.JOURNAL / name):
                api_key(name, self.config.models[name])

    # Commands and resources

    def script(self, name: str) -> list[str]:
        return [sys.executable, str(HOME / "scripts" / f"{name}.py")]

    @staticmethod
    def pattern(names: Iterable[str]) -> str:
        return "|".join(map(re.escape, names)) or "(?!)"

    @staticmethod
    def rule_name(stage: str, benchmark: str) -> str:
        return f"{stage}_{_identifier(benchmark)}"

    @staticmethod
    def growing(first: int) -> Callable[[Wildcards, int], int]:
        return lambda wildcards, attempt: first * attempt

    def decoding_threads(self, wildcards: Wildcards) -> int:
        return 8

    @staticmethod
    def _slot(model: str) -> str:
        return f"model_{_identifier(model)}"

    def model_slots(self, models_of: Callable[[Wildcards], list[str]]) -> dict[str, Callable[[Wildcards], int]]:
        """A job holds each model that it calls, so that the model's limits are kept by one process."""

        def need(name: str) -> Callable[[Wildcards], int]:
            return lambda wildcards: int(name in models_of(wildcards))

        return {self._slot(name): need(name) for name in self.config.models}

    def system_models(self, wildcards: Wildcards) -> list[str]:
        return self.config.systems[wildcards.system].model_names()

    def shared_models(self, wildcards: Wildcards) -> list[str]:
        return list(dict.fromkeys(name for job in self.sharing[wildcards.capped] for name in self.system_models(job)))

    def grader_models(self, wildcards: Wildcards) -> list[str]:
        return list(filter(None, [self.config.benchmarks[wildcards.graded].grader_model]))

    def asr_models(self, wildcards: Wildcards) -> list[str]:
        return list(filter(None, [self.config.benchmarks[wildcards.benchmark].transcripts.asr]))

    # Inputs

    def tables(self, benchmark: str, table: str) -> list[str]:
        return [f"{benchmark}/{system}/{table}.parquet" for system in self.config.systems_of(benchmark)]

    def responses(self, wildcards: Wildcards) -> list[str]:
        return self.tables(wildcards.graded, "responses")

    def all_scores(self, wildcards: Wildcards) -> list[str]:
        return [path for name in self.config.benchmarks for path in self.tables(name, "scores")]

    def origin_table(self, wildcards: Wildcards) -> str:
        return f"{self.config.benchmarks[wildcards.graded].responses_from}/{wildcards.table}.parquet"

    def shards(self, wildcards: Wildcards) -> list[str]:
        count = self.config.benchmarks[wildcards.benchmark].shards
        return [f"{wildcards.benchmark}/{wildcards.system}/shards/{shard}.parquet" for shard in range(count)]

    def media_for_judge(self, wildcards: Wildcards) -> list[str]:
        return [f"{wildcards.graded}/media.parquet"] if self.config.benchmarks[wildcards.graded].grader_looks else []

    def free_checks(self, wildcards: Wildcards) -> list[str]:
        """Every check that costs nothing comes before the first paid call."""
        return [
            *(f"{name}/items.parquet" for name in self.origins),
            *(f"{name}/media.parquet" for name in self.origins if self.config.needs_media(name)),
            *(
                f"{name}/{system}/shards/0.parquet"
                for name in self.origins
                for system in self.config.systems_of(name)
                if self.config.systems[system].strategy == "imported"
            ),
        ]

    def what_a_system_sees(self, wildcards: Wildcards) -> dict[str, list[Any]]:
        job = (wildcards.benchmark, wildcards.system, wildcards.shard)
        shared = [f"{layout.STATE}/spent/{capped}" for capped, jobs in self.sharing.items() if job in jobs]
        return self._seen_by(wildcards) | {"shared": shared}

    def what_sharers_see(self, wildcards: Wildcards) -> dict[str, list[Any]]:
        jobs = self.sharing[wildcards.capped]
        seen = [path for job in jobs for paths in self._seen_by(job).values() for path in paths]
        own = [path for job in jobs for path in (self.settings.infer(job), f"{job.benchmark}/items.parquet")]
        return {"seen": list(dict.fromkeys([*own, *seen]))}

    def spend_settings(self, wildcards: Wildcards) -> str:
        jobs = [
            {key: self._seen_by(job)[key] for key in ("media", "transcripts")}
            | {"settings": self.settings.infer(job), "items": f"{job.benchmark}/items.parquet"}
            | {"graders": graders_of(self.config, job.benchmark, job.system)}
            for job in self.sharing[wildcards.capped]
        ]
        return self.settings.spend(wildcards.capped, jobs)

    def _seen_by(self, wildcards: Wildcards) -> dict[str, list[Any]]:
        from snakemake.io import ancient

        name, shard, system = wildcards.benchmark, wildcards.shard, self.config.systems[wildcards.system]
        looks = self.config.looks(name, wildcards.system)
        reads = looks and self.config.reads_transcript(name, wildcards.system)
        prepared = [f"{name}/_prepared/{shard}.parquet"] if looks and system.needs_media else []
        checks = self.free_checks(wildcards) if system.model_names() else []
        own = [f"{name}/items.parquet", *([f"{name}/media.parquet"] if looks else [])]
        return {
            "media": own[1:],
            "transcripts": [f"{name}/_transcripts/{shard}.parquet"] if reads else [],
            # These must come first, but change no response.
            "after": [ancient(path) for path in (*prepared, *checks) if path not in own],
        }

    # Before and after

    def begin(self) -> None:
        """Numbers that are about to be replaced go now, so that a failed run leaves none that are stale."""
        for job in self._workflow.dag.needrun_jobs():
            for path in map(Path, job.output):
                if path.is_relative_to(layout.REPORT):
                    shutil.rmtree(layout.REPORT, ignore_errors=True)
                elif path.name == "scores.parquet":
                    path.unlink(missing_ok=True)
        shutil.rmtree(layout.MESSAGES, ignore_errors=True)
        shutil.rmtree(layout.STOPPED, ignore_errors=True)
        if not os.environ.get(CHECKING_VARIABLE):
            write_text(layout.RESOLVED_CONFIG, self.config.model_dump_json(indent=1))

    def show_summary(self) -> None:
        if (summary := layout.REPORT / "summary.txt").exists():
            print(f"\n{summary.read_text(encoding='utf-8')}\nReport: {(layout.REPORT / 'index.html').resolve()}")

    def show_failures(self) -> None:
        """What the failed jobs said, once more, where it is not lost among Snakemake's own lines."""
        for message in dict.fromkeys(
            path.read_text(encoding="utf-8") for path in sorted(layout.MESSAGES.glob("*.txt"))
        ):
            print(f"\n{message}\n", file=sys.stderr)
