"""Gemini's Live API. It replies in speech, of which we take the transcript."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import Any

from avtempo.core.errors import Stop
from avtempo.core.settings import merged
from avtempo.media.grid import SOUND_RATE
from avtempo.models.catalog import Usage
from avtempo.models.live.link import Done, Event, Leaving, Link, ServiceError, Text, Thinking
from avtempo.models.settings import Model

_INVALID_DATA, _POLICY_VIOLATION = 1007, 1008
_TRANSCRIPT_SECONDS = 0.3
"""How long to wait for the rest of a transcript, which may follow the end of its turn."""
_REFUSAL = re.compile(r"PROHIBITED|SAFE|BLOCKLIST|REJECTED|CELEBRITY|PEOPLE|MINORS|INPUT_OTHER")
_FINISHES = {"TURN_COMPLETE_REASON_UNSPECIFIED": "stop", "NEED_MORE_INPUT": "waiting"}
_LEAST_TURN_BYTES = 2 * round(0.15 * SOUND_RATE)
"""Gemini closes the connection at the end of an activity with no sound in it."""
_HANDLE_SECONDS = 5
_COMPRESSED_AT = 0.8


@contextmanager
def _close_codes(*, at_setup: bool) -> Iterator[None]:
    """Gemini's errors are WebSocket closes. Only at the setup of a new session do they show a mistake of ours."""
    from google.genai.errors import APIError

    try:
        yield
    except APIError as error:
        is_ours = at_setup and error.code in (_INVALID_DATA, _POLICY_VIOLATION)
        raise ServiceError(
            400 if is_ours else 500, f"the connection closed with {error.code}: {error.details}"
        ) from None


def _tokens(details: Any, *modalities: str) -> int:
    return sum(one.token_count or 0 for one in details or () if one.modality in modalities)


def _usage(counts: Any) -> Usage:
    return Usage(
        input_tokens=counts.prompt_token_count or 0,
        output_tokens=(counts.response_token_count or 0) + (counts.thoughts_token_count or 0),
        sound_tokens=_tokens(counts.prompt_tokens_details, "AUDIO"),
        picture_tokens=_tokens(counts.prompt_tokens_details, "IMAGE", "VIDEO"),
        cached_tokens=counts.cached_content_token_count or 0,
        cached_sound_tokens=_tokens(counts.cache_tokens_details, "AUDIO"),
        cached_picture_tokens=_tokens(counts.cache_tokens_details, "IMAGE", "VIDEO"),
    )


def _finish(reason: Any) -> str:
    if reason is None:
        return "stop"
    if finish := "refused" if _REFUSAL.search(reason.value) else _FINISHES.get(reason.value):
        return finish
    raise ServiceError(500, f"a reply ended as {reason.value}")


class GeminiLive(Link):
    name, library = "gemini-live", "google.genai"
    speaks_unprompted = None
    forgetting_param = "context_window_compression"
    least_sound_tokens, least_frame_tokens = 25, 64
    _handle: str | None = None
    _has_whole_transcript = _is_thinking = False

    @staticmethod
    def tokens_kept(context: int, longest_reply: int) -> float:
        return _COMPRESSED_AT * context

    @staticmethod
    def speaks_filler(model: Model, params: Mapping[str, Any]) -> bool:
        thinks_silently = re.search(r"gemini-(live-)?[23]", model.model)
        return "thinking" in model.model or ("thinking_config" in params and not thinks_silently)

    def _config(self, instructions: str) -> Any:
        from google.genai.types import LiveConnectConfig

        config: dict[str, Any] = {
            "response_modalities": ["AUDIO"],
            "output_audio_transcription": {},
            "system_instruction": instructions,
            "realtime_input_config": {
                "automatic_activity_detection": {"disabled": not self._proactive},
                "activity_handling": "NO_INTERRUPTION",
                "turn_coverage": "TURN_INCLUDES_ALL_INPUT",  # or sound between questions is left out
            },
            "context_window_compression": {"sliding_window": {}},  # or a session with video lasts 2 minutes
            "session_resumption": {"handle": self._handle},
        }
        if self._proactive:
            config["proactivity"] = {"proactive_audio": True, "proactive_video": True}
        params = {"max_output_tokens" if key == "max_tokens" else key: value for key, value in self._params.items()}
        try:
            return LiveConnectConfig(**merged(config, params))
        except ValueError as error:
            raise Stop(f"Gemini Live does not take these `params:`. {error}") from None

    async def open(self, held: AsyncExitStack, instructions: str) -> bool:
        from google.genai import Client
        from google.genai.types import HttpOptions

        config = self._config(instructions)
        options = HttpOptions(base_url=self._address, api_version="v1alpha" if config.proactivity else None)
        client = await asyncio.to_thread(Client, api_key=self._key, vertexai=False, http_options=options)
        held.push_async_callback(client.aio.aclose)
        with _close_codes(at_setup=self._handle is None):
            connecting = client.aio.live.connect(model=self._model, config=config)
            self._session = await held.enter_async_context(connecting)
        self.is_in_turn, self._turn_bytes = False, 0
        self._is_saved = asyncio.Event()
        return self._handle is not None

    async def send(self, pcm: bytes, jpegs: Sequence[bytes]) -> None:
        """When polled, the user's turn is all the media since the last question, and then the next question."""
        if not (self._proactive or self.is_in_turn):
            self.is_in_turn = True
            await self._session.send_realtime_input(activity_start={})
        self._turn_bytes += len(pcm)
        for jpeg in jpegs:
            await self._session.send_realtime_input(video={"data": jpeg, "mime_type": "image/jpeg"})
        if pcm:
            await self._session.send_realtime_input(audio={"data": pcm, "mime_type": f"audio/pcm;rate={SOUND_RATE}"})

    async def say(self, text: str) -> None:
        if self._proactive:
            await self._session.send_realtime_input(text=text)
            return
        await self.send(bytes(max(0, _LEAST_TURN_BYTES - self._turn_bytes)), ())
        await self._session.send_realtime_input(text=text)
        self._is_saved.clear()
        await self._session.send_realtime_input(activity_end={})
        self.is_in_turn, self._turn_bytes = False, 0

    async def wait_until_saved(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_saved.wait(), _HANDLE_SECONDS)

    async def events(self) -> AsyncIterator[Event]:
        with _close_codes(at_setup=False):
            while True:
                async for message in self._session.receive():
                    async for event in self._through_its_end(message):
                        yield event

    async def _through_its_end(self, message: Any) -> AsyncIterator[Event]:
        """The message's events. If it ends a turn, the rest of that turn's transcript comes first."""
        for event in self._events_in(message):
            yield event
        if (ending := self._ending(message.server_content)) is None:
            return
        late: list[Event] = []
        following = None
        with suppress(TimeoutError):
            async with asyncio.timeout(_TRANSCRIPT_SECONDS):
                while not (self._has_whole_transcript or following):
                    later = await anext(self._session.receive())
                    content = later.server_content
                    if content and (content.model_turn or content.turn_complete or content.interaction_status):
                        following = later
                    else:
                        late += self._events_in(later)
        self._has_whole_transcript = False
        for event in (*late, ending):
            yield event
        if following:
            async for event in self._through_its_end(following):
                yield event

    def _ending(self, content: Any) -> Done | Thinking | None:
        status = content and content.interaction_status
        if not (content and (content.turn_complete or (self._is_thinking and status in ("IDLE", "REQUIRES_ACTION")))):
            return None
        finish = _finish(content.turn_complete_reason)
        self._is_thinking = status == "IN_PROGRESS" and not self._proactive
        return Thinking() if self._is_thinking else Done(finish)

    def _events_in(self, message: Any) -> Iterator[Event]:
        content, update = message.server_content, message.session_resumption_update
        if update and update.resumable and update.new_handle:
            self._handle = update.new_handle
            self._is_saved.set()
        if message.go_away:
            yield Leaving()
        if transcript := content and content.output_transcription:
            self._has_whole_transcript = bool(transcript.finished)
            if transcript.text:
                yield Text(transcript.text)
        if message.usage_metadata:
            yield _usage(message.usage_metadata)
