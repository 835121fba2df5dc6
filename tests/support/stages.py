"""A config's stages, run one after another in this process, with no Snakemake.

Every job runs every time, on the settings that the workflow would give it. What was paid for comes from the journal.
"""

import io
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from avtempo.config.load import load_config
from avtempo.config.stored import store_config
from avtempo.core import layout
from avtempo.core.errors import Stop
from avtempo.core.redaction import redact
from avtempo.stages.acquire import acquire
from avtempo.stages.drop import drop
from avtempo.stages.gather import gather
from avtempo.stages.grade import grade
from avtempo.stages.infer import infer
from avtempo.stages.ingest import ingest
from avtempo.stages.prepare import prepare
from avtempo.stages.report import report
from avtempo.stages.score import score
from avtempo.stages.spend import spend
from avtempo.stages.transcribe import transcribe
from avtempo.workflow import history, inputs, ownership, start
from avtempo.workflow.caps import cap_message, sharing
from avtempo.workflow.job import explain, read_config, read_sharers, read_spec
from avtempo.workflow.jobs import label, summary_of


class Step(NamedTuple):
    """Paths start from the results folder. `log` is named as in the rules."""

    job: str
    log: str
    needs: list
    makes: list
    work: Callable[[], None]


class _Steps:
    def __init__(self, config, settings):
        self.config, self.results, self.settings = config, config.folder, settings
        self.gates = inputs.gates(config)

    def _located(self, argument):
        if isinstance(argument, list):
            return [self.results / name for name in argument]
        return self.results / argument if isinstance(argument, str) else argument

    def _step(self, stage, job, log, given, made, *more, after=()):
        def work():
            stage(read_spec(self.results, self.results / self.settings[job]), *map(self._located, given + made), *more)

        def flat(arguments):
            return [name for one in arguments if one for name in (one if isinstance(one, list) else [one])]

        return Step(job, log, [*self._first(job), *after, *flat(given)], flat(made), work)

    def _first(self, job):
        return self.gates[job].first if job in self.gates else []

    def responding(self, name) -> Iterator[Step]:
        config, items, media = self.config, f"{name}/items.parquet", f"{name}/media.parquet"
        shards = range(config.benchmarks[name].shards)
        yield self._step(ingest, label("ingest", name), f"{name}/ingest", [], [items, f"{name}/references.parquet"])
        made, references = [media, f"{name}/media.sha256"], self._located(f"{name}/references.parquet")
        yield self._step(acquire, label("acquire", name), f"{name}/acquire", [items], made, references)
        for shard in shards:
            for stage, kind, folder, *more in (
                (prepare, "prepare", "_prepared", 2),
                (transcribe, "transcribe", "_transcripts"),
            ):
                job, made = label(kind, name, shard=shard), [f"{name}/{folder}/{shard}.parquet"]
                yield self._step(stage, job, f"{name}/{kind}-{shard}", [items, media], made, *more)
            job, made = label("drop", name, shard=shard), [f"{name}/_prepared/{shard}.dropped"]
            used = [inputs.shard_table(name, system, shard) for system in inputs.readers(config, name)]
            yield self._step(drop, job, f"{name}/drop-{shard}", [media], made, after=used)
        for system in config.systems_of(name):
            parts = [inputs.shard_table(name, system, shard) for shard in shards]
            for shard, part in enumerate(parts):
                job, seen = (name, system, shard), inputs.seen_by(config, name, system, shard)
                spent = [f".avtempo/spent/{capped}" for capped, jobs in sharing(config).items() if job in jobs]
                log = f"{name}/infer-{system}-{shard}"
                yield self._step(infer, label("infer", *job), log, [items, *seen], [part], after=spent)
            job, made = label("gather", name, system), [f"{name}/{system}/responses.parquet"]
            yield self._step(lambda _, *paths: gather(*paths), job, f"{name}/gather-{system}", [parts], made)

    def spending(self) -> Iterator[Step]:
        def work(job, done):
            spend(job, read_sharers(self.results, self.results / self.settings[job]), self.results / done)

        for capped, sharers in sharing(self.config).items():
            job, done = label("infer", f"_{capped}"), f".avtempo/spent/{capped}"
            needs = [name for one in sharers for name in self._first(label("infer", *one))]
            needs += [name for one in sharers for name in inputs.seen_by(self.config, *one) if name]
            yield Step(job, f"spend-{capped}", needs, [done], partial(work, job, done))

    def grading(self, name) -> Iterator[Step]:
        benchmark, systems = self.config.benchmarks[name], self.config.systems_of(name)
        items, references, media = (f"{name}/{table}.parquet" for table in ("items", "references", "media"))
        responses, scores = ([f"{name}/{one}/{table}.parquet" for one in systems] for table in ("responses", "scores"))
        for table in (items, references, media, *responses) if benchmark.responses_from else ():
            origin = benchmark.responses_from + table.removeprefix(name)
            copy = partial(shutil.copyfile, self.results / origin, self.results / table)
            yield Step("", f"{name}/borrow", [origin], [table], copy)
        grades, log = f"{name}/{benchmark.grades_file}", f"{name}/{'normalize' if benchmark.blind else 'judge'}"
        seen = [None, None] if benchmark.blind else [references, media if benchmark.grader_looks else None]
        yield self._step(grade, label("grade", name), log, [items, responses, *seen], [grades])
        yield self._step(score, label("score", name), f"{name}/score", [items, references, responses, grades], [scores])

    def _report(self):
        config = read_config(self.results / self.settings["report"])
        report(config)
        store_config(config)
        history.keep(self.results)

    def __iter__(self) -> Iterator[Step]:
        config = self.config
        for name in config.origins:
            yield from self.responding(name)
        yield from self.spending()
        for name in config.benchmarks:
            yield from self.grading(name)
        scores = [f"{name}/{one}/scores.parquet" for name in config.benchmarks for one in config.systems_of(name)]
        yield Step("report", "report", scores, [str(layout.SUMMARY), str(layout.RESOLVED_CONFIG)], self._report)


@contextmanager
def _logging_to(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    logger, handler = logging.getLogger("avtempo"), logging.FileHandler(path, "w", "utf-8", errors="backslashreplace")
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.setLevel(level)
        logger.removeHandler(handler)
        handler.close()


def _run(config, targets):
    results, outdated = config.folder, inputs.outdated_by(config, checking=False)
    makers = {table: step for step in _Steps(config, start.begin(config)) for table in step.makes}
    made = set()

    def make(table):
        if table in made:
            return
        step = makers[table]
        for needed in step.needs:
            make(needed)
        for path in (results / name for name in (*outdated.get(step.job, ()), *step.makes)):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        (results / table).parent.mkdir(parents=True, exist_ok=True)
        with _logging_to(results / layout.LOGS / f"{step.log}.log"):
            step.work()
        made.update(step.makes)

    for table in targets or [str(layout.SUMMARY), *inputs.drops(config)]:
        make(table)
    if not targets:
        print(f"\n{summary_of(results)}")
    if message := cap_message(results):
        raise Stop(message)


def run_stages(config_file: Path, targets=(), env=None) -> tuple[bool, str]:
    """Whether all went well, and what was printed, or raised for the user to read. A bug is raised."""
    printed, config = io.StringIO(), None
    with mock.patch.dict(os.environ, env or {}), redirect_stdout(printed), redirect_stderr(printed):
        try:
            config = load_config([config_file], config_file.parent)
            start.refuse_without_data(config)
            start.check_keys(config)
            with ownership.claimed(config.folder):
                _run(config, targets)
        except Exception as error:
            if (message := explain(error, config and config.folder)) is None:
                raise
            return False, f"{printed.getvalue()}{redact(message)}\n"
    return True, printed.getvalue()
