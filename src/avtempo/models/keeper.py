"""A process that runs a command, and ends it with all that it started once its own standard input closes.

That input is a pipe from the job, which the kernel closes however the job ends, SIGKILL included.
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

GRACE = 10.0
"""Seconds between SIGTERM and SIGKILL."""
_PR_SET_CHILD_SUBREAPER = 36


def _living() -> list[psutil.Process]:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return psutil.Process().children(recursive=True)


def _end_all() -> None:
    started, asked = time.monotonic(), set()
    while (living := _living()) and (waited := time.monotonic() - started) < 3 * GRACE:
        for process in living:
            with suppress(psutil.Error):
                if waited > GRACE:
                    process.kill()
                elif process not in asked:
                    asked.add(process)
                    process.terminate()
        time.sleep(0.05)


def main(command: list[str]) -> int:
    """Exits as the command did, in a shell's terms, or with 0 when told to stop."""
    if sys.platform == "linux":
        # A worker whose parent has died becomes our child, and so is still found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, frame: signals.append(received))
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    while not signals and server.poll() is None and not select.select([sys.stdin], [], [], 0.05)[0]:
        pass
    status = -signals[0] if signals else server.poll() or 0
    _end_all()
    return 128 - status if status < 0 else status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
