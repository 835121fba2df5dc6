"""What every rule's script shares: its settings, its paths, its log, and one clear message when it fails."""

import argparse
import errno
import gc
import logging
import shutil
import signal
import sys
import threading
import traceback
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from avtempo.config.schema import AnyBenchmark, AnySystem, Config
from avtempo.core import layout
from avtempo.core.errors import Interrupted, Stop, TransientError
from avtempo.core.files import write_text
from avtempo.core.layout import ResultsFolder
from avtempo.core.redaction import redact
from avtempo.core.settings import Settings
from avtempo.core.withholding import read_restored
from avtempo.media.quota import within_budget
from avtempo.models.memory import Memory, remember_in
from avtempo.models.settings import Model
from avtempo.stages.spec import JobSpec, SharingJob
from avtempo.systems.base import LengthUse
from avtempo.workflow import failures, jobs, ownership
from avtempo.workflow.caps import cap_message

logger = logging.getLogger("avtempo")


class _StoredSpec(Settings):
    label: str
    name: str
    benchmark: AnyBenchmark
    systems: dict[str, AnySystem] = {}
    models: dict[str, Model] = {}
    shard: int = 0
    unjudged: list[str] = []
    lengths_for: list[LengthUse] = []


def read_spec(results: ResultsFolder, settings: Path) -> JobSpec:
    stored = _StoredSpec.model_validate(read_restored(settings)["settings"])
    remember_in(Memory(results.root), [*stored.models.values(), *stored.systems.values()])
    return JobSpec(results, **dict(stored))


def read_config(settings: Path) -> Config:
    """From the settings of a job that concerns the whole run."""
    return Config.model_validate(read_restored(settings)["settings"])


def read_sharers(results: ResultsFolder, settings: Path) -> list[SharingJob]:
    """From the settings of a job that runs several."""

    def located(table: str | None) -> Path | None:
        return results / table if table else None

    return [
        SharingJob(
            read_spec(results, results / one["settings"]),
            located(one["media"]),
            located(one["transcripts"]),
            one["graders"],
        )
        for one in read_restored(settings)["settings"]
    ]


def explain(error: BaseException, results: ResultsFolder) -> str | None:
    """What to tell the user, unless the error is a bug."""
    if isinstance(error, Stop):
        return str(error)
    if isinstance(error, TransientError):
        return f"{error}\nThis may be temporary: check disk space and memory, and run the same command again."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"There is no room left to write under {results}: {error.strerror}. Free some ({layout.CACHE}/ is "
            "safe to delete) and run the same command again. It asks only for what is missing."
        )
    return None


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


class Job:
    """A job's process. It takes `SETTINGS --log PATH --results FOLDER`, then paths for each name given."""

    def __init__(self, *names: str) -> None:
        parser = argparse.ArgumentParser()
        parser.add_argument("settings", type=Path)
        parser.add_argument("--log", type=Path, required=True)
        parser.add_argument("--threads", type=int, default=1)
        parser.add_argument("--results", type=Path, default=Path())
        for name in names:
            parser.add_argument(f"--{name}", type=Path, nargs="*", default=[])
        self._arguments = arguments = parser.parse_args()
        self.results, self.threads = ResultsFolder(arguments.results), int(arguments.threads)
        self.label = jobs.label_of_settings(arguments.settings)
        self._planned: dict[str, Any] = read_restored(self.results / jobs.PLANNED)
        self._held, self._stopping = ExitStack(), threading.Lock()

    def paths(self, name: str) -> list[Path]:
        return [path.absolute() for path in getattr(self._arguments, name)]

    def path(self, name: str) -> Path:
        return self.paths(name)[0]

    def optional_path(self, name: str) -> Path | None:
        return next(iter(self.paths(name)), None)

    @property
    def spec(self) -> JobSpec:
        return read_spec(self.results, self._arguments.settings)

    @property
    def sharers(self) -> list[SharingJob]:
        return read_sharers(self.results, self._arguments.settings)

    @property
    def members(self) -> list[SharingJob]:
        """The sharers whose settings are given as --members. Their stale results go, as if each had started."""
        labels = set(map(jobs.label_of_settings, self.paths("members")))
        self._remove([name for label in labels for name in self._planned["outdates"][label]])
        return [sharer for sharer in self.sharers if sharer.spec.label in labels]

    @property
    def config(self) -> Config:
        return read_config(self._arguments.settings)

    def __enter__(self) -> Self:
        if failures.is_hopeless(self.results, self.label):
            raise SystemExit(1)  # Snakemake retries any failure. The last attempt's log and message stand
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, self._stop)
        try:
            self._held.enter_context(ownership.as_job(self.results, self.label, self._stop))
        except KeyboardInterrupt:
            raise SystemExit(130) from None
        budget, began = self._planned["cache_bytes"], (self.results / jobs.PLANNED).stat().st_mtime
        self._held.enter_context(within_budget(self.results / layout.CACHE, budget, self.label, began))
        failures.forget_message(self.results, self.label)
        self._remove(self._planned["outdates"].get(self.label, ()))
        self._arguments.log.parent.mkdir(parents=True, exist_ok=True)
        handler = logging.FileHandler(self._arguments.log, "w", encoding="utf-8", errors="backslashreplace")
        handler.setFormatter(_Redacting("%(asctime)s %(levelname)s %(message)s"))
        logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
        logging.captureWarnings(True)
        logging.raiseExceptions = False  # the disk may be full
        logger.setLevel(logging.INFO)
        gc.freeze()
        return self

    def _stop(self, *_: object) -> None:
        """As Ctrl-C does: start no call, and keep those in flight. Only once, since a second would give them up."""
        if self._stopping.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    def _remove(self, names: list[str]) -> None:
        for path in (self.results / name for name in names):
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)

    def reported(self) -> None:
        """The report is up to date with this run's config."""
        write_text(self.results / jobs.REPORTED, self._arguments.settings.name)
        if self._planned["jobs_print"]:
            if message := cap_message(self.results):  # the importing workflow must not go on with partial numbers
                raise Stop(message)
            print(f"\n{jobs.summary_of(self.results)}", flush=True)

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._stopping.acquire(blocking=False)
        self._held.close()
        if error is None or isinstance(error, SystemExit):
            return
        if isinstance(error, KeyboardInterrupt):
            raise SystemExit(130)
        if (message := explain(error, self.results)) is None:
            logger.error("".join(traceback.format_exception(error)))
            message = f"avtempo failed unexpectedly: {error!r}. The details are in {self._arguments.log.resolve()}."
        logger.error(message := redact(message))
        if not self._planned["checking"] and self.label in self._planned["outdates"]:
            self._remove([str(layout.REPORT)])
        must_print = self._planned["jobs_print"]
        try:
            transient = isinstance(error, Interrupted | TransientError | OSError | MemoryError)
            failures.record(self.results, self.label, message, transient=transient)
        except OSError:
            must_print = True
        if must_print:
            print(message, file=sys.stderr)
        raise SystemExit(1)
