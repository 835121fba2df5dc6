"""The cache's budget, kept between all the jobs of a run.

A job claims room a block at a time, in a small file. It writes its claim first, then adds up all claims and files, and
withdraws if they are too much. The later of two jobs thus always sees the other, with no lock, which some cluster file
systems lack.
"""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from avtempo.core.files import digest, write_text

PREPARED_SHARE = 0.75
"""Of the budget. The rest is for what jobs decode from the source, so that a full cache does not starve them."""
BLOCKS = 256
RECOUNT_SECONDS = 5.0
"""A refusal stands for this long, since counting looks at every file."""


class CacheFull(Exception):
    """No fault: what does not fit is read from the source."""


class Quota:
    """One job's access to a number of bytes that it shares with others. Thread-safe."""

    def __init__(
        self, limit: float = math.inf, claim: Path | None = None, cache: Path | None = None, since: float = 0.0
    ) -> None:
        """The prepared files in `cache` count too. Files and claims older than `since` are of an earlier run."""
        self.folder = claim and claim.parent
        """Where the claims are. None if there is no limit."""
        self._limit, self._claim, self._cache, self._since = limit, claim, cache, since
        self._block = limit / BLOCKS
        self._left = 0.0 if claim else math.inf
        self._unseen = 0
        """Bytes that are taken, but are in no file that another job could count."""
        self._refused_until = 0.0
        self._lock = threading.RLock()

    def take(self, size: int) -> None:
        """CacheFull if there is no room. Afterwards, call `written` or `give_back`."""
        with self._lock:
            if size > self._left and not self._renew(max(size, self._block)):
                raise CacheFull
            self._left -= size
            self._unseen += size

    def written(self, size: int) -> None:
        """These bytes are now in a prepared file."""
        with self._lock:
            self._unseen -= size

    def give_back(self, size: int) -> None:
        with self._lock:
            self._unseen -= size
            self._left += size
            if self._left > 2 * self._block:
                self._refused_until = 0.0
                self._announce(self._block)

    def require_room(self) -> None:
        """CacheFull if there is none at all."""
        self.take(1)
        self.give_back(1)

    def close(self) -> None:
        with self._lock, suppress(OSError):
            claim, self._claim = self._claim, None
            if claim:
                claim.unlink()

    def _announce(self, left: float) -> None:
        self._left = left
        with suppress(OSError):  # the cache may be deleted meanwhile
            if self._claim:
                write_text(self._claim, str(math.ceil(self._unseen + left)))

    def _renew(self, size: float) -> bool:
        if self._claim is None or time.monotonic() < self._refused_until:
            return False
        self._announce(size)
        # Claims come first: bytes that leave a claim meanwhile are then found among the files.
        excess = self._claimed(self._claim.parent) - self._limit
        files = sorted(prepared_files(self._cache)) if self._cache else []
        excess += sum(file.size for file in files)
        # Every job goes through the videos in one order, so replacing this run's own files would gain nothing.
        for file in (file for file in files if file.used < self._since):
            if excess <= 0:
                break
            with suppress(OSError):
                Path(file.path).unlink(missing_ok=True)
                excess -= file.size
        if excess >= 1:
            self._announce(0)
            self._refused_until = time.monotonic() + RECOUNT_SECONDS
        return excess < 1

    def _claimed(self, folder: Path) -> int:
        total = 0
        with suppress(FileNotFoundError):
            for path in list(folder.glob("[!.]*.txt")):
                with suppress(OSError, ValueError):
                    total += int(path.read_text()) if path.stat().st_mtime >= self._since else 0
        return total


class PreparedFile(NamedTuple):
    used: float
    size: int
    path: str


def prepared_files(cache: Path) -> Iterator[PreparedFile]:
    """Those that are being written too."""
    with suppress(FileNotFoundError):
        for folder in list(cache.glob("v[0-9]*/*/")):
            yield from _files_in(folder)


def _files_in(folder: Path) -> list[PreparedFile]:
    while folder.is_dir():
        with suppress(FileNotFoundError), os.scandir(folder) as entries:  # a file got its final name: look again
            statuses = [(entry.stat(follow_symlinks=False), entry.path) for entry in entries]
            return [PreparedFile(status.st_mtime, status.st_size, path) for status, path in statuses]
    return []


def mark_used(path: Path) -> None:
    """The file is then safe from eviction until the next run."""
    with suppress(OSError):
        os.utime(path)


class Quotas(NamedTuple):
    prepared: Quota = Quota()
    spooled: Quota = Quota()


_IN_FORCE: dict[Path, Quotas] = {}


def quotas_of(cache: Path) -> Quotas:
    """They are unlimited outside `within_budget`."""
    return _IN_FORCE.get(cache.absolute(), Quotas())


@contextmanager
def within_budget(cache: Path, budget: float | None, job: str, run_began: float) -> Iterator[None]:
    """Keep this process's sources within `budget` bytes. A job's next attempt takes over the claims that it left."""
    if budget is None:
        yield
        return
    cache, name = cache.absolute(), f"{digest(job)[:16]}.txt"
    _IN_FORCE[cache] = quotas = Quotas(
        Quota(budget * PREPARED_SHARE, cache / "claims/prepared" / name, cache, run_began),
        Quota(budget * (1 - PREPARED_SHARE), cache / "claims/spooled" / name, None, run_began),
    )
    try:
        yield
    finally:
        del _IN_FORCE[cache]
        for quota in quotas:
            quota.close()
