"""Media in a folder, with caption files beside it."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from avtempo.media.sources.base import CAPTION_SUFFIXES, Found, Outcome, Unavailable, spellings, wildcard


class _Listing:
    """One folder's entries by their normal form, read once: a network file system is slow to ask."""

    def __init__(self, folder: Path) -> None:
        try:
            entries = sorted(folder.iterdir())
        except (FileNotFoundError, NotADirectoryError):
            entries = []
        self.paths = {unicodedata.normalize("NFC", path.name): path for path in entries}
        self.captions: dict[str, list[Path]] = defaultdict(list)
        for name, path in self.paths.items():
            if path.suffix.lower() in CAPTION_SUFFIXES:
                stem = name.removesuffix(path.suffix)
                for video in {stem, stem.rpartition(".")[0]}:  # NAME.vtt and NAME.LANGUAGE.vtt
                    self.captions[video].append(path)


class FolderIndex:
    """Finds files under one folder. Only what the folder lists is found, so no name can lead out of it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[Path, _Listing] = {}

    def find(self, name: str, other_names: Sequence[str] = ()) -> Outcome:
        try:
            for spelling in (spelling for one in (*other_names, name) for spelling in spellings(one)):
                if len(paths := self._locate(spelling)) == 1 and (path := paths[0]).is_file():
                    return Found(path, path.relative_to(self._root).as_posix(), str(self._root), self._captions(path))
        except OSError as error:
            return Unavailable("blocked", f"{error.filename} cannot be read: {error.strerror}")
        absent = "" if self._root.is_dir() else ", which is no folder"
        return Unavailable("missing", f"not in {self._root}{absent}")

    def _listing(self, folder: Path) -> _Listing:
        if folder not in self._listings:
            self._listings[folder] = _Listing(folder)
        return self._listings[folder]

    def _locate(self, spelling: str) -> list[Path]:
        *folders, file_name = spelling.split("/")
        paths = [self._root]
        for part in folders:
            listings = [self._listing(path).paths for path in paths]
            paths = [listing[part] for listing in listings if part in listing]
            if "*" in part and not paths:
                paths = [path for listing in listings for one, path in listing.items() if wildcard(part).fullmatch(one)]
        listings = [self._listing(path).paths for path in paths]
        if file_name.startswith("*."):
            return [path for listing in listings for one, path in listing.items() if wildcard(file_name).fullmatch(one)]
        return [listing[file_name] for listing in listings if file_name in listing]

    def _captions(self, video: Path) -> tuple[Path, ...]:
        listing = self._listing(video.parent)
        stem = unicodedata.normalize("NFC", video.stem)
        # talk.2.vtt belongs to talk.2.mp4, if there is one, and not to talk.mp4.
        return tuple(
            path
            for path in listing.captions.get(stem, ())
            if path.stem == video.stem or not os.path.lexists(path.with_suffix(video.suffix))
        )
