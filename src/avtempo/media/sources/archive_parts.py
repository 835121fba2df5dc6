"""The files of an archive, on disk, on a web server or on Hugging Face, and where their downloads lie."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from avtempo.core import hub, layout, web
from avtempo.core.errors import Stop
from avtempo.core.files import digest, stamp
from avtempo.core.layout import ResultsFolder
from avtempo.core.settings import HUB_PREFIX, is_url
from avtempo.media.sources.base import wildcard
from avtempo.media.sources.settings import ARCHIVE_ENDING, hub_pattern, matching_files
from avtempo.media.sources.versions import UsedVersions

LISTING = "members.json"


class Superseded(Exception):
    """The download is another version than was asked for. It is kept, and `parts_at` gives it from here on."""


class Part(NamedTuple):
    location: str
    name: str
    address: str
    obtain: Callable[[], Path]
    download: Path | None = None
    """Where avtempo's own download goes, in a folder for this content alone. No other file is ever deleted."""
    unchanged_since: float = 0
    """What was taken from `address` after this time is of the same content."""

    @property
    def content(self) -> str:
        return self.download.parent.name if self.download else self.address


def own_folder(results: ResultsFolder, addresses: Sequence[str]) -> Path:
    return results / layout.DOWNLOADS / "archives" / "extracted" / digest(addresses)[:12]


def parts_at(location: str, results: ResultsFolder) -> list[Part]:
    if is_url(location):
        return [_from_web(location, results)]
    if location.startswith(HUB_PREFIX):
        return _from_hub(location, results)
    return [_from_disk(path) for path in matching_files(location) if path.is_file()]


def _from_disk(path: Path) -> Part:
    return Part(str(path), path.name, stamp(path) + path.name, lambda: path)


def _from_web(url: str, results: ResultsFolder) -> Part:
    folder, name, used = web.cache_folder(url), web.url_path(url).name, UsedVersions(results, url)
    arrival, latest, listing = folder / name, folder / "latest.json", own_folder(results, [url]) / LISTING
    held = web.Version.read(latest) or web.Version.of_copy(arrival)
    version = used.current("", held or web.Version(copied=listing.stat().st_mtime if listing.exists() else None))

    def place(of: web.Version) -> Path:
        return folder / digest([url, of.key])[:12] / name

    def obtain() -> Path:
        if not place(version).exists():
            got = web.Version.of_copy(arrival)
            if not (got and got.key == version.key) and not (got := web.download(url, arrival)):
                raise web.not_found(url, "archives")
            got = version.updated(got)
            place(got).parent.mkdir(exist_ok=True)
            got.write(latest)
            arrival.replace(place(got))
            used.note("", got)
            if got.key != version.key:
                raise Superseded
        return place(version)

    return Part(web.shown(url), name, url, obtain, place(version), version.copied or math.inf)


def _from_hub(location: str, results: ResultsFolder) -> list[Part]:
    from huggingface_hub import cached_assets_path, constants, try_to_load_from_cache

    repository, revision, pattern = hub_pattern(location)
    commit = hub.commit_of(f"{HUB_PREFIX}datasets/{repository}@{revision}", results)
    if not (chosen := sorted(filter(wildcard(pattern).fullmatch, commit.files))):
        there = ", ".join(sorted(filter(ARCHIVE_ENDING.search, commit.files))[:30]) or "none"
        raise Stop(f"{location} matches no file. Check `archives:` in the config. The data set's archives: {there}.")
    pinned = f"{HUB_PREFIX}datasets/{repository}@{commit.sha}"
    blobs = Path(constants.HF_HUB_CACHE, f"datasets--{repository.replace('/', '--')}", "blobs")

    def part(name: str) -> Part:
        origin, content = f"{pinned}/{name}", commit.files[name]
        # By its content, so that a commit which leaves the file as it was costs no download.
        folder = cached_assets_path("avtempo", repository) / digest(content or origin)[:12]
        download = folder / PurePosixPath(name).name

        def obtain() -> Path:
            if isinstance(
                cached := try_to_load_from_cache(repository, name, revision=commit.sha, repo_type="dataset"), str
            ):
                return Path(cached)
            if content and (blobs / content).is_file():
                return blobs / content
            if not download.exists():
                if not (path := hub.release_file(pinned, name, into=folder / "arriving")):
                    raise web.not_found(origin, "archives")
                path.replace(download)
            return download

        return Part(origin, download.name, origin, obtain, download)

    with web.saving(location, Path(constants.HF_ASSETS_CACHE)):
        return list(map(part, chosen))
