"""Naming a frame that vLLM has in its cache, instead of sending it again.

vLLM keeps each picture that it has processed under the `uuid` that came with it, and takes that alone the next time. If
it no longer has the picture, its front end refuses the request before the engine sees it, and the frames are sent.
"""

import hashlib
import json
import re
import threading
from typing import Any, NamedTuple

from avtempo.media.view import Frame
from avtempo.models.attachments import Attachments
from avtempo.models.dialects import size_of

# The oldest that has been checked. Older ones are reported to crash when their processes' caches drift apart.
OLDEST_VLLM = (0, 35)
MOST_REMEMBERED = 4096
_LEFT_OUT = {"type": "image_url", "image_url": {"url": "data:,"}}

_Key = tuple[str, str]
"""The request's options, which may change how a picture is processed, and the frame's recipe."""


class _Sent(NamedTuple):
    uuid: str
    size: int
    """Of its whole part in a request."""


class FrameCache:
    """What one server is believed to have. Thread-safe."""

    def __init__(self) -> None:
        self.is_supported = False
        """Whether its latest reply came from a vLLM that is recent enough."""
        self._sent: dict[_Key, _Sent] = {}
        self._misses = 0
        self._whole_requests_due = 0
        self._lock = threading.Lock()

    def note_server(self, fingerprint: object) -> None:
        version = re.match(r"vllm-(\d+)\.(\d+)", str(fingerprint))
        self.is_supported = version is not None and (int(version[1]), int(version[2])) >= OLDEST_VLLM

    def writer(self, options: str, *, whole: bool = False) -> Attachments:
        """For the media of one request. With `whole`, no frame is left out."""
        if not self.is_supported:
            return Attachments()
        with self._lock:
            if self._whole_requests_due and not whole:
                self._whole_requests_due, whole = self._whole_requests_due - 1, True
        return NamedFrames({} if whole else self._sent, options)

    def note_reply(self, frames: "NamedFrames") -> None:
        with self._lock:
            self._misses = max(0, self._misses - frames.has_left_out)
            for key, sent in frames.named.items():
                self._sent.pop(key, None)
                self._sent[key] = sent
            while len(self._sent) > MOST_REMEMBERED:
                del self._sent[next(iter(self._sent))]

    def note_miss(self) -> None:
        """Each miss doubles the wait for the next try, so a cache that is off or too small costs few requests."""
        with self._lock:
            self._sent.clear()
            if not self._whole_requests_due:
                self._whole_requests_due, self._misses = 2**self._misses - 1, self._misses + 1


class NamedFrames(Attachments):
    def __init__(self, known: dict[_Key, _Sent], options: str) -> None:
        super().__init__()
        self._known, self._options = known, options
        self.named: dict[_Key, _Sent] = {}
        self.has_left_out = False

    def frame(self, frame: Frame) -> dict[str, Any]:
        key = (self._options, repr(frame.recipe))
        if sent := self._known.get(key):
            part, self.has_left_out = dict(_LEFT_OUT), True
            self.omitted += sent.size - size_of(part)
        else:
            before, jpeg = self.omitted, frame.jpeg()
            part = self.picture(jpeg)
            # vLLM trusts a uuid blindly, and one that two pictures share can crash it. So it is the picture's digest.
            sent = _Sent(hashlib.sha256(jpeg).hexdigest(), size_of(part) + self.omitted - before)
        self.named[key] = sent
        self.omitted -= len(sent.uuid)
        return part | {"uuid": sent.uuid}

    def filled_in(self, text: str) -> bytes:
        # An older vLLM would skip a picture that has no data, but refuses a part with no `type`. It is taken out
        # only here, since litellm insists on one.
        return super().filled_in(text.replace(json.dumps(_LEFT_OUT)[:-1], '{"image_url": null'))
