"""Every reply, on disk as it arrives.

Each process appends to a file of its own, so nothing is locked and NFS is safe. A line is one JSON object, and
one that was only half written counts as absent.
"""

import json
import os
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

from avtempo.core.errors import Stop

Entry = dict[str, Any]
"""A reply as the journal keeps it. `raw`, `input_tokens`, `output_tokens` and `cost` are read where present."""
Sender = Callable[[dict[str, Any]], Awaitable[Entry]]
"""Makes one attempt, given litellm's connection arguments."""

JOURNAL_VERSION = 1
_OPENING = re.compile(rb'\{"version": (\d+)(?:, "key": "([0-9a-f]{64})")?')
_FILE_BITS = 20


def has_replies(folder: Path) -> bool:
    return any(path.stat().st_size for path in folder.glob("*.jsonl"))


def _job_group(job: object) -> str:
    """A job's label without its shard, which a later run may change."""
    return re.sub(r"/\d+$", "", str(job))


class Journal:
    """The replies of one model. Only their offsets in the files are kept in memory."""

    def __init__(self, folder: Path, *, index: bool = True, job: str = "") -> None:
        self._folder = folder
        self._job = job
        self._files = sorted(folder.glob("*.jsonl"))
        self._places: dict[bytes, int] = {}
        self._repeats: dict[tuple[bytes, str], int] = {}
        self._descriptor: int | None = None
        self.added_cost = 0.0
        for number, path in enumerate(self._files if index else ()):
            self._index(number, path)

    def _index(self, number: int, path: Path) -> None:
        offset = 0
        with path.open("rb") as file:
            for line in file:
                if opening := _OPENING.match(line):
                    if int(opening[1]) > JOURNAL_VERSION:
                        raise Stop(
                            f"{path.resolve()} has journal format version {int(opening[1])}, "
                            f"and this avtempo reads up to {JOURNAL_VERSION}. Upgrade avtempo."
                        )
                    key = bytes.fromhex(opening[2].decode()) if opening[2] else None
                    if key and (parsed := _parsed(line)):
                        self._note(key, parsed.get("job"), offset << _FILE_BITS | number)
                offset += len(line)

    def _note(self, key: bytes, job: object, place: int) -> None:
        """The first reply to a request is used, unless a job got its own, on which its later requests depend."""
        first = self._places.setdefault(key, place)
        if first != place and _job_group(job) != _job_group(self._line_at(first).get("job")):
            self._repeats.setdefault((key, _job_group(job)), place)

    def _line_at(self, place: int) -> dict[str, Any]:
        with self._files[place & (1 << _FILE_BITS) - 1].open("rb") as file:
            file.seek(place >> _FILE_BITS)
            return dict(json.loads(file.readline()))

    def __len__(self) -> int:
        return len(self._places)

    def get(self, key: str, job: str = "") -> dict[str, Any] | None:
        own = self._repeats.get((bytes.fromhex(key), _job_group(job or self._job))) if self._repeats else None
        place = self._places.get(bytes.fromhex(key)) if own is None else own
        return None if place is None else dict(self._line_at(place)["reply"])

    def lines(self) -> Iterator[dict[str, Any]]:
        for path in list(self._files):
            with path.open("rb") as file:
                yield from filter(None, map(_parsed, file))

    def add(self, key: str | None, reply: dict[str, Any], job: str) -> None:
        """With no key, the line only records what a reply that was not kept has cost."""
        if self._descriptor is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            path = self._folder / f"{time.time_ns()}-{secrets.token_hex(4)}.jsonl"
            self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            self._files.append(path)
        line = memoryview(
            f"{json.dumps({'version': JOURNAL_VERSION, 'key': key, 'job': job, 'reply': reply})}\n".encode()
        )
        offset = os.lseek(self._descriptor, 0, os.SEEK_CUR)
        try:
            while line:
                line = line[os.write(self._descriptor, line) :]
        except OSError:
            os.lseek(self._descriptor, offset, os.SEEK_SET)  # the next line must not be joined to half of this one
            raise
        self.added_cost += reply.get("cost") or 0.0
        if key:
            self._repeats.pop((bytes.fromhex(key), _job_group(job)), None)
            self._places[bytes.fromhex(key)] = offset << _FILE_BITS | len(self._files) - 1

    def sync(self) -> None:
        if self._descriptor is not None:
            os.fsync(self._descriptor)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(line)
    except ValueError:
        return None
    return value if isinstance(value, dict) and isinstance(value.get("reply"), dict) else None
