"""One chat completion through litellm."""

import copy
import re
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from avtempo.core.errors import Stop, TransientError
from avtempo.core.settings import merged
from avtempo.models import completions, dialects
from avtempo.models.failures import BadParameter, Blocked, Rejected, classify, error_text
from avtempo.models.journal import Entry, Sender
from avtempo.models.library import litellm
from avtempo.models.messages import Message

if TYPE_CHECKING:
    from avtempo.models.endpoint import Endpoint

_SCHEMA = "response_format"
_SCHEMA_WORDS = r"response_?format|schema|grammar|structured.?output|guided|json.?mode"


def prepare(
    endpoint: "Endpoint",
    messages: Sequence[Message],
    params: Mapping[str, Any],
    follow_up: Sequence[Message] = (),
    optional: Sequence[str] = (),
) -> Sender:
    """`follow_up` is read at each attempt, so the caller can add to it in between.

    The params named in `optional` are left out for a server that refuses them.
    """
    model = endpoint.settings
    litellm()  # imported in this thread, so that the event loop is not held up
    encoded, other_bytes = dialects.encode(messages, model)
    kilobits = dialects.sound_kilobits(messages, model, other_bytes)
    sound = {"sound_kilobits": kilobits, "other_bytes": other_bytes} if kilobits else {}
    options = merged(dialects.video_options(messages, model), params)
    size = dialects.size_of(encoded)

    async def send(connection: dict[str, Any], without: frozenset[str] = frozenset()) -> Entry:
        endpoint.body_collector.sending(size)
        left_out = without | endpoint.unsupported.intersection(optional)
        # litellm edits what it is given, and a retry must send the same again.
        conversation = [*copy.deepcopy(encoded), *dialects.encode(follow_up, model).messages]
        sent = copy.deepcopy({name: value for name, value in options.items() if name not in left_out})
        try:
            entry = await _complete(endpoint, {"model": model.model, "messages": conversation, **sent, **connection})
        except Exception as error:
            failure = classify(error, endpoint.name, model)
            if isinstance(failure, Blocked):
                return {"raw": "", "finish": "refused", "finish_reason": "moderation"}
            if refused := _refused_param(error, failure, [name for name in optional if name in sent]):
                return await send(connection, without | {refused})
            raise
        endpoint.note_unsupported(without)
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
