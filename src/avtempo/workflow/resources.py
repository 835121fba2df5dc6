"""What each job asks of a machine or a cluster, and where it goes."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from avtempo.config.cluster import SUBMIT_HOST, Stage
from avtempo.config.schema import Config
from avtempo.core.files import digest
from avtempo.models.hosting import Resources
from avtempo.models.settings import Model
from avtempo.systems.base import OwnProcess
from avtempo.workflow.caps import sharing
from avtempo.workflow.together import groups

Rule = Stage | Literal["spend", "together"]

DEFAULTS: dict[Stage, Resources] = {
    "prepare": Resources(cpus=8, mem_mb=8000, runtime=480),
    "transcribe": Resources(cpus=1, mem_mb=2000, runtime=480),
    "infer": Resources(cpus=1, mem_mb=4000, runtime=720),
    "normalize": Resources(cpus=1, mem_mb=2000, runtime=360),
    "judge": Resources(cpus=1, mem_mb=4000, runtime=720),
}
CPUS_FOR_A_GPU = 4
MEMORY_FOR_A_GPU = 32_000
MEMORY_WITHOUT_GPU = 8000
# A job that asks for more than its partition allows would wait for ever, and most partitions allow a day.
RUNTIME_GROWS_TO = 1440
SLURM_NAMES = {
    "partition": "slurm_partition",
    "account": "slurm_account",
    "qos": "qos",
    "constraint": "constraint",
    "gpu_model": "gpu_model",
}


def identifier(name: str) -> str:
    plain = re.sub(r"\W", "_", name)
    return name if plain == name else f"{plain}_{digest(name)[:4]}"


def grown(first: int, attempt: int) -> int:
    """Each retry gets half as much again as the first attempt."""
    return first * (attempt + 1) // 2


def _is_loopback(model: Model) -> bool:
    host = urlsplit(model.api_base or "").hostname or ""
    return host in ("localhost", "::1", "0.0.0.0") or bool(re.fullmatch(r"127(\.\d+){3}", host))


def _model_slot(name: str) -> str:
    return f"model_{identifier(name)}"


class Work(NamedTuple):
    """What one job calls and runs."""

    stage: Stage
    models: Sequence[str] = ()
    services: Sequence[Model] = ()
    processes: Sequence[OwnProcess] = ()
    decodes: bool = False

    def slots(self) -> set[str]:
        """A job holds each model that it calls, so that one process keeps that model's limits."""
        return {*map(_model_slot, self.models), *(process.slot for process in self.processes)}


class Request(NamedTuple):
    resources: Resources
    on_submit_host: bool


class Sizing:
    """Works out what a job asks for, from the config."""

    def __init__(self, config: Config) -> None:
        self._config, self._groups = config, groups(config)

    def work(self, stage: Rule, subject: str) -> Work:
        """`subject` is a system for `infer`, a capped model for `spend`, a group for `together`, or a benchmark."""
        config = self._config
        if stage in ("infer", "spend", "together"):
            names = self._groups.get(subject, [subject])
            if stage == "spend":
                names = list(dict.fromkeys(job.system for job in sharing(config)[subject]))
            needs = [config.systems[name].needs() for name in names]
            return Work(
                "infer",
                list(dict.fromkeys(name for one in needs for name in one.models)),
                [service for one in needs for service in one.services.values()],
                [one.process for one in needs if one.process],
                any(config.systems[name].needs_media for name in names),
            )
        if stage == "prepare":
            return Work(stage, decodes=True)
        benchmark = config.benchmarks[subject]
        if stage == "transcribe":
            return Work(stage, [benchmark.transcripts.asr] if benchmark.transcripts.asr else [])
        return Work(stage, benchmark.grader_models)

    def request(self, work: Work) -> Request:
        cluster, models = self._config.cluster, [self._config.models[name] for name in work.models]
        # The job itself runs what is hosted, and calls what is reached.
        hosted = [*(model.resources for model in models if model.serve), *(one.resources for one in work.processes)]
        reached = [*(model for model in models if not model.serve), *work.services]
        default, rule = DEFAULTS[work.stage], cluster.rules.get(work.stage, Resources())
        of_models = [*hosted, *(model.resources for model in reached)]
        gpus = sum(needs.gpus for needs in hosted)
        cpus = sum(CPUS_FOR_A_GPU * needs.gpus if needs.cpus is None else needs.cpus for needs in of_models)
        memory = sum(model.resources.mem_mb or 0 for model in reached) + sum(
            (MEMORY_FOR_A_GPU * needs.gpus or MEMORY_WITHOUT_GPU) if needs.mem_mb is None else needs.mem_mb
            for needs in hosted
        )
        by_need = (gpus and cluster.gpu_partition) or (reached and not gpus and cluster.online) or None
        if by_need == SUBMIT_HOST and hosted:
            by_need = None  # a model is never run on the submit host unless its own entry says so
        # The most specific setting comes first.
        layers = [*of_models, Resources(partition=by_need), rule, cluster]
        names: dict[str, Any] = {
            key: next(filter(None, (getattr(layer, key, None) for layer in layers)), None) for key in SLURM_NAMES
        }
        resources = Resources(
            gpus=gpus,
            cpus=max(cpus, rule.cpus or default.cpus or 1),
            mem_mb=memory + (rule.mem_mb or default.mem_mb or 0),
            runtime=max(needs.runtime or 0 for needs in (*of_models, Resources())) or rule.runtime or default.runtime,
            **names | ({} if gpus else {"gpu_model": None}),
        )
        is_small = not (hosted or reached or rule.partition or work.decodes)
        # No other machine can reach a server on the submit host's loopback address.
        is_tied = not hosted and any(map(_is_loopback, reached))
        return Request(resources, is_small or is_tied or names["partition"] == SUBMIT_HOST)

    def priority(self, work: Work) -> float:
        """One served model's jobs go before another's, so that its server is not stopped and started again."""
        served = [name for name, model in self._config.models.items() if model.serve]
        return 1 + max((1 / (2 + served.index(name)) for name in work.models if name in served), default=0)

    def limited(self, resources: Resources, attempt: int) -> tuple[int, int]:
        """The memory and the minutes of one attempt."""
        cluster, memory, minutes = self._config.cluster, resources.mem_mb or 0, resources.runtime or 0
        return (
            min(grown(memory, attempt), cluster.max_mem_mb or grown(memory, attempt)),
            min(grown(minutes, attempt), cluster.max_runtime or max(minutes, RUNTIME_GROWS_TO)),
        )

    def limits(self) -> dict[str, int]:
        """How many jobs may hold each model at once."""
        # A max_cost is kept by one process.
        counts = {name: model.replicas if model.max_cost is None else 1 for name, model in self._config.models.items()}
        limits = {_model_slot(name): count for name, count in counts.items()}
        for process in filter(None, (system.needs().process for system in self._config.systems.values())):
            limits[process.slot] = min(process.replicas, limits.get(process.slot, process.replicas))
        return limits

    def shards_held(self, name: str) -> int:
        """How many of a benchmark's shards may lie prepared at once: those in use, and the next."""
        benchmark = self._config.benchmarks[name]
        # Jobs that share a max_cost run as one, which needs all its shards.
        if not benchmark.drop_prepared or any(
            job[0] == name for jobs in sharing(self._config).values() for job in jobs
        ):
            return benchmark.shards
        return min(benchmark.shards, 1 + max(self.limits().values(), default=1))

    def most_gpus(self) -> int:
        """Enough for the largest job, or for all replicas of one model."""
        jobs = [self.work("infer", name) for name in self._config.systems]
        replicas = [model.resources.gpus * model.replicas for model in self._config.models.values()]
        replicas += [process.resources.gpus * process.replicas for work in jobs for process in work.processes]
        return max([0, *replicas, *(self.request(work).resources.gpus for work in jobs)])
