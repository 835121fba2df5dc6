"""Messages between avtempo and a plug-in's process: a line of JSON, and then the bytes that it announces."""

from __future__ import annotations

import json
import socket
from collections.abc import Sequence
from typing import Any


class Wire:
    """It is a socket of its own, so nothing that the plug-in prints can reach it."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._reader = connection.makefile("rb")

    def send(self, message: dict[str, Any], blobs: Sequence[bytes] = ()) -> None:
        for data in (f"{json.dumps([message, [len(blob) for blob in blobs]])}\n".encode(), *blobs):
            self.connection.sendall(data)

    def receive(self) -> tuple[dict[str, Any], list[bytes]]:
        """EOFError if the other side has gone."""
        line = self._reader.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        message, sizes = json.loads(line)
        blobs = [self._reader.read(size) for size in sizes]
        if [len(blob) for blob in blobs] != sizes:
            raise EOFError
        return message, blobs

    def close(self) -> None:
        self._reader.close()
        self.connection.close()
