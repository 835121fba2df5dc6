"""Videos and their captions from a web site, through yt-dlp."""

import errno
import logging
import os
import re
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, urlsplit

from yt_dlp import YoutubeDL
from yt_dlp.cookies import CookieLoadError
from yt_dlp.networking.exceptions import HTTPError
from yt_dlp.utils import YoutubeDLError

from avtempo.core import layout
from avtempo.core.errors import Stop, TransientError
from avtempo.core.files import digest
from avtempo.core.layout import ResultsFolder
from avtempo.core.records import read_text
from avtempo.core.retries import PASSING_STATUSES, Passing, Result, retried, retry_after
from avtempo.media import ffmpeg
from avtempo.media.info import MediaError
from avtempo.media.sources import offers
from avtempo.media.sources.base import VIDEO_SUFFIXES, Found, Outcome, Unavailable, for_each, locked_work_dir, plain
from avtempo.media.sources.hashes import cached_probe
from avtempo.media.sources.settings import Downloads
from avtempo.media.sources.versions import UsedVersions, VideoCopy

logger = logging.getLogger("avtempo.yt_dlp")

REFUSALS_BEFORE_GIVING_UP = 3
LONGEST_BACKOFF = 30
TRANSLATED = "translated"
"""The file that marks captions as a machine translation."""
_MEDIA_FILE = re.compile(r"\.(mp4|m4[av]|mov|mkv|webm|avi|flv|ts|og[gv]|wav|mp3|flac|aac)$", re.IGNORECASE)


class _Unobtainable(Exception):
    def __init__(self, lack: Unavailable) -> None:
        self.lack = lack


class Downloader:
    """One video at a time: sites block those who ask for many."""

    def __init__(self, settings: Downloads, languages: Sequence[str], results: ResultsFolder) -> None:
        self._settings, self._results = settings, results
        self._languages = languages
        self._cookies: Path | None = None
        self._refusals: Counter[str] = Counter()
        self._has_asked = False

    def fetch(self, names: list[str]) -> dict[str, Outcome]:
        with tempfile.TemporaryDirectory() as private:
            if self._settings.cookies:
                # yt-dlp writes to its cookie file, so it gets a copy.
                self._cookies = Path(private, "cookies.txt")
                self._cookies.write_text(read_text(self._settings.cookies), encoding="utf-8")
            return for_each(names, self._fetch, "downloading", 1)

    def _fetch(self, name: str) -> Outcome:
        settings = self._settings
        substitute = settings.substitutes.get(name)
        url = substitute or settings.url.replace("{id}", quote(plain(name)))
        root = (
            self._results
            / layout.DOWNLOADS
            / "yt-dlp"
            / digest([substitute or settings.url, settings.max_short_side])[:12]
        )
        video = root / _plain_path(name)
        # Kept apart from the video, so that other languages cost no second download of it.
        captions = root / ".captions" / digest([name, list(self._languages)])[:16]
        used = UsedVersions(self._results, substitute or settings.url)
        is_watched = _MEDIA_FILE.search(urlsplit(url).path) and not settings.cookies
        notes = []
        with locked_work_dir(root, name) as place:
            copy = VideoCopy(used, plain(name), video, place) if is_watched else None
            if copy:
                copy.drop_if_known_to_be_outdated()
            try:
                if not video.is_file() or (self._languages and not captions.is_dir()):
                    self._download_one_version(url, place, video, captions, copy)
            except _Unobtainable as error:
                if not (video.is_file() and error.lack.status == "gone"):
                    return error.lack._replace(reason=f"{url}: {error.lack.reason}")
                notes.append("it has gone since it was downloaded, so its captions could not be fetched")
        files = sorted(captions.glob("*"))
        if captions / TRANSLATED in files:
            files.remove(captions / TRANSLATED)
            notes.append("its captions are a machine translation")
        return Found(video, _plain_path(name), url, tuple(files), substitute is not None, tuple(notes))

    def _download_one_version(self, url: str, place: Path, video: Path, captions: Path, copy: VideoCopy | None) -> None:
        host = urlsplit(url).netloc
        if self._refusals[host] >= REFUSALS_BEFORE_GIVING_UP:
            raise _Unobtainable(Unavailable("blocked", f"not asked for, since {host} keeps refusing"))
        time.sleep(self._settings.pause_seconds if self._has_asked else 0)
        self._has_asked = True
        if not copy or video.is_file():
            return self._download(url, place, video, captions)
        copy.drop_if_outdated()
        for _ in range(2):
            self._download(url, place, video, captions)
            if not copy.drop_if_outdated():
                return None
        raise _Unobtainable(Unavailable("blocked", "it kept changing while it was downloaded"))

    def _download(self, url: str, place: Path, video: Path, captions: Path) -> None:
        host, info = urlsplit(url).netloc, None
        try:
            with YoutubeDL(self._options(place)) as client:
                info = listed = self._patiently(lambda: _look_up(client, url))
                if not video.is_file():
                    self._patiently(lambda: _download_video(client, listed, place, video, self._results / layout.CACHE))
                if not captions.is_dir():
                    self._patiently(lambda: self._download_captions(client, listed, place / "captions", video.stem))
                    captions.parent.mkdir(exist_ok=True)
                    (place / "captions").rename(captions)
        except YoutubeDLError as error:
            said = self._explain(error)
            self._refusals[host] = self._refusals[host] + 1 if offers.is_throttled(said) else 0
            if info and video.is_file():
                said += " (Only its captions are lacking. To do without any, set `transcripts: {languages: []}`.)"
            # Once the site has listed the video, a 404 is a link that expired or a piece that is late.
            raise _Unobtainable(
                Unavailable("gone" if not info and offers.is_gone(said) else "blocked", said)
            ) from error
        self._refusals[host] = 0
        shutil.rmtree(place, ignore_errors=True)

    def _patiently(self, work: Callable[[], Result]) -> Result:
        """yt-dlp heeds no Retry-After, and asks for a page only once. A bare 429 is a ban that asking prolongs."""

        def attempt() -> Result:
            try:
                return work()
            except YoutubeDLError as error:
                if (reply := _refused_with(error)) and self._settings.retries and reply.status in PASSING_STATUSES:
                    pause = retry_after(reply.headers)
                    if pause is not None or (reply.status != 429 and "Giving up after" not in str(error)):
                        raise Passing(str(error), pause) from error
                raise

        try:
            return retried(attempt)
        except Passing as error:
            raise YoutubeDLError(str(error)) from error

    def _download_captions(self, client: Any, info: dict[str, Any], folder: Path, stem: str) -> None:
        """The best captions on offer, if any. A transient error is raised, so that worse ones are not cached."""
        for language, track in offers.caption_offers(info, self._languages):
            _empty(folder)
            path = folder / f"{stem}.{language}.{track['ext']}"
            try:
                if track.get("data") is not None:
                    path.write_text(track["data"], encoding="utf-8")
                else:
                    client.dl(str(path), {"http_headers": info.get("http_headers"), **track}, subtitle=True)
            except YoutubeDLError as error:
                if offers.is_gone(str(error)):
                    continue
                raise
            if offers.is_translation(track):
                (folder / TRANSLATED).touch()
            return
        _empty(folder)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, CookieLoadError) or isinstance(error.__context__, CookieLoadError):
            raise Stop(f"{self._settings.cookies} is not a cookie file in Netscape format.") from None
        for number in (errno.ENOSPC, errno.EDQUOT):
            if os.strerror(number) in str(error):
                raise OSError(number, os.strerror(number)) from error
        said = re.sub(
            r"^ERROR: +(\[\w+\] )?| \(caused by .*|; please report this issue.*", "", " ".join(str(error).split())
        )
        return said[:300]

    def _options(self, place: Path) -> dict[str, Any]:
        settings = self._settings
        return {
            "paths": {"home": str(place)},
            # A partial file is resumed only by a download of the same format.
            "outtmpl": "video.%(format_id)s.%(ext)s",
            "format": "bv*+ba/b/bv",
            # yt-dlp's `res` is the short side. H.264 is the quickest to decode.
            "format_sort": [f"res:{settings.max_short_side}", "vcodec:h264", "acodec:aac"],
            "merge_output_format": "mp4",
            "ffmpeg_location": ffmpeg.executable(),
            "cachedir": str(self._results / layout.CACHE / "yt-dlp"),
            "cookiefile": self._cookies and str(self._cookies),
            "ratelimit": settings.max_mb_per_second and settings.max_mb_per_second * 1e6,
            "retries": settings.retries,
            "fragment_retries": settings.retries,
            "retry_sleep_functions": dict.fromkeys(("http", "fragment"), lambda n: min(2**n, LONGEST_BACKOFF)),
            # By default a piece that fails is left out, and every later time would be wrong.
            "skip_unavailable_fragments": False,
            # Captions are listed only when these are set. `_download_captions` fetches them.
            "writesubtitles": True,
            "writeautomaticsub": True,
            "noplaylist": True,
            "extract_flat": "in_playlist",
            "socket_timeout": 60,
            "logger": logger,
            "noprogress": True,
            "color": "no_color",
        }


def _refused_with(error: BaseException | None) -> Any:
    while error and not isinstance(error, HTTPError):
        error = error.__cause__ or error.__context__
    return error.response if isinstance(error, HTTPError) else None


def _plain_path(name: str) -> str:
    path = PurePosixPath(plain(name))
    return str(path if path.suffix in VIDEO_SUFFIXES else path / f"{path.name}.mp4")


def _empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


def _look_up(client: Any, url: str) -> dict[str, Any]:
    info = client.extract_info(url, download=False)
    if info.get("_type", "video") != "video":
        raise _Unobtainable(Unavailable("missing", "this is a list of videos, not one video"))
    if info.get("is_live"):
        raise _Unobtainable(Unavailable("blocked", "this is a live stream that has not ended"))
    return dict(client.sanitize_info(info, remove_private_keys=True))


def _download_video(client: Any, info: dict[str, Any], place: Path, video: Path, cache: Path) -> None:
    chosen: dict[str, Any] = info | {"subtitles": {}, "automatic_captions": {}}
    if info.get("formats"):
        chosen["formats"] = offers.with_original_sound(info["formats"])
        sounds = [track for track in chosen["formats"] if track.get("acodec") != "none"]
        if sounds and all(map(offers.is_dub, sounds)):
            raise _Unobtainable(Unavailable("blocked", "only dubbed sound is on offer"))
        if len(spoken := sorted({track["language"] for track in sounds if track.get("language")})) > 1:
            reason = f"its sound comes in {', '.join(spoken)}, and none is marked as the original: fetch it yourself"
            raise _Unobtainable(Unavailable("missing", reason))
    (download,) = client.process_ie_result(chosen, download=True)["requested_downloads"]
    video.parent.mkdir(parents=True, exist_ok=True)
    Path(download["filepath"]).replace(video)
    try:
        cached_probe(video, "what it sent", cache)
    except TransientError:
        return  # the download is kept, and `acquire` probes it again
    except MediaError as error:
        video.unlink()  # or no later run would ask again
        shutil.rmtree(place)
        raise _Unobtainable(Unavailable("undecodable", str(error))) from error
