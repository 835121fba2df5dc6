"""The `media:` and `transcripts:` keys of a benchmark."""

from typing import Annotated, Any

from pydantic import BeforeValidator, PositiveFloat

from avtempo.settings import LocalPath, Name, Settings


class Folder(Settings):
    folder: LocalPath


def _listed(value: Any) -> Any:
    entries = value if isinstance(value, list | tuple) else [value]
    return [{"folder": entry} if isinstance(entry, str) else entry for entry in entries]


Sources = Annotated[tuple[Folder, ...], BeforeValidator(_listed)]


def local_paths(sources: Sources) -> list[LocalPath]:
    """The files and folders whose changes call for acquiring again."""
    return [source.folder for source in sources]


class Transcripts(Settings):
    languages: tuple[str, ...] = ("zh-CN", "zh-Hans", "en", "zh-Hant")
    asr: Name | None = None
    chunk_seconds: PositiveFloat = 10
