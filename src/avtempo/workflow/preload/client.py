"""Stands for a job in Snakemake's eyes, while a fork server runs it: `client.py ADDRESS SCRIPT [ARGUMENT...]`.

It imports only the standard library, and ends as the job ends. Terminating or killing it does the same to the job.
"""

import json
import os
import signal
import socket
import struct
import sys

STARTED = b"\n"


def is_same_user(connection: socket.socket) -> bool:
    """An abstract socket has no permissions, and a request holds API keys and names code to run."""
    credentials = struct.Struct("iII")
    _, user, _ = credentials.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size))
    return bool(user == os.geteuid())


def _is_taken(connection: socket.socket, address: str, command: list[str]) -> bool:
    request = {"command": command, "folder": os.getcwd(), "environment": dict(os.environ)}  # noqa: PTH109
    try:
        connection.connect(f"\0{address}")
        if not is_same_user(connection):
            return False
        connection.sendall(f"{json.dumps(request)}\n".encode())
        return connection.recv(1) == STARTED
    except OSError:
        return False


def main(address: str, *command: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with socket.socket(socket.AF_UNIX) as connection:
        if not _is_taken(connection, address, list(command)):
            os.execv(sys.executable, [sys.executable, *command])
        # Ctrl-C reaches the job directly, as it is in our process group. A second would give up its calls in flight.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda number, _: connection.send(bytes([number])))
        try:
            status = int(connection.makefile("rb").read() or 1)
        except OSError:
            return 1
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
