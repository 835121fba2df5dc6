"""One chat completion through litellm."""

import asyncio
import copy
import logging
import re
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from avtempo.core.errors import Stop, TransientError
from avtempo.core.settings import merged
from avtempo.models import completions, dialects
from avtempo.models.attachments import Attachments
from avtempo.models.catalog import Usage
from avtempo.models.dialects import MediaWriter
from avtempo.models.estimates import measure
from avtempo.models.failures import BadParameter, Blocked, Rejected, TooLong, classify, error_text
from avtempo.models.frame_cache import NamedFrames
from avtempo.models.journal import Entry, Sender
from avtempo.models.library import import_ahead, litellm
from avtempo.models.messages import Message, recipe

if TYPE_CHECKING:
    from avtempo.models.endpoint import Endpoint

logger = logging.getLogger("avtempo.models")

# How a server may refuse a frame that is only named. The words differ with the model, the version and the cache.
_MISS_STATUSES = (400, 422, 500)
_SCHEMA = "response_format"
_SCHEMA_WORDS = r"response_?format|schema|grammar|structured.?output|guided|json.?mode"
NO_MORE_ROOM = "Give its server a longer context, or set a max_tokens that fits to have such replies scored as they are"


class Options(NamedTuple):
    params: Mapping[str, Any]
    optional: Sequence[str] = ()
    """The params to leave out for a server that refuses them."""
    schema: Mapping[str, Any] | None = None
    """A `response_format`, which is optional too."""
    is_limit_raised: bool = False
    """Whether max_tokens is our attempt to go over a default, so that its refusal concerns this item alone."""


class _Request:
    """The messages of one call, encoded for its server."""

    def __init__(self, endpoint: "Endpoint", messages: Sequence[Message], options: str) -> None:
        self._endpoint, self._messages, self._options = endpoint, messages, options
        self._model, self._cache = endpoint.settings, endpoint.frame_cache
        self._encode(self._cache.writer(options) if self._model.family == "vllm" else MediaWriter())

    def _encode(self, writer: MediaWriter) -> None:
        self._writer, self.encoded = writer, dialects.encode(self._messages, self._model, writer)
        self._size = dialects.size_of(self.encoded.messages)

    async def send(self, follow_up: Sequence[Message], arguments: dict[str, Any]) -> Entry:
        """One attempt. If the server lacks a frame that is only named, the same attempt sends them all."""
        if "logger_fn" in arguments:  # the caller reads litellm's body, which must then hold the media
            self._encode(MediaWriter())
        if isinstance(self._writer, NamedFrames) and self._writer.has_left_out:
            try:
                entry = await self._post(follow_up, arguments)
                if self._cache.is_supported:  # else another kind of server has answered, perhaps without the frames
                    return entry
            except Exception as error:
                if getattr(error, "status_code", None) not in _MISS_STATUSES:
                    raise
            logger.info("%s did not take frames by their uuid, so they are sent again", self._endpoint.name)
            self._cache.note_miss()
            await asyncio.to_thread(self._encode, self._cache.writer(self._options, whole=True))
        return await self._post(follow_up, arguments)

    async def _post(self, follow_up: Sequence[Message], arguments: dict[str, Any]) -> Entry:
        endpoint, writer = self._endpoint, self._writer
        endpoint.body_collector.sending(self._size)
        conversation = [*self.encoded.messages, *dialects.encode(follow_up, self._model).messages]
        # litellm edits what it is given, and a retry must send the same again.
        arguments = copy.deepcopy({"model": self._model.model, "messages": conversation, **arguments})
        if not isinstance(writer, Attachments):
            return await _complete(endpoint, arguments)
        with endpoint.connections.client(writer, arguments.get("ssl_verify")) as client:
            entry = await _complete(endpoint, arguments | {"client": client})
        if isinstance(writer, NamedFrames):
            self._cache.note_reply(writer)
        return entry


def prepare(
    endpoint: "Endpoint", messages: Sequence[Message], given: Options, follow_up: Sequence[Message] = ()
) -> Sender:
    """`follow_up` is read at each attempt, so the caller can add to it in between."""
    model, params, optional = endpoint.settings, given.params, given.optional
    if given.schema:
        params, optional = {**params, _SCHEMA: given.schema}, [*optional, _SCHEMA]
    import_ahead()  # while the frames are decoded
    for_file = dialects.video_options(messages, model)
    options = dialects.spelled_for_omni(merged(for_file, params), model) if for_file else dict(params)
    request = _Request(endpoint, messages, repr(options))
    litellm()  # waited for in this thread, so that the event loop is not held up
    other_bytes = request.encoded.other_bytes
    kilobits = dialects.sound_kilobits(messages, model, other_bytes)
    sound = {"sound_kilobits": kilobits, "other_bytes": other_bytes} if kilobits else {}

    size = measure([{"messages": recipe(messages), "params": params}], model)

    async def count(arguments: dict[str, Any], others: Sequence[Message]) -> int:
        other = await asyncio.to_thread(_Request, endpoint, others, repr(options))
        plain = {name: value for name, value in arguments.items() if name not in (_SCHEMA, "max_completion_tokens")}
        try:
            entry = await other.send(follow_up, plain | {"max_tokens": 1})
        except Exception as error:
            if getattr(error, "status_code", None) in (400, 413, 422):
                return 0
            raise
        endpoint.note_spent(Usage.of(entry)._asdict())
        return int(entry["input_tokens"])

    async def send(connection: dict[str, Any], without: frozenset[str] = frozenset()) -> Entry:
        left_out = without | endpoint.unsupported.intersection(optional)
        sent = {name: value for name, value in options.items() if name not in left_out}
        try:
            entry = await request.send(follow_up, sent | connection)
        except Exception as error:
            failure = classify(error, endpoint.name, model)
            if isinstance(failure, Blocked):
                return {"raw": "", "finish": "refused", "finish_reason": "moderation"}
            if refused := _refused_param(error, failure, [name for name in optional if name in sent]):
                return await send(connection, without | {refused})
            if given.is_limit_raised and getattr(error, "status_code", None) in (400, 422):
                raise TooLong(f"{endpoint.name} was cut off, and a longer reply was refused. {NO_MORE_ROOM}") from error
            raise
        endpoint.note_unsupported(without)
        if await endpoint.prompt_check.was_cut(
            messages, size, entry["input_tokens"], partial(count, sent | connection)
        ):
            endpoint.note_spent(Usage.of(entry)._asdict())
            raise TooLong(
                f"too long for {endpoint.name}: its server read only {entry['input_tokens']:,} tokens and dropped the "
                "rest. Give it a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH), or send fewer frames"
            )
        return entry | sound | ({"left_out": sorted(left_out)} if left_out else {})

    return send


def _refused_param(error: Exception, failure: Exception, optional: Sequence[str]) -> str | None:
    """The optional parameter that an error is about. A rejection that names none may be about the schema."""
    is_rejection = isinstance(failure, BadParameter | Rejected)
    # Some servers answer an option that they cannot handle with 500 or 501.
    if is_rejection or getattr(error, "status_code", None) in (404, 500, 501):
        for name in optional:
            if re.search(_SCHEMA_WORDS if name == _SCHEMA else name, error_text(error), re.IGNORECASE):
                return name
    return _SCHEMA if is_rejection and _SCHEMA in optional else None


def _has_file(messages: Sequence[Mapping[str, Any]]) -> bool:
    return any(isinstance(part, dict) and "video_url" in part for message in messages for part in message["content"])


async def _complete(endpoint: "Endpoint", arguments: dict[str, Any]) -> Entry:
    name, model = endpoint.name, endpoint.settings
    started, body, listener = time.monotonic(), "", arguments.get("logger_fn")

    def observe(event: Mapping[str, Any]) -> None:
        nonlocal started, body
        if listener:
            listener(event)
        if event.get("log_event_type") == "pre_api_call":
            started = time.monotonic()  # litellm's first call spends half a second on imports before this
        elif event.get("log_event_type") == "post_api_call":
            body = str(event.get("original_response"))

    arguments["logger_fn"] = observe
    if model.family == "dashscope":
        response, reason = await _streamed(name, arguments)
    else:
        response, reason = await litellm().acompletion(**arguments), None
    latency = round(time.monotonic() - started, 4)
    if model.reuse_frames and not model.requests_per_minute:  # a miss would be a request beyond the limit
        endpoint.frame_cache.note_server(response.system_fingerprint)
    endpoint.prompt_check.is_ollama |= response.system_fingerprint == "fp_ollama"
    if _has_file(arguments["messages"]) and "weight_version" in (getattr(response, "metadata", None) or {}):
        raise Stop(
            f"{model.title(name)} is served by SGLang, which picks a file's frames at its own rate and drops its "
            "sound. Set `video: frames` in the system's input."
        )
    try:
        return {"latency": latency, **completions.read(response, name, body, reason)}
    except completions.OnlyReasoning as error:
        if endpoint.splits_reasoning or model.is_hosted or model.provider not in ("hosted_vllm", "openai"):
            raise
        raise Stop(
            f"{model.title(name)} sent its whole reply as reasoning, with no answer. Its server's reasoning parser "
            "does not suit the model: correct or remove --reasoning-parser (vLLM) or --reasoning-format (llama.cpp)."
        ) from error


async def _streamed(name: str, arguments: dict[str, Any]) -> tuple[Any, str]:
    """DashScope serves Qwen-Omni only as a stream. Gives the whole reply, and the server's finish reason."""
    stream = await litellm().acompletion(**arguments, stream=True, stream_options={"include_usage": True})
    chunks = [chunk async for chunk in stream]
    for choice in (choice for chunk in chunks for choice in chunk.choices):
        completions.raise_if_failed(choice, name)
    response = litellm().stream_chunk_builder(chunks)
    if response is None or not stream.received_finish_reason:
        raise TransientError(f"{name} broke off its reply")
    response.choices[0].message.content = response.choices[0].message.content or ""
    return response, stream.received_finish_reason
