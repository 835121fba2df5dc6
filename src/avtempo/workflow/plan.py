"""What the Snakefile and its rules ask for: paths, inputs, commands and resources."""

import atexit
import re
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from snakemake.exceptions import WorkflowError

from avtempo.core import layout
from avtempo.core.errors import Stop
from avtempo.core.files import digest
from avtempo.core.home import HOME, user_cache
from avtempo.core.startup import long_lived
from avtempo.models import kept_servers
from avtempo.workflow import events, failures, inputs, jobs, ownership, together
from avtempo.workflow.caps import cap_message, sharing
from avtempo.workflow.placement import Placement, placements
from avtempo.workflow.preload import ForkServers
from avtempo.workflow.resources import Sizing, grown, identifier
from avtempo.workflow.start import DefaultConfig, Planned, plan_run

Wildcards = Any
READY = layout.STATE / "ready"
SPENT = layout.STATE / "spent"


def _package_alone() -> Path:
    """A folder that holds our packages and no other library, for another Python to import them from."""
    packages = Path(__file__).resolve().parents[2]
    folder = user_cache() / "packages" / digest(str(packages))[:12]
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("avtempo", "avtempo_plugin"):
        with suppress(FileExistsError):
            (folder / name).symlink_to(packages / name)
    return folder


def _escaped(path: Path) -> str:
    """Snakemake would take braces for wildcards."""
    return str(path).replace("{", "{{").replace("}", "}}")


class Plan:
    _of_modules: ClassVar[dict[tuple[int, str, str], Any]] = {}
    """Snakemake reads a module's Snakefile again for each `use rule` statement."""

    environment = _escaped(HOME / "envs" / "workflow.yaml")

    def __init__(self, workflow: Any, planned: Planned, held: ExitStack) -> None:
        self._workflow, self._held = workflow, held
        self.config, self._settings, self._prefix = planned
        self._results, self._gates = self.config.folder, inputs.gates(self.config)
        is_main = workflow.modifier.is_main_snakefile()
        self.workdir = str(self.config.results) if is_main else None
        self.is_default_target = is_main or workflow.default_target is None
        self._pending = set(self.pending_gates())
        if workflow.is_main_process and not workflow.output_settings.dryrun:
            for job in self._pending:  # one that is left from a run that stopped would let the job start too soon
                (self._results / READY / job).unlink(missing_ok=True)
        self.sizing, self.sharing = Sizing(self.config), sharing(self.config)
        self.borrowers = [name for name in self.config.benchmarks if name not in self.config.origins]
        # On one machine, models take turns on its GPUs, unless `--resources gpu=N` says that there are more.
        gpus = self.sizing.most_gpus() if workflow.global_resources.get("gpu") is None else 0
        for resource, limit in (self.sizing.limits() | ({"gpu": gpus} if gpus else {})).items():
            workflow.register_resource(resource, limit)
        self.resource_scopes = dict.fromkeys(self.sizing.limits(), "global") | {"gpu": "local"}

    @classmethod
    def of(cls, workflow: Any, given: dict[str, Any], default: DefaultConfig) -> Self:
        key = id(workflow), workflow.modifier.path_modifier.replace_prefix("results"), repr(given)
        if key not in cls._of_modules:
            try:
                with long_lived():
                    cls._of_modules[key] = cls(workflow, plan_run(workflow, given, default, held := ExitStack()), held)
            except Stop as error:
                events.send("refused", text=str(error))
                raise WorkflowError(str(error)) from None
        plan: Self = cls._of_modules[key]
        return plan

    # Handlers

    def on_start(self) -> None:
        expected = {
            job: (name, shard, self.config.benchmarks[name].shards)
            for name in (self.config.origins if self._is_whole_run else ())
            for system in self.config.systems_of(name)
            for shard in range(self.config.benchmarks[name].shards)
            if (job := jobs.label("infer", name, system, shard)) in self._pending
        }
        events.send("started", expected=expected)

        def stop(*_: object) -> None:
            """Given SIGTERM, Snakemake would let running jobs go on to their end, and paid calls with them."""
            signal.signal(signal.SIGTERM, lambda *_: None)
            with suppress(OSError):
                ownership.stop_jobs(self._results)
            raise KeyboardInterrupt

        with suppress(ValueError):  # only the main thread can handle signals
            signal.signal(signal.SIGTERM, stop)
        if self._workflow.local_exec:
            kept_servers.begin_run()
            atexit.register(self._end_servers)  # an interrupted run may reach neither handler below
        if self._fork_servers:
            self._fork_servers.start()

    def _end_servers(self) -> None:
        kept_servers.end_run()
        if self._fork_servers:
            self._fork_servers.stop()

    @cached_property
    def _fork_servers(self) -> ForkServers | None:
        """None where jobs run elsewhere or in another Python, and in a module, whose handlers never run."""
        workflow = self._workflow
        is_local = workflow.is_main_process and workflow.local_exec and not self._deployment_methods
        if not (sys.platform == "linux" and is_local and self.workdir):
            return None
        asks_models = self._is_whole_run and bool(self._pending and self.config.used_models())
        return ForkServers(models=asks_models, report=self._is_whole_run)

    @property
    def _deployment_methods(self) -> set[str]:
        return {method.name for method in self._workflow.deployment_settings.deployment_method}

    def on_success(self) -> None:
        self._end_servers()
        message = cap_message(self._results)
        if (message or not events.runner_pid()) and jobs.is_reported(self._results, self._settings["report"]):
            print(f"\n{jobs.summary_of(self._results)}", flush=True)
        if message and not events.runner_pid():
            raise WorkflowError(message)
        if message:
            events.send("refused", text=message)

    def on_error(self) -> None:
        """What the failed jobs said, where it is not lost among Snakemake's own lines."""
        self._end_servers()
        for message in () if events.runner_pid() else failures.messages(self._results):
            print(f"\n{message}\n", file=sys.stderr)

    # Paths, commands and resources

    def path(self, pattern: str | Path) -> str:
        """A path in the results folder."""
        return str(self._prefix / pattern)

    def _paths(self, names: Iterable[str | Path | None]) -> list[str]:
        return [self.path(name) for name in names if name]

    def settings(self, stage: str, benchmark: str = "") -> Callable[[Wildcards], str]:
        return lambda wildcards: self.path(self._settings[jobs.label_for(stage, wildcards, benchmark)])

    def script(self, name: str) -> Callable[[Wildcards, int], list[str]]:
        """A function of `threads`, since Snakemake would rerun all jobs if a plain parameter named another install."""

        def command(wildcards: Wildcards, threads: int) -> list[str]:
            python = self._fork_servers.launcher(name) if self._fork_servers else [sys.executable]
            if "CONDA" in self._deployment_methods:
                python = ["env", f"PYTHONPATH={_package_alone()}", "python"]
            return [*python, str(HOME / "scripts" / f"{name}.py"), "--results", str(self._results)]

        return command

    @staticmethod
    def pattern(names: Iterable[str]) -> str:
        return "|".join(map(re.escape, names)) or "(?!)"

    @staticmethod
    def rule_name(stage: str, benchmark: str) -> str:
        return f"{stage}_{identifier(benchmark)}"

    @staticmethod
    def growing(first: int) -> Callable[[Wildcards, int], int]:
        return lambda wildcards, attempt: grown(first, attempt)

    def placements(self, rule: Any) -> list[Placement]:
        return placements(self.config, rule, lambda job: job in self._joint_job_of)

    def prepare_threads(self, wildcards: Wildcards) -> int:
        """On one machine, leave a core for each model, so that one shard is answered while the next is prepared."""
        name, workflow = wildcards.benchmark, self._workflow
        wanted = self.sizing.request(self.sizing.work("prepare", name)).resources.cpus or 1
        cores = workflow.resource_settings.cores
        if not (cores and workflow.local_exec and workflow.is_main_process) or self.config.benchmarks[name].shards == 1:
            return wanted
        systems = (self.config.systems[system] for system in inputs.readers(self.config, name))
        models = {model for system in systems for model in system.needs().models}
        return min(wanted, max(1, cores // 2, cores - max(1, len(models))))

    # Inputs

    def pending_gates(self) -> list[str]:
        """The jobs that are going to run, of those that wait for others.

        A job that is up to date gets no rule for its `ready` file, so nothing that it once waited for can rerun it.
        `ancient` inputs are meant for this, but Snakemake overlooks changes to the jobs behind them.
        """

        def is_open(job: str) -> bool:
            mark = self._results / READY / job
            return mark.is_file() and mark.read_text().strip() == Path(self._settings[job]).name

        gates = self._gates.items() if self._workflow.is_main_process else ()
        return [job for job, gate in gates if not (is_open(job) and (self._results / gate.output).exists())]

    def before_ready(self, wildcards: Wildcards) -> dict[str, Any]:
        job = wildcards.job
        joint = [together.done_mark(self._joint_job_of[job])] if job in self._joint_job_of else []
        return {"settings": self.path(self._settings[job]), "first": self._paths([*self._gates[job].first, *joint])}

    @cached_property
    def _is_whole_run(self) -> bool:
        """Known only once the Snakefile is read."""
        asked = self._workflow.dag_settings
        is_narrowed = (
            set(asked.targets) - {"all"} or asked.until or asked.omit_from or asked.allowed_rules or asked.batch
        )
        return self.workdir is not None and self._workflow.is_main_process and not is_narrowed

    @cached_property
    def _joint_job_of(self) -> dict[str, str]:
        """For each `infer` job that is about to run with others. A target may ask for one system, and pays for one."""
        found: dict[str, str] = {}
        # With --keep-going, one system's failure must leave the others to finish.
        keeps_going = getattr(self._workflow.execution_settings, "keep_going", False)
        if self._is_whole_run and self._workflow.local_exec and not keeps_going:
            for joint, members in together.joint_jobs(self.config).items():
                pending = [job for job in (jobs.label("infer", *member) for member in members) if job in self._pending]
                found |= dict.fromkeys(pending if len(pending) > 1 else [], joint)
        return found

    def what_members_see(self, wildcards: Wildcards) -> dict[str, list[str]]:
        name, shard, joint = wildcards.benchmark, wildcards.shard, jobs.label_for("infer", wildcards)
        labels = {system: jobs.label("infer", name, system, shard) for system in self.config.systems_of(name)}
        members = {system: job for system, job in labels.items() if self._joint_job_of.get(job) == joint}
        first = (
            table
            for system, job in members.items()
            for table in (*inputs.seen_by(self.config, name, system, shard), *self._gates[job].first)
        )
        return {
            "members": self._paths(map(self._settings.get, members.values())),
            "first": self._paths(dict.fromkeys(first)),
        }

    def made_together(self, wildcards: Wildcards, threads: int) -> str:
        """A function of `threads`, for the reason that `script` gives."""
        return self.path(layout.made_together(jobs.label_for("infer", wildcards)))

    def ready(self, stage: str) -> Callable[[Wildcards], list[str]]:
        return lambda wildcards: self._ready(jobs.label_for(stage, wildcards))

    def _ready(self, job: str) -> list[str]:
        return self._paths([READY / job] if job in self._gates else [])

    def tables(self, benchmark: str, table: str) -> list[str]:
        return self._paths(f"{benchmark}/{system}/{table}.parquet" for system in self.config.systems_of(benchmark))

    def responses(self, wildcards: Wildcards) -> list[str]:
        return self.tables(wildcards.graded, "responses")

    def all_scores(self, wildcards: Wildcards) -> list[str]:
        return [path for name in self.config.benchmarks for path in self.tables(name, "scores")]

    def origin_table(self, wildcards: Wildcards) -> str:
        return self.path(f"{self.config.benchmarks[wildcards.graded].responses_from}/{wildcards.table}.parquet")

    def shards(self, wildcards: Wildcards) -> list[str]:
        count = self.config.benchmarks[wildcards.benchmark].shards
        return self._paths(inputs.shard_table(wildcards.benchmark, wildcards.system, shard) for shard in range(count))

    def users_of(self, wildcards: Wildcards) -> list[str]:
        name, shard = wildcards.benchmark, wildcards.shard
        return self._paths(inputs.shard_table(name, system, shard) for system in inputs.readers(self.config, name))

    def drops(self, wildcards: Wildcards) -> list[str]:
        return self._paths(inputs.drops(self.config))

    def room_for(self, wildcards: Wildcards) -> list[str]:
        """The shard that must be dropped before this one is prepared. Decoding would otherwise outrun the models."""
        earlier = int(wildcards.shard) - self.sizing.shards_held(wildcards.benchmark)
        return self._paths([f"{wildcards.benchmark}/_prepared/{earlier}.dropped"] if earlier >= 0 else [])

    def media_for_judge(self, wildcards: Wildcards) -> list[str]:
        looks = self.config.benchmarks[wildcards.graded].grader_looks
        return self._paths([f"{wildcards.graded}/media.parquet"] if looks else [])

    def data(self, wildcards: Wildcards) -> list[str]:
        return self._paths(inputs.data_tables(self.config))

    def what_a_system_sees(self, wildcards: Wildcards) -> dict[str, list[str]]:
        job = (wildcards.benchmark, wildcards.system, int(wildcards.shard))
        shared = self._paths(SPENT / capped for capped, sharers in self.sharing.items() if job in sharers)
        seen = inputs.seen_by(self.config, *job)
        return {"media": self._paths([seen.media]), "transcripts": self._paths([seen.transcripts]), "shared": shared}

    def what_sharers_see(self, wildcards: Wildcards) -> list[str]:
        paths: list[str] = []
        for job in self.sharing[wildcards.capped]:
            paths += self._paths([f"{job.benchmark}/items.parquet", *inputs.seen_by(self.config, *job)])
            paths += self._ready(jobs.label("infer", *job))
        return list(dict.fromkeys(paths))
