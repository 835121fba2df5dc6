"""Digests and probes that are worked out once. Each is a small file, so that jobs on many machines can share them."""

import json
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from avtempo import layout
from avtempo.files import digest, sha256, write_text
from avtempo.media.info import MediaInfo

FACTS = layout.CACHE / "facts"


def portable(path: Path) -> str:
    """Relative if it lies under the results folder, so that the folder can move."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def _entry(*key: Any) -> Path:
    name = digest(key)
    return FACTS / name[:2] / f"{name}.json"


def _recall(entry: Path) -> Any:
    try:
        return json.loads(entry.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None


def _keep(entry: Path, value: Any) -> None:
    try:
        write_text(entry, json.dumps(value))
    except FileNotFoundError:
        return  # the cache was deleted meanwhile, as it may be


def _digest_entry(path: Path) -> Path:
    # A copy can keep the size and the time of the file that it replaces, but not the time of its last change.
    status = path.stat()
    return _entry("sha256", portable(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def cached_sha256(path: Path) -> str:
    entry = _digest_entry(path)
    if isinstance(known := _recall(entry), str):
        return known
    value = sha256(path)
    if _digest_entry(path) == entry:
        _keep(entry, value)
    return value


@cache
def _prober() -> str:
    """Changes with the code that probes."""
    from importlib.metadata import version

    modules = ("container", "images", "index", "info", "payload", "pictures", "probe")
    return digest([version("av"), *(sha256(Path(__file__).parent.with_name(f"{name}.py")) for name in modules)])


def cached_probe(path: Path, name: str) -> MediaInfo:
    """Raises MediaError, which is not kept: it may come of a slow disk."""
    content = cached_sha256(path)
    entry = _entry("probe", content, _prober())
    if isinstance(known := _recall(entry), dict):
        info = replace(MediaInfo(**known), notes=tuple(known["notes"]), captions=())
    else:
        from avtempo.media.probe import probe

        info = probe(path, name, content)
        _keep(entry, asdict(info))
    return replace(info, id=name, path=portable(path))
