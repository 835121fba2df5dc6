"""Giving each process on a machine GPUs of its own."""

import os
import socket
import subprocess
from contextlib import ExitStack

from avtempo.core.files import digest
from avtempo.core.home import user_cache
from avtempo.core.locks import free_lock

_VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible_gpus() -> dict[str, str]:
    """Each GPU's name in CUDA_VISIBLE_DEVICES, and its UUID where known: under SLURM, every job may have a GPU 0."""
    try:
        command = ["nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader"]
        lines = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        lines = []
    uuids = {index: uuid for index, _, uuid in (line.partition(", ") for line in lines)}
    names = os.environ[_VISIBLE].replace(" ", "").split(",") if _VISIBLE in os.environ else uuids
    return {name: uuids.get(name, name) for name in names if name not in ("", "-1")}


def take_gpus(count: int, held: ExitStack, descriptors: list[int] | None = None) -> dict[str, str] | None:
    """The variables that show a process `count` GPUs, which are its own until `held` closes. None if they are taken.

    On a machine that has fewer, there is nothing to share out, and no variable is set. The locks are added to
    `descriptors`: a process that inherits them keeps the GPUs until it ends.
    """
    gpus, taken = visible_gpus() if count else {}, dict[str, int]()
    if not 0 < count <= len(gpus):
        return {}
    with ExitStack() as locks:
        for name, uuid in gpus.items():
            if lock := free_lock(user_cache() / "gpus" / f"{digest([socket.gethostname(), uuid])[:16]}.lock"):
                taken[name] = locks.enter_context(lock).fileno()
            if len(taken) == count:
                held.enter_context(locks.pop_all())
                if descriptors is not None:
                    descriptors += taken.values()
                # nvidia-smi counts by bus, and CUDA by speed unless it is told.
                order = {} if _VISIBLE in os.environ else {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
                return {_VISIBLE: ",".join(taken), **order}
    return None
