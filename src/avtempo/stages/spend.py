"""Share a `max_cost` among the jobs that would each use it up.

This asks for their replies in one process, video by video. The jobs then find the replies in the journal.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from avtempo.benchmarks.base import seeded_order
from avtempo.core.files import write_text
from avtempo.core.items import Item
from avtempo.models.calls import finish_all
from avtempo.models.endpoint import Endpoints
from avtempo.stages.infer import Inference, running
from avtempo.stages.spec import JobSpec, SharingJob
from avtempo.stages.videos import by_video, handle_limits, side_by_side

Piece = list[tuple[Inference, list[Item], Sequence[str]]]
"""One video: each job that has it, its items, and the capped models that will grade the responses."""


def _inference(sharer: SharingJob, endpoints: Endpoints) -> Inference:
    job = sharer.spec
    # Going on past a failed question is left to the job itself, which will try that question again.
    strict = replace(job, benchmark=job.benchmark.model_copy(update={"on_error": "stop"}))
    return Inference(strict, job.results / job.name / "items.parquet", sharer.media, sharer.transcripts, endpoints)


async def _run(sharers: Sequence[SharingJob], shared: JobSpec, endpoints: Endpoints) -> None:
    inferences = [_inference(sharer, endpoints) for sharer in sharers]
    pieces: dict[tuple[str, str], Piece] = {}
    for sharer, inference in zip(sharers, inferences, strict=True):
        for video in by_video(inference.items):
            place = seeded_order(video[0].video), sharer.spec.name
            pieces.setdefault(place, []).append((inference, video, sharer.graders))

    async def do(piece: Piece) -> None:
        for _, video, graders in piece:
            for name in graders:
                if budget := endpoints.budgets.get(name):
                    budget.to_grade += 0 if budget.refusal else len(video)
        await finish_all(inference.video(video) for inference, video, _ in piece)

    async with running(inferences, shared, endpoints):
        await side_by_side((pieces[key] for key in sorted(pieces)), do, endpoints, shared.models)


def spend(label: str, sharers: Sequence[SharingJob], done: Path) -> None:
    jobs = [sharer.spec for sharer in sharers]
    strictest = next((job for job in jobs if job.benchmark.on_error == "stop"), jobs[0])
    shared = replace(strictest, label=label, models={name: one for job in jobs for name, one in job.models.items()})
    endpoints = shared.endpoints()
    asyncio.run(_run(sharers, shared, endpoints))
    handle_limits(shared, endpoints)
    write_text(done, "")
