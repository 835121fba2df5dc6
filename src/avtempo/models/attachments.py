"""Keeping media out of litellm's way.

litellm writes a request as JSON, searches that text and copies it, at about 12 ms of CPU for each megabyte. So it is
given a placeholder for each piece of media, and its HTTP client sends the base64 there. The server gets the same bytes.
"""

import base64
import re
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from avtempo.models.dialects import MediaWriter

# Random, so that no prompt holds it. A placeholder is not base64, so a server that was sent one would refuse it.
_MARK = f"!{secrets.token_hex(8)}!"
_PLACEHOLDER = re.compile(rf"{_MARK}(\d+)!".encode())


class Attachments(MediaWriter):
    """The media of one request."""

    def __init__(self) -> None:
        self._encoded: list[bytes] = []

    def base64(self, data: bytes) -> str:
        placeholder = f"{_MARK}{len(self._encoded)}!"
        self._encoded.append(base64.b64encode(data))
        self.omitted += len(self._encoded[-1]) - len(placeholder)
        return placeholder

    def filled_in(self, text: str) -> bytes:
        pieces = _PLACEHOLDER.split(text.encode())
        pieces[1::2] = [self._encoded[int(number)] for number in pieces[1::2]]
        return b"".join(pieces)


class _Body:
    """Bytes that can be dropped while the request that they were sent with lives on."""

    data = b""

    async def __aiter__(self) -> AsyncIterator[bytes]:
        # In one piece. Between several, a server that answers 413 and hangs up would look like a broken connection.
        yield self.data


@cache
def _client_type() -> Any:
    from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

    class Client(AsyncHTTPHandler):  # type: ignore[misc]
        attachments: Attachments
        body: _Body

        async def post(self, url: str, data: str, headers: dict[str, Any], **options: Any) -> Any:
            self.body.data = self.attachments.filled_in(data)
            length = {"Content-Length": str(len(self.body.data))}
            return await super().post(url, content=self.body, headers=headers | length, **options)

    return Client


class Connections:
    """One model's open connections, through which requests with attachments go."""

    def __init__(self) -> None:
        self._pools: dict[Any, Any] = {}

    @contextmanager
    def client(self, attachments: Attachments, ssl_verify: bool | str | None) -> Iterator[Any]:
        """What litellm takes as `client`, for one attempt."""
        if ssl_verify not in self._pools:
            self._pools[ssl_verify] = _client_type()(ssl_verify=ssl_verify)
        client = _client_type()(client=self._pools[ssl_verify].client)
        client.attachments, client.body = attachments, _Body()
        try:
            yield client
        finally:
            # litellm's records of the call hold on to the client and the body until the next garbage collection.
            client.attachments, client.body.data = None, b""

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.close()
