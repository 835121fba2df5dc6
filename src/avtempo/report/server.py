"""`avtempo view`: the report and the media that it lists, on the loopback address, to whoever has the token."""

import asyncio
import json
import mimetypes
import re
import secrets
import socket
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from aiohttp import web

from avtempo.core import layout
from avtempo.core.errors import Stop
from avtempo.core.layout import MEDIA_KEY, MEDIA_LIST

# Any port, since `ssh -L` may forward from another. Other host names are refused, against DNS rebinding.
_OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_TEXT = {".md", ".tex", ".txt"}
_HEADERS = {
    "Cache-Control": "no-cache",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class _ExactFile(web.FileResponse):
    async def prepare(self, request: web.BaseRequest) -> Any:
        headers = request.headers.copy()
        headers.popall("Accept-Encoding", None)  # or aiohttp sends a NAME.gz from beside the file, which is not listed
        try:
            _ = request.http_range
        except ValueError:
            del headers["Range"]  # several ranges, or one that makes no sense, get the whole file
        return await super().prepare(request.clone(headers=headers))


@lru_cache(maxsize=1)
def _listed(path: Path, modified: int) -> dict[str, str]:
    return dict(json.loads(path.read_text(encoding="utf-8")))


def _locate(results: Path, request: web.Request) -> tuple[Path, str]:
    """The file that a request names, and its type."""
    report = (results / layout.REPORT).resolve()
    if key := request.query.get(MEDIA_KEY):
        path = results / _listed(report / MEDIA_LIST, (report / MEDIA_LIST).stat().st_mtime_ns)[key]
        kind = mimetypes.guess_type(path)[0] or ""
        return path, kind if kind.startswith(("video/", "audio/")) else "application/octet-stream"
    path = (report / (request.path.lstrip("/") or "index.html")).resolve()
    if not path.is_relative_to(report):
        raise web.HTTPNotFound
    kind = "text/plain" if path.suffix in _TEXT else mimetypes.guess_type(path)[0] or "application/octet-stream"
    return path, f"{kind}; charset=utf-8" if kind.startswith("text/") else kind


async def _serve_until_cancelled(application: web.Application, listener: socket.socket, greeting: str) -> None:
    # A paused video keeps its request open, and must not hold up Ctrl-C.
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        print(greeting, flush=True)
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()


def serve(results: Path, port: int) -> None:
    """Serve until interrupted. Port 0 takes any free one."""
    token = secrets.token_hex(24)
    cookie = f"avtempo-{secrets.token_hex(4)}"  # a browser shares cookies between ports, and so between reports

    async def respond(request: web.Request) -> web.StreamResponse:
        if not _OWN_HOST.fullmatch(request.headers.get("Host", "")):
            raise web.HTTPForbidden(text="Open this page as localhost or 127.0.0.1")
        given = request.query.get("token") or request.cookies.get(cookie, "")
        if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            raise web.HTTPForbidden(text="Open the whole address that `avtempo view` printed, with its token")
        with suppress(OSError, ValueError, KeyError):
            path, kind = _locate(results, request)
            if path.is_file():
                response = _ExactFile(path, headers=_HEADERS | {"Content-Type": kind})
                response.set_cookie(cookie, token, httponly=True, samesite="Strict")
                return response
        raise web.HTTPNotFound

    if not (results / layout.PAGE).is_file():
        raise Stop(
            f"There is no report in {results}. Run the workflow first, or name the results folder or its config."
        )
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise Stop(f"Port {port} cannot be used: {error}. Choose another with --port.") from error
    host, port = listener.getsockname()
    application = web.Application()
    application.router.add_get("/{name:.*}", respond)
    greeting = (
        f"The report is at http://{host}:{port}/?token={token} until you press Ctrl-C.\n"
        f"From another machine, first run: ssh -L {port}:{host}:{port} THIS-MACHINE"
    )
    # `asyncio.run` turns Ctrl-C into a cancellation, so that it is never raised in the middle of a request.
    asyncio.run(_serve_until_cancelled(application, listener, greeting))
