"""Which member of an archive is which video."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from avtempo.media.sources.base import plain, spellings, wildcard


class Member(NamedTuple):
    archive: str
    top: str
    """The archive's name, which counts as the first folder."""
    name: str

    @property
    def path(self) -> str:
        return f"{self.top}/{self.name}"


class Search:
    """It is told of the members one by one, as a pass through an archive meets them.

    A name fits a member whose path ends in it. Folders that all names begin with may also stand for the place where
    the archives are meant to be unpacked, as `data/videos/a.mp4` does for the member `a.mp4`.
    """

    def __init__(self, names: Sequence[str], other_names: Callable[[str], list[str]]) -> None:
        self._endings = {
            name: list(dict.fromkeys(path for one in (*other_names(name), name) for path in spellings(one)))
            for name in names
        }
        self._fits: dict[str, list[Member]] = {path: [] for paths in self._endings.values() for path in paths}
        self._by_file_name: dict[str, list[str]] = defaultdict(list)
        for path in self._fits:
            self._by_file_name[posixpath.basename(path)].append(path)
        folders = [posixpath.dirname(plain(name)) for name in names]
        self._shared = [folder for folder in posixpath.commonpath(folders or [""]).split("/") if folder]
        self._below: dict[str, list[Member]] = {path: [] for name in names for path in self._shortened(name)}
        self._folders_met: set[str] = set()

    def _shortened(self, name: str) -> list[str]:
        parts = plain(name).split("/")
        return [path for count in range(len(self._shared)) for path in spellings("/".join(parts[count + 1 :]))]

    def meet(self, member: Member) -> bool:
        """Whether the member may turn out to be one of the videos."""
        folders, file_name = posixpath.split(member.path)
        self._folders_met.update(folder for folder in self._shared if folder in folders)
        if is_candidate := member.name in self._below:
            self._below[member.name].append(member)
        for key in dict.fromkeys([file_name, f"*{posixpath.splitext(file_name)[1]}"]):
            for path in self._by_file_name.get(key, ()):
                ending = "/".join(member.path.split("/")[-1 - path.count("/") :])
                if ending == path or ("*" in path and wildcard(path).fullmatch(ending)):
                    is_candidate |= not self._fits[path] or member.name == path
                    self._fits[path].append(member)
        return is_candidate

    def result(self, name: str) -> list[Member]:
        """One member; or none; or several, if nothing tells them apart."""
        several: list[Member] = []
        for path in self._endings[name]:
            fits = self._fits[path]
            if len({member.archive for member in fits}) == 1:
                fits = [member for member in fits if member.name == path] or fits
            if len(fits) == 1:
                return fits
            several = several or fits
        # Where the archives know of `test`, as test_videos.zip does, `test/a.mp4` is not in train_videos.zip.
        below = (
            [one for one in self._below[path] if all(met in posixpath.dirname(one.path) for met in self._folders_met)]
            for path in self._shortened(name)
        )
        return several or next(filter(None, below), [])
