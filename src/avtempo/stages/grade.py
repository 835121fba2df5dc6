"""Normalize or judge the responses of all systems, in one job, so that the grader is loaded once."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

from avtempo.benchmarks.base import Case
from avtempo.core import layout, tables
from avtempo.core.code import stage_label
from avtempo.core.errors import ItemError, TransientError, Unread
from avtempo.core.files import digest
from avtempo.core.items import Grade, Item, Reference, Response, Status
from avtempo.core.stored_items import cut_short
from avtempo.media.info import MediaError, MediaInfo
from avtempo.models.calls import Calls, finish_all
from avtempo.stages.progress import Progress
from avtempo.stages.signatures import model_signature
from avtempo.stages.spec import JobSpec
from avtempo.stages.videos import RETRY_ADVICE, by_video, handle_limits, media_fault, read_media, side_by_side


class _Grading:
    def __init__(
        self,
        job: JobSpec,
        responses: Mapping[str, Mapping[str, Response]],
        references: Mapping[str, Reference],
        media: Mapping[str, MediaInfo],
        unfinished: Callable[[str], set[str]],
    ) -> None:
        self._unfinished = unfinished
        self._job, self._responses, self._references, self._media = job, responses, references, media
        self._grade = job.benchmark.module("grading").grade
        self.endpoints = job.endpoints()
        self.grades: list[Grade] = []
        self.transient: list[str] = []

    async def run(self, items: Sequence[Item]) -> None:
        self._progress = Progress(self._job, {self._job.label: len(items) * len(self._responses)}, self.endpoints)
        try:
            async with self.endpoints:
                await side_by_side(by_video(items), self._video, self.endpoints, self._job.models)
        finally:
            self._progress.close()
        handle_limits(self._job, self.endpoints)

    async def _video(self, items: list[Item]) -> None:
        looking = {item.id for item in items if self._job.benchmark.looks_at(item)}
        with ExitStack() as stack:
            view = None
            if looking and (info := self._media[items[0].video]).status == "ok":
                from avtempo.media.source import Source  # a job with no media starts sooner without PyAV

                view = stack.enter_context(Source(info, self._job.results / layout.CACHE)).view()
            cases = [
                (
                    system,
                    Case(item, responses[item.id], self._references.get(item.id), view if item.id in looking else None),
                )
                for item in items
                for system, responses in self._responses.items()
            ]
            grades = await finish_all(self._case(system, case) for system, case in cases)
        self.grades += grades
        self._progress.advance(len(cases))

    async def _case(self, system: str, case: Case) -> Grade:
        item = case.item
        if case.response.status != "ok":
            return Grade(system, item.id, case.response.status, case.response.reason)
        if case.view is None and self._job.benchmark.looks_at(item):
            return Grade(system, item.id, "no_media", media_fault(item, self._media) or "")
        # The system's name is no part of the key, so equal responses share one verdict.
        calls = Calls(self.endpoints, item.lasting_id)
        try:
            result = await self._grade(self._job.benchmark, case, calls)
        except Unread as reason:
            if not case.response.was_cut_short and item.id not in self._unfinished(system):
                return Grade(system, item.id, "unread", str(reason))
            # That it came to no answer is the model's own doing, so it scores as a reply that says nothing.
            silent = case._replace(response=replace(case.response, utterances=()))
            result = await self._grade(self._job.benchmark, silent, calls) | {"why": "ends before it gives an answer"}
        except (ItemError, TransientError) as error:
            if isinstance(error, TransientError):
                self.transient.append(f"{item.id} of {system}: {error}")
            status: Status = "no_media" if isinstance(error, MediaError) else "failed"
            return Grade(system, item.id, status, f"not graded: {error}", calls=tuple(calls.made))
        return Grade(system, item.id, result=result, calls=tuple(calls.made))


def _signature(job: JobSpec, compression: set[str]) -> dict[str, str]:
    benchmark, prompts = job.benchmark, job.benchmark.prompt_digests_of(grader=True)

    def signed(role: str, grader: str) -> str:
        if grader not in benchmark.grader_models:
            return grader
        # Where there may be two graders, the start of a prompt's name says whose it is.
        own = {name: text for name, text in prompts.items() if name.startswith("judge") == (role == "judge")} or prompts
        return ",".join([f"{model_signature(job.models[grader])}+{digest(own)[:6]}", *sorted(compression)])

    return {role: signed(role, grader) for role, grader in benchmark.graders.items()}


def grade(
    job: JobSpec,
    items_path: Path,
    responses_paths: Sequence[Path],
    references_path: Path | None,
    media_path: Path | None,
    output: Path,
) -> None:
    paths = {path.parent.name: path for path in responses_paths}
    responses = {
        system: {row.id: row for row in tables.read(path, Response, leave_out=("calls", "trace"))}
        for system, path in paths.items()
    }
    references = {row.id: row for row in tables.read(references_path, Reference)} if references_path else {}
    unfinished = cache(lambda system: cut_short(paths[system]))
    grading = _Grading(job, responses, references, read_media(job.results, media_path), unfinished)
    asyncio.run(grading.run(tables.read(items_path, Item)))
    job.give_up_on("responses could not be graded", sorted(grading.transient), RETRY_ADVICE, transient=True)
    grades = sorted(grading.grades, key=lambda row: (row.system, row.id))
    notes = {"signature": _signature(job, grading.endpoints.compression), "version": job.benchmark.metric_version}
    tables.write(output, Grade, grades, notes | {"code": stage_label(job.benchmark.module_name("grading"))})
