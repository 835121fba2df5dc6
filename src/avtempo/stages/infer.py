"""Put one shard's items to one system."""

import asyncio
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import cast

from avtempo.core import layout, tables
from avtempo.core.code import code_label
from avtempo.core.files import digest
from avtempo.core.items import Item, Response
from avtempo.media.captions import Transcript
from avtempo.media.info import Cue, MediaInfo
from avtempo.media.view import View
from avtempo.models.calls import finish_all
from avtempo.models.endpoint import Endpoints
from avtempo.models.request_keys import canonical
from avtempo.stages.imports import ResponseFile, imported_responses
from avtempo.stages.signatures import model_signature, response_notes
from avtempo.stages.spec import JobSpec
from avtempo.stages.task_prompts import items_for
from avtempo.stages.videos import RETRY_ADVICE, Progress, by_video, handle_limits, media_fault, read_media, side_by_side
from avtempo.systems.base import System
from avtempo.systems.driver import driver_for, session_groups, takes, unsupported

_BEYOND = 3600


def blank_view(items: Sequence[Item], cues: Sequence[Cue]) -> View:
    """Where the length is unknown, the view outlasts each watch, whose end its last tick would give away."""
    times = [time for item in items for time in (item.duration, item.time) if time is not None]
    times += [item.until + _BEYOND for item in items if item.duration is None and item.until is not None]
    return View.blank(max(times, default=0.0), cues)


class Inference:
    def __init__(
        self, job: JobSpec, media: Mapping[str, MediaInfo], transcripts: Mapping[str, Transcript], endpoints: Endpoints
    ) -> None:
        self._job, self._media, self._transcripts = job, media, transcripts
        self._name, self._system = next(iter(job.systems.items()))
        self._endpoints = endpoints
        self.responses: list[Response] = []
        self.transient: list[Response] = []

    async def run(self, items: Sequence[Item]) -> None:
        self.progress = Progress(self._job.label, len(items), self._endpoints)
        try:
            async with self._endpoints:
                await side_by_side(by_video(items), self.video, self._endpoints, self._job.models)
        finally:
            self.progress.close()
            self._system.shutdown()

    def _deliver(self, response: Response, transient: bool = False) -> None:
        self.responses.append(response)
        if transient:
            self.transient.append(response)
        self.progress.advance()

    def _obstacle(self, item: Item) -> Response | None:
        if not takes(self._system, item):
            return unsupported(self._system, item)
        if self._media and (fault := media_fault(item, self._media)):
            return Response(item.id, "no_media", fault)
        if (transcript := self._transcripts.get(item.video)) and transcript.source == "failed":
            return Response(item.id, "failed", f"no transcript: {transcript.reason}")
        return None

    async def video(self, items: list[Item]) -> None:
        runnable = []
        for item in items:
            if obstacle := self._obstacle(item):
                self._deliver(obstacle)
            else:
                runnable.append(item)
        if not runnable:
            return
        video, voice = items[0].video, items[0].voice
        cues = self._transcripts[video].cues if video in self._transcripts else ()
        with ExitStack() as stack:
            whole = None
            if self._system.needs_media:
                from avtempo.media.source import Source  # a job with no media starts sooner without PyAV

                source = Source(
                    self._media[video], self._job.results / layout.CACHE, cues=cues, voice=self._media.get(voice or "")
                )
                whole = stack.enter_context(source).view()
            await finish_all(
                self._run_session(group, whole or blank_view(group, cues))
                for group in session_groups(self._system, runnable)
            )

    async def _run_session(self, items: list[Item], whole: View) -> None:
        skip = self._job.benchmark.on_error == "skip"
        saved = await driver_for(self._system, items, whole, self._endpoints, self._deliver, skip=skip).run()
        folder = self._job.results / layout.stream_folder(
            self._job.name, self._name, items[0].conversation or items[0].id
        )
        shutil.rmtree(folder, ignore_errors=True)
        if any(rows for _, rows in saved.values()):
            for name, (row_type, rows) in saved.items():
                tables.write(folder / f"{name}.parquet", row_type, rows)


def _signature(job: JobSpec, system: System) -> dict[str, str]:
    signature = {"strategy": code_label(system.strategy, system)}
    if job.models:
        signature["model"] = ",".join(map(model_signature, job.models.values()))
    signature |= system.signature() | system.prompt_signature(job.name)
    signature |= system.model_signature(job.models)
    if system.clock_name != "paused":
        signature["clock"] = system.clock_name
    if system.answer_without_search and not system.can_search:
        signature["search"] = "none"
    if job.models or system.signature() or ":" in system.strategy:
        # Covers the settings that have no words of their own in the signature.
        unsigned = {"prompts", "task_prompts", "published_as", *system.local_keys}
        settings = canonical(system.model_dump(mode="json", exclude=unsigned, exclude_defaults=True))
        settings["strategy"] = signature["strategy"]
        signature["setup"] = digest([settings, system.prompt_digests()])[:6]
    return signature


def infer(job: JobSpec, items_path: Path, media_path: Path | None, transcripts_path: Path | None, output: Path) -> None:
    name, system = next(iter(job.systems.items()))
    everything = items_for(system, job.name, tables.read(items_path, Item))
    items = [item for item in everything if job.covers(item.video)]
    transcripts = {row.id: row for row in tables.read(transcripts_path, Transcript)} if transcripts_path else {}
    endpoints = job.endpoints()
    remarks: list[str] = []
    if system.needs().is_import:
        found = imported_responses(
            job, cast(ResponseFile, system), everything, tables.read_notes(items_path)["left_out"], remarks
        )
        responses = [found[item.id] for item in items]
    else:
        inference = Inference(job, read_media(job.results, media_path), transcripts, endpoints)
        asyncio.run(inference.run(items))
        handle_limits(job, endpoints)
        faults = sorted(f"{response.id}: {response.reason}" for response in inference.transient)
        job.give_up_on(f"items got no response from {name}", faults, RETRY_ADVICE, transient=True)
        responses = inference.responses
        unmeasured = sum(item.kind == "ask" and item.time is None and item.duration is None for item in everything)
        if unmeasured and not system.needs_media and system.supports("ask"):
            remarks.append(
                f"It opens no media, so it took {unmeasured:,} items' videos to last 0 s. Give their `duration`."
            )
    observed = {"transcript": [row.source for row in transcripts.values()], "sound": list(endpoints.compression)}
    notes = response_notes(_signature(job, system), observed, remarks)
    tables.write(output, Response, sorted(responses, key=lambda row: row.id), notes)
