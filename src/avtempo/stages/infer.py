"""Put one shard's items to one system."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import cast

from avtempo.benchmarks.base import seeded_order
from avtempo.core import layout, tables
from avtempo.core.code import code_label
from avtempo.core.files import digest
from avtempo.core.items import Item, Response
from avtempo.media.captions import Transcript
from avtempo.media.view import View
from avtempo.models.calls import finish_all
from avtempo.models.endpoint import Caller, Endpoints
from avtempo.models.request_keys import canonical
from avtempo.stages.earlier_results import questions_digest
from avtempo.stages.imports import ResponseFile, imported_responses, narrowed
from avtempo.stages.lengths import blank_view, is_measured
from avtempo.stages.progress import Progress
from avtempo.stages.signatures import model_signature, response_notes
from avtempo.stages.spec import JobSpec
from avtempo.stages.task_prompts import as_given
from avtempo.stages.videos import RETRY_ADVICE, by_video, handle_limits, media_fault, read_media, side_by_side
from avtempo.systems.base import System
from avtempo.systems.driver import driver_for, session_groups, takes, unsupported


class Inference:
    """One system on one shard."""

    progress: Progress

    def __init__(
        self, job: JobSpec, items_path: Path, media: Path | None, transcripts: Path | None, endpoints: Endpoints
    ) -> None:
        self._job, self._items_path, self._endpoints = job, items_path, endpoints
        self.label, self.caller = job.label, Caller(job.label, set())
        self._name, self.system = next(iter(job.systems.items()))
        self._all_items = as_given(self.system, job.name, job.benchmark, tables.read(items_path, Item))
        self.items = [item for item in self._all_items if job.covers(item.video)]
        self._media = read_media(job.results, media)
        self._transcripts = {row.id: row for row in tables.read(transcripts, Transcript)} if transcripts else {}
        self.responses: list[Response] = []
        self.transient: list[Response] = []

    def _deliver(self, response: Response, transient: bool = False) -> None:
        self.responses.append(response)
        if transient:
            self.transient.append(response)
        self.progress.advance()

    def _obstacle(self, item: Item) -> Response | None:
        if not takes(self.system, item):
            return unsupported(self.system, item)
        opens_file = self.system.needs_media or self._transcripts or is_measured(self.system, item, self._media)
        if opens_file and (fault := media_fault(item, self._media)):
            return Response(item.id, "no_media", fault)
        if transcript := self._transcripts.get(item.video):
            lacks_speech = transcript.source == "none" and self._media[item.video].has_sound
            if transcript.source == "failed" or (lacks_speech and self.system.insists_on_transcript):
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
        with self._endpoints.on_behalf_of(self.caller), ExitStack() as stack:
            whole = None
            if self.system.needs_media:
                from avtempo.media.source import Source  # a job with no media starts sooner without PyAV

                source = Source(
                    self._media[video], self._job.results / layout.CACHE, cues=cues, voice=self._media.get(voice or "")
                )
                whole = stack.enter_context(source).view()
            await finish_all(
                self._run_session(group, whole or blank_view(self.system, group, self._media, cues))
                for group in session_groups(self.system, runnable)
            )

    async def _run_session(self, items: list[Item], whole: View) -> None:
        skip = self._job.benchmark.on_error == "skip"
        saved = await driver_for(self.system, items, whole, self._endpoints, self._deliver, skip=skip).run()
        folder = self._job.results / layout.stream_folder(
            self._job.name, self._name, items[0].conversation or items[0].id
        )
        shutil.rmtree(folder, ignore_errors=True)
        if any(rows for _, rows in saved.values()):
            for name, (row_type, rows) in saved.items():
                tables.write(folder / f"{name}.parquet", row_type, rows)

    def write(self, output: Path) -> None:
        job, system, remarks = self._job, self.system, list[str]()
        if system.needs().is_import:
            system = narrowed(job, self._name, system)
            left_out = tables.read_notes(self._items_path)["left_out"]
            found = imported_responses(job, cast(ResponseFile, system), self._all_items, left_out, remarks)
            self.responses = [found[item.id] for item in self.items]
        else:
            handle_limits(job, self._endpoints)
            faults = sorted(f"{response.id}: {response.reason}" for response in self.transient)
            job.give_up_on(f"items got no response from {self._name}", faults, RETRY_ADVICE, transient=True)
        sources = [row.source for row in self._transcripts.values()]
        observed = {"transcript": sources, "sound": list(self.caller.compression)}
        # An import of our own results keeps what its run observed.
        notes = response_notes(_signature(job, system), {} if system.needs().is_import else observed, remarks)
        notes["questions"] = questions_digest(self._all_items)
        tables.write(output, Response, sorted(self.responses, key=lambda row: row.id), notes)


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


@asynccontextmanager
async def running(inferences: Sequence[Inference], job: JobSpec, endpoints: Endpoints) -> AsyncIterator[None]:
    with ExitStack() as stack:
        progress = Progress(job, {one.label: len(one.items) for one in inferences}, endpoints)
        stack.callback(progress.close)
        for inference in inferences:
            inference.progress = progress
            stack.callback(inference.system.shutdown)
        async with endpoints:
            yield


async def ask_all(inferences: Sequence[Inference], job: JobSpec, endpoints: Endpoints) -> None:
    # Systems take a video at about the same time, which suits our cache of frames and the server's of prefixes.
    work = [(inference, video) for inference in inferences for video in by_video(inference.items)]
    work.sort(key=lambda piece: seeded_order(piece[1][0].video))
    async with running(inferences, job, endpoints):
        await side_by_side(work, lambda piece: piece[0].video(piece[1]), endpoints, job.models)


def infer(job: JobSpec, items_path: Path, media_path: Path | None, transcripts_path: Path | None, output: Path) -> None:
    endpoints = job.endpoints()
    inference = Inference(job, items_path, media_path, transcripts_path, endpoints)
    if not inference.system.needs().is_import:
        asyncio.run(ask_all([inference], job, endpoints))
    inference.write(output)
