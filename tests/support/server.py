"""A stand-in model server on loopback. It speaks OpenAI's, Gemini's and Anthropic's protocols, and decodes requests."""

import base64
import json
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def _unpacked(url):
    return base64.b64decode(url.rpartition("base64,")[2])


@dataclass
class Request:
    path: str
    headers: Message
    raw: bytes
    arrived: float = field(default_factory=time.monotonic)

    @cached_property
    def body(self):
        return json.loads(self.raw)

    @property
    def model(self):
        return self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0]

    @cached_property
    def parts(self):
        """(kind, value) in order: text with a str; image, sound and video with bytes."""
        parts = []
        for message in self.body.get("messages", []):
            content = message["content"]
            for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                match part["type"]:
                    case "text":
                        parts.append(("text", part["text"]))
                    case "input_audio":
                        parts.append(("sound", _unpacked(part["input_audio"]["data"])))
                    case "image_url" | "video_url" as kind:
                        parts.append((kind.removesuffix("_url"), _unpacked(part[kind]["url"])))
        for part in (part for message in self.body.get("contents", []) for part in message["parts"]):
            if data := part.get("inline_data") or part.get("inlineData"):
                kind = (data.get("mime_type") or data["mimeType"]).partition("/")[0]
                parts.append(({"audio": "sound"}.get(kind, kind), _unpacked(data["data"])))
            elif "text" in part:
                parts.append(("text", part["text"]))
        return parts

    def _all(self, kind):
        return [value for found, value in self.parts if found == kind]

    @property
    def text(self):
        return "\n".join(self._all("text"))

    @property
    def images(self):
        return self._all("image")

    @property
    def sounds(self):
        return self._all("sound")

    @property
    def videos(self):
        return self._all("video")


@dataclass
class Http:
    """Any reply at all. `body` is JSON, or bytes."""

    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Completion:
    content: str | None
    finish: str = "stop"
    extra: dict = field(default_factory=dict)
    """More fields of the message, such as reasoning_content."""


HANG_UP = object()


def error(status, message="trouble", **headers):
    return Http(
        status, {"error": {"message": message, "code": status}}, {k.replace("_", "-"): v for k, v in headers.items()}
    )


def events(*chunks):
    """A streamed reply. A chunk is a choice, or else a whole event with `choices` or `error`."""
    about = {"id": "1", "created": 1, "model": "m", "object": "chat.completion.chunk"}
    bodies = [about | ({"choices": [{"index": 0, **chunk}]} if "delta" in chunk else chunk) for chunk in chunks]
    stream = "".join(f"data: {event}\n\n" for event in [*map(json.dumps, bodies), "[DONE]"])
    return Http(200, stream.encode(), {"Content-Type": "text/event-stream"})


def choice(content, **fields):
    """A reply with no token counts, and no finish reason unless one is given."""
    only = {"index": 0, "message": {"role": "assistant", "content": content}, **fields}
    return Http(200, {"id": "1", "created": 1, "model": "m", "object": "chat.completion", "choices": [only]})


def _http(request, reply):
    if isinstance(reply, Http):
        return reply
    if not isinstance(reply, Completion):
        reply = Completion(reply if isinstance(reply, str) else json.dumps(reply))
    if ":generateContent" in request.path:
        content = {"role": "model", "parts": [{"text": reply.content}]}
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        return Http(200, {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage})
    if request.path.endswith("/messages"):
        about = {"id": "1", "type": "message", "role": "assistant", "model": request.model, "stop_reason": "end_turn"}
        content, usage = [{"type": "text", "text": reply.content}], {"input_tokens": 100, "output_tokens": 10}
        return Http(200, {**about, "content": content, "usage": usage})
    message = {"role": "assistant", "content": reply.content, **reply.extra}
    about = {"id": "1", "created": 1, "model": request.model}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    if not request.body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": reply.finish}
        return Http(200, {**about, "object": "chat.completion", "choices": [choice], "usage": usage})
    return events({"delta": message}, {"delta": {}, "finish_reason": reply.finish}, {"choices": [], "usage": usage})


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        pass  # clients that are killed on purpose hang up


class ModelServer:
    """`reply(request)` returns text, JSON to send as text, a Completion, an Http or HANG_UP. It can be swapped."""

    def __init__(self, reply, port=0, keep=True):
        self.reply = reply
        self.requests = []
        """Stays empty with `keep=False`, for runs that send gigabytes."""
        self.count = 0
        self.most_at_once = 0
        self.crashes = []
        self.listing = []
        """The rows that /models gives."""
        self.pages = {}
        """What other paths give."""
        self.tokenizer = lambda request: error(404)
        """Answers /tokenize and /detokenize."""
        self._at_once = 0
        self._keep = keep
        self._lock = threading.Lock()
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                self._send(Http(200, owner.pages.get(self.path.partition("?")[0], {"data": owner.listing})))

            def do_POST(self):
                length = int(self.headers["Content-Length"])
                raw = self.rfile.read(length)
                answer = owner.tokenizer if self.path.endswith("tokenize") else owner._answer
                reply = answer(Request(self.path, self.headers, raw)) if len(raw) == length else HANG_UP
                if reply is HANG_UP:
                    self.close_connection = True
                else:
                    self._send(reply)

            def _send(self, reply):
                data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                self.send_response(reply.status)
                for name, value in {
                    "Content-Type": "application/json",
                    "Content-Length": len(data),
                    **reply.headers,
                }.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *arguments):
                pass

        self._listener = _Listener(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self._listener.server_port}/v1"
        self._thread = threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True)
        self._thread.start()

    def _answer(self, request):
        with self._lock:
            if self._keep:
                self.requests.append(request)
            self.count += 1
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            reply = self.reply(request)
            return reply if reply is HANG_UP else _http(request, reply)
        except Exception as crash:
            self.crashes.append(crash)
            return error(401, f"the test's server crashed: {crash!r}")
        finally:
            with self._lock:
                self._at_once -= 1

    def model(self, name="hosted_vllm/stand-in", **settings):
        """An entry for `models:` that points here, and retries without long waits."""
        return {"model": name, "api_base": self.url, "retries": 2, "backoff": 0.01, **settings}

    def take(self):
        """The requests since the last time."""
        with self._lock:
            taken, self.requests = self.requests, []
        return taken

    def close(self):
        self._listener.shutdown()
        self._listener.server_close()
        if self.crashes:
            raise self.crashes[0]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()
