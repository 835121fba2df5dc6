"""Archives that hold many videos and have no manifest, as most benchmarks publish them.

Only the videos that are asked for are extracted, until they make up most of a download. Then the rest is too, and the
download is deleted. Each archive's list of files is kept, so that a later run opens, or downloads, only an archive that
holds a video which it lacks.
"""

import json
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tqdm import tqdm

from avtempo.core import web
from avtempo.core.errors import Stop
from avtempo.core.files import atomic, digest, write_text
from avtempo.core.layout import ResultsFolder
from avtempo.core.locks import locked
from avtempo.core.records import read_json
from avtempo.core.retries import Unreachable
from avtempo.media.sources.archive_files import DAMAGE, members
from avtempo.media.sources.archive_parts import LISTING, Part, Superseded, own_folder, parts_at
from avtempo.media.sources.base import Found, Outcome, Unavailable, plain
from avtempo.media.sources.member_search import Member, Search
from avtempo.media.sources.settings import ARCHIVE_ENDING


class _Archive(NamedTuple):
    location: str
    parts: tuple[Part, ...]
    folder: Path
    """Where it is extracted: in the results folder if it is the user's own, or else beside the download."""
    earlier: Path | None
    """A folder in the results that holds videos of the same download."""

    def _located(self, name: str) -> Path:
        return self.earlier / name if self.earlier and (self.earlier / name).exists() else self.folder / name

    @property
    def listing(self) -> Path:
        return self._located(LISTING)

    def member(self, name: str) -> Member:
        return Member(self.location, ARCHIVE_ENDING.sub("", self.parts[0].name), name)

    def target(self, member: str) -> Path:
        """No path in the archive decides where anything is written."""
        suffix = PurePosixPath(member).suffix
        return self._located(digest(member)[:24] + (suffix if re.fullmatch(r"\.\w{1,8}", suffix) else ""))

    def beside(self, video: str, captions: str) -> Path:
        """Extracted captions under the video's name, from which their language is read."""
        path = self.target(video).with_suffix(captions.removeprefix(video.removesuffix(PurePosixPath(video).suffix)))
        if not path.exists():
            with atomic(path) as temporary:
                shutil.copyfile(self.target(captions), temporary)
        return path


def _check_parts(location: str, parts: Sequence[Part]) -> None:
    for number, part in enumerate(parts):
        letters = part.name.lower().rpartition(".part")[2]
        if sum((ord(letter) - ord("a")) * 26**place for place, letter in enumerate(letters[::-1])) != number:
            raise Stop(f"{location} lacks the part before {part.name}. Name them all, as in {location}.part*")


class Extractor:
    def __init__(
        self, locations: Sequence[str], other_names: Callable[[str], list[str]], results: ResultsFolder
    ) -> None:
        self._locations, self._other_names, self._results = locations, other_names, results
        self._shown = ", ".join(map(web.shown, locations))

    def fetch(self, names: list[str]) -> dict[str, Outcome]:
        try:
            while True:
                with suppress(Superseded):
                    return self._fetch(names)
        except Unreachable as error:
            return dict.fromkeys(names, Unavailable("blocked", str(error)))

    def _archives(self, parts: Iterable[Part]) -> dict[str, _Archive]:
        grouped: dict[str, list[Part]] = defaultdict(list)
        for _, part in sorted({part.location: part for part in parts}.items()):
            if ending := ARCHIVE_ENDING.search(part.name):
                grouped[re.sub(r"\.part[a-z]+$", "", part.location) if ending["part"] else part.location].append(part)
        for location, own in grouped.items():
            if own[0].location != location:
                _check_parts(location, own)
        return {location: self._archive(location, own) for location, own in grouped.items()}

    def _archive(self, location: str, parts: Sequence[Part]) -> _Archive:
        in_results = own_folder(self._results, [part.address for part in parts])
        if parts[0].download is None:
            return _Archive(location, tuple(parts), in_results, None)
        folder = parts[0].download.parent / digest([part.content for part in parts])[:12]
        listing = in_results / LISTING
        is_current = listing.exists() and all(listing.stat().st_mtime >= part.unchanged_since for part in parts)
        return _Archive(location, tuple(parts), folder, in_results if is_current else None)

    def _fetch(self, names: list[str]) -> dict[str, Outcome]:
        parts = [parts_at(location, self._results) for location in self._locations]
        # With an archive absent, a name that fits several videos could seem to fit just one.
        if not all(parts) or not (archives := self._archives(part for own in parts for part in own)):
            absent = next((one for one, own in zip(self._locations, parts, strict=True) if not own), self._shown)
            return dict.fromkeys(names, Unavailable("missing", f"there is no archive {absent}"))
        search = Search(names, self._other_names)
        for archive in archives.values():
            _list(archive, search)
        results = {name: search.result(name) for name in names}
        chosen = [fits[0] for fits in results.values() if len(fits) == 1]
        for location, archive in archives.items():
            videos = [member for member in chosen if member.archive == location]
            _extract(archive, [one.name for video in videos for one in (video, *search.captions(video))])
        return {name: self._outcome(name, fits, archives, search) for name, fits in results.items()}

    def _outcome(self, name: str, fits: Sequence[Member], archives: dict[str, _Archive], search: Search) -> Outcome:
        if not fits:
            return Unavailable("missing", f"not in {self._shown}")
        if len(fits) > 1:
            some = " and ".join(member.path for member in fits[:2])
            return Unavailable("missing", f"{len(fits)} files in {self._shown} fit this name, such as {some}")
        location, _, member = fits[0]
        suffix = PurePosixPath(member).suffix
        listed_as = plain(name).removesuffix(suffix) + suffix
        archive = archives[location]
        captions = tuple(archive.beside(member, one.name) for one in search.captions(fits[0]))
        return Found(archive.target(member), listed_as, f"{location}/{member}", captions)


def _read(archive: _Archive, takes: Callable[[str], bool]) -> Iterator[str]:
    """Each member's name, once it has been extracted if `takes` asks for it."""
    parts, scratch = [part.obtain() for part in archive.parts], archive.folder / "partial"
    found = members(parts, is_zip=".zip" in PurePosixPath(archive.parts[0].name.lower()).suffixes[-2:])
    archive.folder.mkdir(parents=True, exist_ok=True)
    try:
        for written, opened in tqdm(found, f"reading {archive.parts[0].name}", leave=False, unit="file", disable=None):
            name = plain(written).lstrip("/")
            if takes(name) and not archive.target(name).exists() and (content := opened()):
                with content, scratch.open("wb") as file:
                    shutil.copyfileobj(content, file, 1 << 20)
                scratch.replace(archive.target(name))
            yield name
    except DAMAGE as error:
        cause = str(error).splitlines()[0].rstrip(":.")
        advice = f"If it comes in parts, check that none is lacking. Otherwise delete {parts[0]} and get it again."
        raise Stop(f"{archive.location} cannot be unpacked: {cause}. {advice}") from error
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _unpacking(archive: _Archive) -> Iterator[None]:
    """By one job at a time. It ends with deleting the download, if that frees more room than it takes."""
    downloads = [part.download for part in archive.parts if part.download]
    with (
        web.saving(archive.location, archive.folder) if downloads else nullcontext(),
        locked(archive.folder.with_suffix(".lock")),
    ):
        yield
        if archive.earlier or not downloads or not all(path.exists() for path in downloads):
            return
        if 2 * _bytes_in(archive.folder.iterdir()) > _bytes_in(downloads):
            with suppress(Stop):  # damage in a file that nobody has asked for
                list(_read(archive, lambda name: True))
                for path in downloads:
                    path.unlink()


def _bytes_in(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths)


def _list(archive: _Archive, search: Search) -> None:
    """Whether a name is unique shows only at the end, so the first pass extracts what may be needed."""
    if not archive.listing.exists():
        with _unpacking(archive):
            if not archive.listing.exists():
                names = list(_read(archive, lambda name: search.meet(archive.member(name))))
                write_text(archive.listing, json.dumps(names))
                return
    for name in read_json(archive.listing):
        search.meet(archive.member(name))


def _extract(archive: _Archive, names: Sequence[str]) -> None:
    with _unpacking(archive):
        if not (lacking := {name for name in names if not archive.target(name).exists()}):
            return
        for name in _read(archive, lacking.__contains__):
            lacking.discard(name)
            if not lacking:
                return
        archive.listing.unlink()
        raise Stop(f"{archive.location} has changed since it was first read. Run the same command again.")
