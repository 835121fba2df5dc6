"""`avtempo view`: the report and the media that it lists, on the loopback address, and nothing else."""

import json
import mimetypes
import os
import re
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import parse_qs, unquote

from avtempo import layout
from avtempo.errors import Stop

MEDIA_LIST = "media.json"
MEDIA_KEY = "media"

# Any port, since `ssh -L` may forward from another. A page elsewhere that points its own name here is refused.
_OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")
_TEXT = {".md", ".tex", ".txt"}


@lru_cache(maxsize=1)
def _listed(path: Path, modified: int) -> dict[str, str]:
    return dict(json.loads(path.read_text(encoding="utf-8")))


def _wanted_bytes(header: str, size: int) -> range | None:
    """None for the whole file, which is also the answer to a header that asks for several ranges or makes no sense."""
    if not (match := _RANGE.fullmatch(header.strip())) or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(0, size - int(last)), size)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(size, int(last) + 1) if last else size)


class ReportServer(ThreadingHTTPServer):
    def __init__(self, results: Path, port: int) -> None:
        self.results = results
        super().__init__(("127.0.0.1", port), _Handler)

    def locate(self, target: str) -> tuple[Path, str] | None:
        """The file that a request names, and its type."""
        name, _, query = target.partition("?")
        report = (self.results / layout.REPORT).resolve()
        if keys := parse_qs(query).get(MEDIA_KEY):
            listing = report / MEDIA_LIST
            if (listed := _listed(listing, listing.stat().st_mtime_ns).get(keys[0])) is None:
                return None
            kind = mimetypes.guess_type(listed)[0] or ""
            return self.results / listed, kind if kind.startswith(("video/", "audio/")) else "application/octet-stream"
        path = (report / (unquote(name).lstrip("/") or "index.html")).resolve()
        if not path.is_relative_to(report):
            return None
        kind = "text/plain" if path.suffix in _TEXT else mimetypes.guess_type(path)[0] or "application/octet-stream"
        return path, f"{kind}; charset=utf-8" if kind.startswith("text/") else kind


class _Handler(BaseHTTPRequestHandler):
    server: ReportServer
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, "Open this page as localhost or 127.0.0.1")
            return
        try:
            found = self.server.locate(self.path)
            file = found[0].open("rb") if found and found[0].is_file() else None
        except (OSError, ValueError):
            found = file = None
        if not found or not file:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        with file:
            self._send(file, found[1])

    do_HEAD = do_GET

    def _send(self, file: BinaryIO, kind: str) -> None:
        size = os.fstat(file.fileno()).st_size
        wanted = _wanted_bytes(self.headers.get("Range", ""), size)
        if wanted is None:
            wanted = range(size)
            self.send_response(HTTPStatus.OK)
        elif wanted:
            self.send_response(HTTPStatus.PARTIAL_CONTENT)
            self.send_header("Content-Range", f"bytes {wanted[0]}-{wanted[-1]}/{size}")
        else:
            self.send_response(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
            self.send_header("Content-Range", f"bytes */{size}")
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(wanted)))
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("Cache-Control", "no-cache")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.end_headers()
        if wanted and self.command == "GET":
            self.connection.sendfile(file, wanted.start, len(wanted))

    def handle(self) -> None:
        with suppress(ConnectionError):  # a browser hangs up on each seek
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each seek would bury the address."""


def serve(results: Path, port: int) -> None:
    """Serve until interrupted. Port 0 takes any free one."""
    if not (results / layout.REPORT / "index.html").is_file():
        raise Stop(
            f"There is no report in {results}. Run the workflow first, or name the results folder or its config."
        )
    try:
        server = ReportServer(results, port)
    except (OSError, OverflowError) as error:
        raise Stop(f"Port {port} cannot be used: {error}. Choose another with --port.") from error
    with server:
        port = server.server_port
        print(f"The report is at http://127.0.0.1:{port}/ until you press Ctrl-C.")
        print(f"From another machine, first run: ssh -L {port}:127.0.0.1:{port} THIS-MACHINE", flush=True)
        server.serve_forever()
