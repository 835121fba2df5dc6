"""The Snakemake rules for one stage. Snakemake decides rule by rule what is submitted, and what takes its defaults."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from avtempo.config.schema import Config
from avtempo.models.hosting import Resources
from avtempo.workflow import failures, jobs, together
from avtempo.workflow.caps import sharing
from avtempo.workflow.resources import SLURM_NAMES, Rule, Sizing, Work

Wildcards = Any
_STAGES = {"normalize": "grade", "judge": "grade", "together": "infer"}
_WILDCARDS = {"infer": "system", "together": "system", "spend": "capped", "normalize": "graded", "judge": "graded"}


class Placement(NamedTuple):
    name: str
    on_submit_host: bool
    subjects: list[str]
    """The systems or benchmarks whose jobs are placed so."""
    threads: Callable[[Wildcards], int]
    resources: dict[str, Any]
    priority: Callable[[Wildcards], float]


def _subjects(config: Config, rule: Rule) -> list[str]:
    if rule in ("normalize", "judge"):
        return [name for name, entry in config.benchmarks.items() if entry.blind == (rule == "normalize")]
    if rule == "together":
        return list(together.groups(config))
    return list(sharing(config) if rule == "spend" else config.used_systems() if rule == "infer" else config.origins)


def placements(config: Config, rule: Rule, is_answered: Callable[[str], bool] = lambda job: False) -> list[Placement]:
    """The first has the stage's own name, and is for submitted jobs if there are any.

    `is_answered` tells the jobs whose work a joint job does.
    """
    sizing = Sizing(config)
    groups: dict[tuple[bool, tuple[str, ...]], list[str]] = defaultdict(list)
    for subject in _subjects(config, rule):
        asked, on_submit_host = sizing.request(sizing.work(rule, subject))
        # A resource that a rule names, even as None, hides the value in --default-resources.
        named = () if on_submit_host else tuple(key for key in SLURM_NAMES if getattr(asked, key))
        groups[on_submit_host, named].append(subject)

    def work(wildcards: Wildcards) -> Work:
        job = jobs.label_for(_STAGES.get(rule, rule), wildcards)
        needed = sizing.work(rule, wildcards.get(_WILDCARDS.get(rule, "benchmark")))
        # A retry that cannot help exits at once, and should not queue for GPUs to do so.
        return Work(needed.stage) if is_answered(job) or failures.is_hopeless(config.folder, job) else needed

    def asked_by(wildcards: Wildcards) -> Resources:
        return sizing.request(work(wildcards)).resources

    def slot(name: str) -> Callable[[Wildcards], int | None]:
        return lambda wildcards: 1 if name in work(wildcards).slots() else None

    def slurm_name(key: str) -> Callable[[Wildcards], Any]:
        return lambda wildcards: getattr(asked_by(wildcards), key)

    common = {
        "mem_mb": lambda wildcards, attempt: sizing.limited(asked_by(wildcards), attempt)[0],
        "runtime": lambda wildcards, attempt: sizing.limited(asked_by(wildcards), attempt)[1],
        "gpu": lambda wildcards: asked_by(wildcards).gpus or None,
        # Otherwise SLURM may spread two GPUs over two machines.
        "nodes": lambda wildcards: 1 if asked_by(wildcards).gpus else None,
        **{name: slot(name) for name in sizing.limits()},
    }
    return [
        Placement(
            "_".join([rule, *(["on_submit_host"] if is_local else ["with", *named])]) if number else rule,
            is_local,
            subjects,
            lambda wildcards: asked_by(wildcards).cpus or 1,
            common | {SLURM_NAMES[key]: slurm_name(key) for key in named},
            lambda wildcards: sizing.priority(work(wildcards)),
        )
        for number, ((is_local, named), subjects) in enumerate(sorted(groups.items()) or [((True, ()), [])])
    ]
