"""Servers that stay up between the jobs of a run on one machine.

A job that is done leaves a lease: a file that names the process which the server may not outlive. That is Snakemake
while the server is idle, and a job once it has taken the server over. The server's supervisor watches the file.
"""

import json
import os
import secrets
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from avtempo.core.files import digest, write_text
from avtempo.core.home import user_cache
from avtempo.core.locks import locked
from avtempo.models import supervisor

IDLE_SECONDS = 900.0
"""After a wait as long as this, loading the model again costs little by comparison."""
_SAFETY_SECONDS = 30.0
"""A lease that is about to expire is not taken over, since its supervisor may already have seen it expire."""
_RUN_VARIABLE = "AVTEMPO_KEEP_SERVERS"
"""Tells jobs the process id of the run that keeps their servers, and a name for it."""


class Lease(NamedTuple):
    name: str
    key: str
    """Equal for servers that can stand in for each other."""
    pid: int
    """The supervisor's."""
    port: int
    log: str
    has_gpus: bool
    run: str = ""
    holder: int = 0
    expires: float | None = None
    """None while a job uses the server."""

    @property
    def path(self) -> Path:
        return path_of(self.name)

    def saved(self, holder: int, expires: float | None) -> "Lease":
        lease = self._replace(holder=holder, expires=expires)
        write_text(self.path, json.dumps(lease._asdict()))
        return lease

    def status(self) -> int | None:
        """As `Popen.poll`, for a supervisor that another process started."""
        with suppress(psutil.Error):  # its id may have gone to another process
            if psutil.Process(self.pid).environ().get(supervisor.LEASE_VARIABLE) == str(self.path):
                return None
        with suppress(OSError, ValueError):
            return int(supervisor.status_file(self.path).read_text())
        return -signal.SIGKILL if self.path.exists() else 0

    def wait(self, seconds: float) -> int | None:
        deadline = time.monotonic() + seconds
        while (status := self.status()) is None and time.monotonic() < deadline:
            time.sleep(0.05)
        return status


def _folder() -> Path:
    """One for all runs on the machine, since they share its GPUs."""
    return user_cache().absolute() / "servers" / digest(socket.gethostname())[:16]


def path_of(name: str) -> Path:
    return _folder() / f"{name}.json"


def _run() -> str:
    return os.environ.get(_RUN_VARIABLE, "")


def _idle() -> Iterator[Lease]:
    """The servers that no job uses. One whose job was killed is on its way out, but still holds its memory."""
    for path in sorted(_folder().glob("[!.]*.json")):  # a hidden one is still being written
        with suppress(OSError, ValueError, TypeError):
            lease = Lease(**json.loads(path.read_bytes()))
            if lease.expires is not None or (lease.run == _run() and not supervisor.is_alive(lease.holder)):
                yield lease


def _claim(wanted: Callable[[Lease], bool], expires: float | None, most: int | None = None) -> list[Lease]:
    """Of the idle servers. No two processes get the same one to use."""
    with suppress(OSError):  # a lease that cannot be written to stays as it is
        if any(map(wanted, _idle())):
            with locked(_folder() / "leases.lock"):
                return [lease.saved(os.getpid(), expires) for lease in list(filter(wanted, _idle()))[:most]]
    return []


def take_over(key: str) -> Lease | None:
    def fits(lease: Lease) -> bool:
        return (lease.run, lease.key) == (_run(), key) and (lease.expires or 0) > time.time() + _SAFETY_SECONDS

    return next(iter(_claim(fits, None, most=1)), None)


def hand_back(lease: Lease) -> bool:
    """Whether the run now keeps the server."""
    if run := _run():
        with suppress(OSError):
            return bool(lease._replace(run=run).saved(int(run.split()[0]), time.time() + IDLE_SECONDS))
    return False


def end(lease: Lease) -> None:
    """Returns once its memory and GPUs are free."""
    with suppress(OSError):
        if lease.status() is None:
            lease.saved(os.getpid(), 0)
    status = lease.wait(4 * supervisor.GRACE)
    if status == -signal.SIGKILL and lease.run == _run() and not supervisor.is_alive(lease.pid):
        with suppress(ProcessLookupError, PermissionError):  # the supervisor itself was killed
            os.killpg(lease.pid, signal.SIGKILL)
    for path in (lease.path, supervisor.status_file(lease.path)):
        with suppress(OSError):
            path.unlink()


def end_idle(*, for_gpus: bool = False, except_key: str = "") -> None:
    """Make room for a model: end this run's idle servers, and for GPUs also those of other runs that have some."""

    def is_in_the_way(lease: Lease) -> bool:
        return lease.key != except_key if lease.run == _run() else for_gpus and lease.has_gpus

    for lease in _claim(is_in_the_way, 0):
        end(lease)


def begin_run() -> None:
    """From now on, the jobs that this process starts leave their servers to it."""
    os.environ[_RUN_VARIABLE] = f"{os.getpid()} {secrets.token_hex(8)}"


def end_run() -> None:
    end_idle()
    os.environ.pop(_RUN_VARIABLE, None)
