"""What a results folder remembers of its models' weights, for when they are deleted or their server is down."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from avtempo.core import layout
from avtempo.core.errors import Stop
from avtempo.core.files import digest, write_text
from avtempo.core.settings import Settings
from avtempo.models.weights import content_digest, weight_files

FOLDER = layout.STATE / "weights"


@dataclass(frozen=True)
class Memory:
    """A file for each fact, so that jobs need no lock. With no folder, it remembers nothing."""

    results: Path | None = field(default=None, compare=False)
    learns: bool = field(default=False, compare=False)
    """Whether it notes what it sees. Only the planning of a run does, so that its jobs agree."""
    _digests: dict[Path, str] = field(default_factory=dict, compare=False)

    def get(self, subject: object) -> Any:
        with suppress(OSError):
            return self.results and json.loads((self.results / FOLDER / digest(subject)[:32]).read_bytes())
        return None

    def set(self, subject: object, fact: object) -> None:
        if self.results and self.get(subject) != fact:
            write_text(self.results / FOLDER / digest(subject)[:32], json.dumps(fact))

    def first(self, subject: object, seen: str) -> str:
        """What was seen first, which is `seen` if nothing was before."""
        first = str(self.get(["first", subject]) or seen)
        if self.learns:
            self.set(["first", subject], first)
        return first

    def _places(self, path: Path) -> list[str]:
        """A path may or may not move along with the results folder."""
        return [os.path.normpath(path), os.path.relpath(path, self.results)]

    def recall(self, path: Path) -> dict[str, Any]:
        return next(filter(None, map(self.get, self._places(path))), {})

    def note(self, path: Path, **facts: object) -> None:
        for place in self._places(path):
            self.set(place, self.recall(path) | facts)

    def was_deleted(self, path: Path) -> bool:
        """Also if only the weights in a folder are gone, and its small files are left."""
        known = self.recall(path)
        return "digest" in known and not (weight_files(path) if known["has_weights"] else path.exists())

    def digest_of(self, path: Path) -> str:
        """Of its content, or of what it held before it was deleted."""
        if self.was_deleted(path):
            return str(self.recall(path)["digest"])
        if path not in self._digests or not self.results:
            self._digests[path] = content_digest(path)
            if self.learns and path.exists():
                self.note(path, digest=self._digests[path], has_weights=bool(weight_files(path)))
        return self._digests[path]

    def require(self, name: str, paths: Iterable[Path]) -> None:
        """Before a model is loaded."""
        for path in paths:
            if self.was_deleted(path):
                raise Stop(
                    f"{name!r} has replies still to give, but what it needs in {path} has been deleted. Put that back, "
                    "or undo the change to the config that asks for them. The replies so far are kept."
                )
            if not path.exists():
                raise Stop(f"The weights of {name!r} are not in {path}. Check `weights:` in the config.")


class Remembering(Settings):
    """An entry of a config that has weights."""

    _memory: Memory = PrivateAttr(default_factory=Memory)

    @property
    def memory(self) -> Memory:
        return self._memory


def remember_in(memory: Memory, entries: Iterable[Settings]) -> None:
    for entry in entries:
        if isinstance(entry, Remembering):
            entry._memory = memory
