"""The context that a worker gets for one task, and statistics of its calls."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from avtempo.core.items import Step
from avtempo.media.view import Frame
from avtempo.models.calls import Calls, Reply
from avtempo.models.embeddings import embed
from avtempo.models.messages import Message
from avtempo.systems.inputs import Shown
from avtempo.systems.streammind import StreamMind
from avtempo.systems.streammind.buffer import FrameBuffer
from avtempo.systems.streammind.outputs import PASSAGE_CHARACTERS, line
from avtempo.systems.streammind.settings import WorkerName

Result = TypeVar("Result")


@dataclass
class Workload:
    """A row of the `workers` table."""

    worker: str
    period: float | None
    calls: int = 0
    late: int = 0
    """Calls that took longer than the period when they were first made."""
    unusable: int = 0
    missed: int = 0
    """On the real clock, the times that it was due and still busy."""

    def count(self, latency: float) -> None:
        self.calls += 1
        self.late += self.period is not None and latency > self.period


def workloads(system: StreamMind) -> dict[str, Workload]:
    loads: dict[str, Workload] = {name: Workload(name, system.workers[name].period) for name in system.worker_models()}
    if system.embedder:
        loads["embeddings"] = Workload("embeddings", system.workers.writer.period)
    return loads


@dataclass(frozen=True)
class WorkerContext:
    system: StreamMind
    buffer: FrameBuffer
    calls: Calls
    trace: list[Step]
    loads: dict[str, Workload]

    def show(self, worker: WorkerName, since: float | None = None) -> Shown:
        """The worker's frames from the buffer, extended back to `since` if that is earlier."""
        settings = self.system.workers[worker]
        return self.buffer.show(settings.frames, max(settings.span, 0 if since is None else self.buffer.now - since))

    async def chat(self, worker: WorkerName, *messages: Message) -> Reply:
        """A refusal comes back as an empty reply."""
        settings = self.system.workers[worker]
        model = settings.model or self.system.model
        params = settings.request_params(self.calls.settings_of(model), self.system.params)
        optional = settings.optional_params(self.calls.settings_of(model), self.system.params)
        # The writer answers nobody: how much it may note is part of the method.
        reply = await self.calls.chat(model, messages, worker, params, optional, whole=worker != "writer")
        self.loads[worker].count(reply.call.latency)
        return reply._replace(text="") if reply.call.finish == "refused" else reply

    async def embed(self, model: str, texts: Sequence[str]) -> list[list[float]]:
        vectors = await embed(self.calls, model, texts)
        self.loads["embeddings"].count(self.calls.made[-1].latency)
        return vectors

    def note(
        self, worker: WorkerName, action: str, detail: str, evidence: Iterable[Frame | float] = (), latency: float = 0.0
    ) -> None:
        times = sorted({item.time if isinstance(item, Frame) else item for item in evidence})
        self.trace.append(Step(self.buffer.now, worker, action, detail[:PASSAGE_CHARACTERS], tuple(times), latency))

    def reject(self, worker: WorkerName, reply: Reply, fault: str) -> None:
        """Count a reply that cannot be used. The model is at fault, so this is no failure of the run."""
        self.loads[worker].unusable += 1
        cause = {"length": "it ran out of tokens", "refused": "it refused"}.get(reply.call.finish, fault)
        self.note(worker, "unusable", f"{cause}: {line(reply.text, 200)}", latency=reply.call.latency)

    async def together(self, tasks: Sequence[Callable[["WorkerContext"], Awaitable[Result]]]) -> list[Result]:
        """Run concurrently. Results, calls and steps come in the order of the tasks, whichever ends first."""
        traces: list[list[Step]] = [[] for _ in tasks]

        async def branch(index: int, calls: Calls) -> Result:
            return await tasks[index](replace(self, calls=calls, trace=traces[index]))

        try:
            return await self.calls.together(partial(branch, index) for index in range(len(tasks)))
        finally:
            self.trace.extend(step for trace in traces for step in trace)
