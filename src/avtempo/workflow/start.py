"""What happens in Snakemake's process before any job: finding the config, checking it, and owning the results."""

import json
import os
import secrets
import shutil
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from avtempo.config.load import load_config
from avtempo.config.schema import Config
from avtempo.core import layout
from avtempo.core.errors import Stop
from avtempo.core.files import write_text
from avtempo.core.settings import is_remote
from avtempo.core.withholding import read_restored, withheld_from_disk
from avtempo.media.sources.settings import local_paths
from avtempo.models.journal import has_replies
from avtempo.models.keys import api_key
from avtempo.workflow import earlier_releases, events, history, inputs, jobs, ownership, slurm_status
from avtempo.workflow.corrections import look_for_corrections
from avtempo.workflow.job_settings import remove_other_settings, write_settings

PLANNED_VARIABLE = "AVTEMPO_PLANNED"
"""Names what the run planned. A job that waited in a queue must not see what was edited meanwhile."""
_THIS_RUN = secrets.token_hex(8)

DefaultConfig = Callable[[Path], Path]
"""Given the folder that relative paths start from, it gives the config to use where none is named."""


class Planned(NamedTuple):
    config: Config
    settings: dict[str, str]
    """The path of each job's settings, by its label."""
    prefix: Path
    """The results folder as Snakemake's rules name it."""


def _config(paths: list[Path], base: Path, given: dict[str, Any], default: DefaultConfig) -> Config:
    return load_config(paths if paths or "benchmarks" in given else [default(base)], base, given)


def _relative(path: Path, base: Path) -> Path:
    return path.relative_to(base) if path.is_relative_to(base) else path


def plan_run(workflow: Any, given: dict[str, Any], default: DefaultConfig, held: ExitStack) -> Planned:
    """The results folder is owned until `held` closes."""
    base, is_module = Path.cwd(), not workflow.modifier.is_main_snakefile()
    if is_module:
        # `workdir:` would move all of the importing workflow's files, so our paths get the folder as a prefix.
        config = _config([], base, dict(given), default)
        prefix = _relative(config.results, base)
        results = base / workflow.modifier.path_modifier.replace_prefix(f"{prefix}/")
        config = config.model_copy(update={"results": results})
    elif not workflow.is_main_process and PLANNED_VARIABLE in os.environ:
        stored = read_restored(Path(os.environ[PLANNED_VARIABLE]))
        return Planned(Config.model_validate(stored["config"]), stored["settings"], Path(stored["prefix"]))
    else:
        paths = [*filter(None, [os.environ.get(events.CONFIG_VARIABLE)]), *workflow.config_settings.configfiles]
        config = _config(list(map(Path, paths)), base, dict(workflow.config_settings.config), default)
        # Given --directory, Snakemake ignores `workdir:`.
        prefix = Path() if workflow.overwrite_workdir is None else _relative(config.results, base)
    if not workflow.is_main_process or workflow.output_settings.dryrun:
        return Planned(config, write_settings(config), prefix)

    checking, runner = bool(os.environ.get(events.CHECKING_VARIABLE)), events.runner_pid()
    if runner:
        # Seldom, since the jobs watch the runner themselves.
        ownership.when(lambda: not ownership.is_alive(runner), lambda: os.kill(os.getpid(), signal.SIGTERM), 0.25)
    refuse_without_data(config)
    if not checking and "fetch" not in sys.argv[1:]:
        check_keys(config)
    held.enter_context(ownership.claimed(config.folder, _THIS_RUN, [runner] if runner else []))
    os.environ[ownership.RUN_VARIABLE] = _THIS_RUN
    planned = Planned(config, begin(config), prefix)
    content: dict[str, Any] = {
        "config": withheld_from_disk(config.model_dump(mode="json")),
        "settings": planned.settings,
        "prefix": str(prefix),
        "cache_bytes": config.cache_bytes,
    }
    content |= {"outdates": inputs.outdated_by(config, checking=checking), "checking": checking}
    # Snakemake runs no handler of a module, so there the jobs print what `onerror` and `onsuccess` would.
    write_text(config.folder / jobs.PLANNED, json.dumps(content | {"jobs_print": is_module}))
    if not is_module:
        os.environ[PLANNED_VARIABLE] = str(config.folder / jobs.PLANNED)
    slurm_status.install()
    events.send("planned", results=config.results, report=planned.settings["report"])
    return planned


def begin(config: Config) -> dict[str, str]:
    """Clear what the last run left for itself, and write the settings of this one's jobs."""
    earlier_releases.remove_keys(config.folder)  # first, so that nothing copies them
    history.adopt(config.folder)
    for folder in (layout.MESSAGES, layout.STOPPED, layout.PROGRESS, layout.TOGETHER):
        shutil.rmtree(config.folder / folder, ignore_errors=True)
    look_for_corrections(config)
    for name in config.origins:
        if (config.folder / name).exists() and not (config.folder / layout.lasting_ids(name)).exists():
            from avtempo.stages.lasting_ids import adopt  # planning is quicker without Arrow

            adopt(config.folder, name)
    settings = write_settings(config)
    remove_other_settings(config.folder, settings.values())
    return settings


def check_keys(config: Config) -> None:
    """A model that has replied before may have nothing left to be asked, so its key is checked when needed."""
    called = {name: config.models[name] for name in config.used_models()}
    for system in config.used_systems():
        called |= config.systems[system].needs().services
    for name, model in called.items():
        if not has_replies(config.folder / layout.JOURNAL / name):
            api_key(name, model)
            if model.environment:
                model.environment.check()


def refuse_without_data(config: Config) -> None:
    """A job's outputs are deleted before it runs. Without the data, a run would lose tables that it cannot rebuild."""
    for name, benchmark in config.benchmarks.items():
        if benchmark.responses_from or not (config.results / name / benchmark.grades_file).exists():
            continue
        media = local_paths(benchmark.media)
        needs_them = config.needs_media(name) and benchmark.on_error == "stop" and not benchmark.media_is_embedded
        if not is_remote(benchmark.annotations) and not Path(benchmark.annotations).exists():
            lacking = f"{benchmark.annotations} does not exist. Check `annotations:` in the config."
        elif needs_them and len(media) == len(benchmark.media) > 0 and not any(map(_may_exist, media)):
            lacking = f"{media[0]} does not exist. Check `media:` in the config."
        else:
            continue
        raise Stop(f"{name}: {lacking} To score the stored replies without it: avtempo rescore {config.results}")


def _may_exist(path: Path) -> bool:
    return path.exists() or any(letter in str(path) for letter in "*?[")
