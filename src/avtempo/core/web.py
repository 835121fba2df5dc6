"""Files from a web server, kept in the user's cache."""

import errno
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

from filelock import FileLock

from avtempo.core.errors import Stop
from avtempo.core.files import digest, sha256, write_text
from avtempo.core.home import user_cache
from avtempo.core.retries import PASSING_STATUSES, Passing, Unreachable, http_date, retried, retry_after

if TYPE_CHECKING:
    import ssl

    import httpx

TIMEOUT_SECONDS = 60
ASKING_SECONDS = 10
_GONE = (404, 410)


class Version(NamedTuple):
    """What a server tells of a file's content. Any of it may be unknown."""

    tag: str = ""
    """The ETag, or else the date."""
    size: int | None = None
    modified: float | None = None
    copied: float | None = None
    """When the copy was made, if the server's word was not kept with it."""

    @classmethod
    def of_copy(cls, path: Path) -> "Version | None":
        return cls(size=path.stat().st_size, copied=path.stat().st_mtime) if path.is_file() else None

    @classmethod
    def read(cls, path: Path) -> "Version | None":
        return cls(*json.loads(path.read_bytes())) if path.exists() else None

    def write(self, path: Path) -> None:
        write_text(path, json.dumps(self))

    @property
    def key(self) -> str:
        return digest([self.size, self.copied or self.tag])[:12]

    def is_outdated_by(self, offered: "Version") -> bool:
        if self.size and offered.size and self.size != offered.size:
            return True
        if self.tag and offered.tag:
            return self.tag != offered.tag
        return bool(self.copied and offered.modified and offered.modified > self.copied)

    def updated(self, offered: "Version") -> "Version":
        """It keeps its `key` unless the file has changed."""
        if self == Version() or self.is_outdated_by(offered):
            return offered
        return self._replace(tag=self.tag or offered.tag) if self.copied else self


def shown(location: str) -> str:
    """For messages: a URL's query may hold a token."""
    return location.partition("?")[0] if "://" in location else location


def url_path(url: str) -> PurePosixPath:
    return PurePosixPath(unquote(urlsplit(url).path))


def cache_folder(key: object) -> Path:
    return user_cache() / "downloads" / digest(key)[:16]


def _failure(url: str, cause: object) -> str:
    advice = "Try again, or download it yourself and name the file."
    return f"{shown(url)} could not be fetched: {(str(cause) or type(cause).__name__).rstrip('.')}. {advice}"


@cache
def _trusted_certificates() -> "ssl.SSLContext":
    """Loading them takes longer than a small request."""
    import httpx

    return httpx.create_ssl_context()


@contextmanager
def _request(method: str, url: str, seconds: float, byte_range: str = "") -> Iterator["httpx.Response"]:
    import httpx

    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={byte_range}"} if byte_range else {})
    try:
        with httpx.stream(
            method, url, headers=headers, follow_redirects=True, timeout=seconds, verify=_trusted_certificates()
        ) as reply:
            if reply.status_code in PASSING_STATUSES:
                raise Passing(_refusal(url, reply), retry_after(reply.headers))
            yield reply
    except (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError) as error:
        is_offline = isinstance(error, httpx.ConnectError) and not byte_range
        raise (Unreachable if is_offline else Passing)(_failure(url, error)) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Unreachable(_failure(url, error)) from None


def _refusal(url: str, reply: "httpx.Response") -> str:
    return _failure(url, f"the server answered {reply.status_code} {reply.reason_phrase}")


def _version(reply: "httpx.Response") -> Version:
    headers, date = reply.headers, reply.headers.get("Last-Modified", "")
    size = headers.get("Content-Range" if reply.status_code == 206 else "Content-Length", "").rpartition("/")[2]
    is_known = size.isdecimal() and int(size) > 0 and "Content-Encoding" not in headers
    return Version(headers.get("ETag", date).removeprefix("W/"), int(size) if is_known else None, http_date(date))


def offered(url: str, *, may_be_a_page: bool = False) -> Version | None:
    """The version that the server has, with no download; None if it refuses to say. Raises Unreachable."""

    def ask() -> Version | None:
        for method, byte_range in (("HEAD", ""), ("GET", "0-0")):  # a signed address is good for GET alone
            with _request(method, url, ASKING_SECONDS, byte_range) as reply:
                if reply.is_success:
                    return (
                        None if may_be_a_page and "html" in reply.headers.get("Content-Type", "") else _version(reply)
                    )
        return None

    return retried(ask, can_do_without=True)


def _receive(url: str, partial: Path) -> Version | None:
    """Goes on from where an earlier attempt stopped, if the server still has the same version of the file."""
    from tqdm import tqdm

    mark = partial.with_suffix(".version")
    tag, _, size = mark.read_text(encoding="utf-8").partition("\n") if mark.exists() else ("", "", "")
    begun = Version(tag.removeprefix("W/"), int(size) if size else None)
    # One byte back, as a range that starts at the end of a file is refused.
    start = max(0, partial.stat().st_size - 1) if tag and partial.exists() else 0
    with _request("GET", url, TIMEOUT_SECONDS, f"{start}-" if start else "") as reply:
        version, status = _version(reply), reply.status_code
        # Many servers ignore If-Range, so the versions are compared here.
        is_the_rest = reply.headers.get("Content-Range", "").startswith(f"bytes {start}-") and version.tag == begun.tag
        if start and (status == 416 or (status == 206 and (not is_the_rest or begun.is_outdated_by(version)))):
            partial.unlink()
            raise Passing(_failure(url, "it keeps changing"), pause=0)
        if status in _GONE:
            return None
        if not reply.is_success:
            raise Unreachable(_refusal(url, reply))
        start = start if status == 206 else 0
        name = url_path(url).name
        progress = tqdm(None, name, version.size, False, initial=start, unit="B", unit_scale=True, disable=None)
        with partial.open("ab") as file, progress:
            file.truncate(start)
            is_resumable = "Content-Encoding" not in reply.headers
            write_text(mark, f"{version.tag}\n{version.size or ''}" if is_resumable else "")
            for chunk in reply.iter_bytes():
                progress.update(file.write(chunk))
    if partial.stat().st_size < (version.size or 0):
        raise Passing(_failure(url, "the server sent only a part"), pause=0)
    mark.unlink()
    return version


def _receive_whole(url: str, partial: Path) -> Version | None:
    furthest = 0

    def attempt() -> Version | None:
        nonlocal furthest
        try:
            return _receive(url, partial)
        except Passing as error:
            reached = partial.stat().st_size if partial.exists() else 0
            error.progressed, furthest = reached > furthest, max(reached, furthest)
            raise

    return retried(attempt)


@contextmanager
def saving(location: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS, errno.ENOTDIR):
            raise
        advice = "To keep downloads elsewhere, set XDG_CACHE_HOME, or HF_HOME for those from Hugging Face."
        raise Stop(f"{shown(location)} cannot be saved in {folder}: {error.strerror}. {advice}") from error


def download(url: str, target: Path, expected: str | None = None) -> Version | None:
    """None if the server has no such file. `target` appears whole and with the `expected` SHA-256, or not at all.

    A copy that has the `expected` digest costs no request. Any other is replaced.
    """
    partial = user_cache() / "downloads" / "partial" / digest(str(target))[:16]
    with saving(url, user_cache()):
        for folder in (partial.parent, target.parent):
            folder.mkdir(parents=True, exist_ok=True)
        with FileLock(partial.with_suffix(".lock")):
            if expected and target.is_file() and sha256(target) == expected:
                return Version()
            if (version := _receive_whole(url, partial)) is None:
                return None
            if expected and (actual := sha256(partial)) != expected:
                partial.unlink()
                raise Stop(
                    f"{shown(url)} has SHA-256 {actual}, but the config expects {expected}. "
                    "Check the address; or, if you mean to use this file, give its digest."
                )
            partial.replace(target)
            return version


def not_found(url: str, key: str) -> Stop:
    return Stop(f"{shown(url)} does not exist: the server has no such file. Check `{key}:` in the config.")


def local_names(urls: Mapping[str, str]) -> dict[str, PurePosixPath]:
    """Each URL's path below the folder that they all share."""
    paths = {url: url_path(url) for url in urls}
    first = next(iter(paths.values()))
    shared = next(folder for folder in first.parents if all(folder in path.parents for path in paths.values()))
    return {url: path.relative_to(shared) for url, path in paths.items()}
