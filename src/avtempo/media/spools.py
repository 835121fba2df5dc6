"""What was decoded from a source, kept while the video is open and the budget has room."""

import tempfile
from collections import deque
from collections.abc import Hashable

from avtempo.media.quota import CacheFull, Quota

IN_MEMORY = 8 * 2**20
SPOOL_BYTES = 256 * 2**20


class Spool:
    """Bytes that are appended and read back: in memory while few, then in a temporary file with no name."""

    def __init__(self, quota: Quota | None = None) -> None:
        self._quota = quota or Quota()
        folder = str(self._quota.folder) if self._quota.folder else None
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY, dir=folder)  # noqa: SIM115
        self._taken = self.size = 0

    def append(self, data: bytes) -> None:
        """CacheFull if it would need disk that the budget does not have."""
        if (size := self.size + len(data)) > IN_MEMORY:
            self._quota.take(size - self._taken)
            if not self._taken and self._quota.folder:
                self._quota.folder.mkdir(parents=True, exist_ok=True)
            self._taken = size
        self._file.seek(self.size)
        self._file.write(data)
        self.size = size

    def read(self, offset: int, length: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(length)

    @property
    def closed(self) -> bool:
        return self._file.closed

    def close(self) -> None:
        self._file.close()
        taken, self._taken = self._taken, 0
        self._quota.give_back(taken)

    def __del__(self) -> None:
        self.close()


class Recent:
    """Bytes by key, of which the oldest are dropped when the budget is used up. Not thread-safe."""

    def __init__(self, quota: Quota | None = None) -> None:
        self._quota = quota or Quota()
        self._spools = deque([Spool(self._quota)])
        self._places: dict[Hashable, tuple[Spool, int, int]] = {}

    def __bool__(self) -> bool:
        return bool(self._places)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._places and not self._places[key][0].closed

    def has_had(self, key: Hashable) -> bool:
        """Whether it is there, or was."""
        return key in self._places

    def get(self, key: Hashable) -> bytes | None:
        if key not in self:
            return None
        spool, offset, length = self._places[key]
        return spool.read(offset, length)

    def put(self, key: Hashable, data: bytes) -> None:
        if self._spools[-1].size > SPOOL_BYTES:
            self._begin_spool(drop=self._quota.folder is None)
        if not self._append(key, data):
            self._begin_spool(drop=True)
            self._append(key, data)

    def _append(self, key: Hashable, data: bytes) -> bool:
        spool, offset = self._spools[-1], self._spools[-1].size
        try:
            spool.append(data)
        except CacheFull:
            return False
        self._places[key] = (spool, offset, len(data))
        return True

    def _begin_spool(self, *, drop: bool) -> None:
        if drop and len(self._spools) > 1:
            self._spools.popleft().close()
        self._spools.append(Spool(self._quota))
