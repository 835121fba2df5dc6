"""The import paths and names of release 0.1, which keep working."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

_CORE = ("errors", "files", "home", "hub", "items", "layout", "notices", "prompts", "records", "replies", "settings")

MODULES = {
    **{f"avtempo.{name}": f"avtempo.core.{name}" for name in (*_CORE, "startup", "tables")},
    **{f"avtempo.benchmarks.avtrace.{name}": f"avtempo.scoring.{name}" for name in ("sentences", "shapes", "times")},
    "avtempo.benchmarks.avtrace.yes_no": "avtempo.scoring.sync",
    "avtempo.check.rehearsal": "avtempo.check.dry_run",
    "avtempo.job": "avtempo.workflow.job",
    "avtempo.models.flow": "avtempo.models.throughput",
    "avtempo.models.keeper": "avtempo.models.supervisor",
    "avtempo.models.pacing": "avtempo.models.video_limiter",
    "avtempo.presets": "avtempo.config.presets",
    "avtempo.report.formats": "avtempo.benchmarks",
    "avtempo.report.formats.avtrace": "avtempo.benchmarks.avtrace.report",
    "avtempo.report.formats.base": "avtempo.benchmarks.reporting",
    "avtempo.report.formats.omni_duplexeval": "avtempo.benchmarks.omni_duplexeval.report",
    "avtempo.report.formats.streamarena": "avtempo.benchmarks.streamarena.report",
    "avtempo.systems.plugin.showing": "avtempo.systems.plugin.payload",
    "avtempo.systems.streammind.errand": "avtempo.systems.streammind.context",
    "avtempo.text": "avtempo.scoring.text",
    "avtempo.workflow.code": "avtempo.core.code",
}
"""Where each module has moved."""

NAMES = {
    "avtempo.benchmarks.avtrace.shapes.shaped": "avtempo.benchmarks.avtrace.rules.shaped",
    **{
        f"avtempo.check.probes.{name}": f"avtempo.check.senses.{name}"
        for name in ("COLOURS", "HEARING", "SECONDS", "SIDE")
    },
    "avtempo.check.probes.Probed": "avtempo.check.senses.ProbeResult",
    "avtempo.check.rehearsal.Rehearsal": "avtempo.check.dry_run.DryRun",
    "avtempo.cli.CONFIG_HELP": "avtempo.cli.arguments.CONFIG_HELP",
    "avtempo.errors.PassingError": "avtempo.core.errors.TransientError",
    "avtempo.job.Task": "avtempo.stages.spec.JobSpec",
    "avtempo.media.index.Notes": "avtempo.media.index.PacketLog",
    "avtempo.media.sources.base.Lacking": "avtempo.media.sources.base.Unavailable",
    "avtempo.media.sources.base.workplace": "avtempo.media.sources.base.locked_work_dir",
    "avtempo.media.sources.folder.Shelf": "avtempo.media.sources.folder.FolderIndex",
    "avtempo.media.stores.IN_MEMORY": "avtempo.media.spools.IN_MEMORY",
    "avtempo.media.stores.RecentFrames": "avtempo.media.spools.Recent",
    "avtempo.media.stores.SEEKS_FOR_TWO": "avtempo.media.stores.MANY_SEEKS",
    "avtempo.media.stores.Shelf": "avtempo.media.spools.Recent",
    "avtempo.media.stores.Spool": "avtempo.media.spools.Spool",
    "avtempo.models.flow.Stagger": "avtempo.models.throughput.StartSpacer",
    "avtempo.models.flow.Sweeper": "avtempo.models.throughput.BodyCollector",
    "avtempo.models.hosting.user_cache": "avtempo.core.home.user_cache",
    "avtempo.models.keys.redact": "avtempo.core.redaction.redact",
    "avtempo.models.keys.redact_reply": "avtempo.core.redaction.redact_reply",
    "avtempo.models.keys.spellings": "avtempo.core.redaction.spellings",
    "avtempo.models.pacing.Pacing": "avtempo.models.video_limiter.VideoLimiter",
    "avtempo.models.pacing.Tab": "avtempo.models.video_limiter.VideoCost",
    "avtempo.report.plot.unnamed": "avtempo.benchmarks.reporting.unlabelled",
    "avtempo.report.published.Beside": "avtempo.report.published.PublishedComparison",
    "avtempo.report.published.besides": "avtempo.report.published.compare_with_published",
    "avtempo.report.usage.TROUBLES": "avtempo.report.usage.REPLY_FLAGS",
    "avtempo.report.usage.trouble_lines": "avtempo.report.usage.flag_lines",
    "avtempo.report.usage.troubles": "avtempo.report.usage.reply_flags",
    "avtempo.systems.driver.Lane": "avtempo.systems.driver.SessionDriver",
    "avtempo.systems.driver.lanes": "avtempo.systems.driver.session_groups",
    "avtempo.systems.plugin.sessions.Line": "avtempo.systems.plugin.sessions.PluginClient",
    "avtempo.systems.plugin.showing.Showing": "avtempo.systems.plugin.payload.ViewPayload",
    "avtempo.systems.search.tools.Misuse": "avtempo.systems.search.tools.InvalidToolCall",
    "avtempo.systems.streammind.errand.Errand": "avtempo.systems.streammind.context.WorkerContext",
    "avtempo.systems.streammind.monitor.Look": "avtempo.systems.streammind.monitor.MonitorReply",
    "avtempo.systems.streammind.settings.Looping": "avtempo.systems.streammind.settings.ToolWorker",
}
"""What has been renamed or has left its module."""

_WITH_OLD_NAMES = {name.rpartition(".")[0] for name in NAMES}


def _attribute(module: str, name: str) -> Any:
    if target := NAMES.get(f"{module}.{name}"):
        return resolve_name(target)
    if module in MODULES:
        return getattr(import_module(MODULES[module]), name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _OldNamesLoader(SourceFileLoader):
    """Loads a module that has not moved, and adds its old names."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = partial(_attribute, module.__name__)


class _Aliases(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in MODULES:
            return ModuleSpec(name, self)
        if name in _WITH_OLD_NAMES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _OldNamesLoader(name, spec.origin)
            return spec
        return None

    def exec_module(self, module: ModuleType) -> None:
        public = [name for name in vars(import_module(MODULES[module.__name__])) if not name.startswith("_")]
        vars(module).update(__getattr__=partial(_attribute, module.__name__), __all__=public)


def install() -> None:
    sys.meta_path.insert(0, _Aliases())
