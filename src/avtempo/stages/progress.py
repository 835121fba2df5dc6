"""What a job says of its progress: a file for `avtempo run` to add up, and a line where that does not show it."""

import asyncio
import json
import logging
import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from avtempo.core import layout
from avtempo.core.files import digest, write_text
from avtempo.core.meter import LOG_SECONDS, TERMINAL_SECONDS, WATCHED_VARIABLE, Meter, spending
from avtempo.models.endpoint import Endpoints
from avtempo.stages.spec import JobSpec

logger = logging.getLogger("avtempo")


class Progress:
    def __init__(self, job: JobSpec, totals: Mapping[str, int], endpoints: Endpoints, unit: str = "items") -> None:
        """`totals` has the amount of work of each job that this process runs, by its label."""
        self._label, self._totals, self._endpoints, self._unit = job.label, totals, endpoints, unit
        # Each attempt has a file of its own, since what an earlier one spent still counts.
        self._path = job.results / layout.PROGRESS / f"{time.time_ns()}-{digest(job.label)[:16]}.json"
        self._done = 0
        self._ticker = asyncio.create_task(self._tick())

    def advance(self, count: int = 1) -> None:
        self._done += count

    def _save(self) -> None:
        calls, dollars = self._endpoints.spent()
        state = {"job": self._label, "totals": self._totals, "done": self._done, "calls": calls, "dollars": dollars}
        with suppress(OSError):  # a full disk is reported where it matters
            write_text(self._path, json.dumps(state))

    async def _tick(self) -> None:
        meter, is_on_cluster = Meter(self._unit), "SLURM_JOB_ID" in os.environ
        is_shown = WATCHED_VARIABLE in os.environ and not is_on_cluster
        is_terminal, logged = sys.stderr.isatty(), time.monotonic()
        while True:
            await asyncio.sleep(LOG_SECONDS / 4 if is_on_cluster else TERMINAL_SECONDS)
            await asyncio.to_thread(self._save)
            now, total = time.monotonic(), sum(self._totals.values())
            line = f"{self._label}: {meter.line(now, self._done, total)}, {spending(*self._endpoints.spent())}"
            if is_due := now - logged >= LOG_SECONDS:
                logger.info(line)
                logged = now
            if not is_shown and (is_terminal or is_due):
                print(f"{line}\x1b[K" if is_terminal else line, end="\r" if is_terminal else "\n", file=sys.stderr)

    def close(self) -> None:
        self._ticker.cancel()
        self._save()
