"""What the strategies that put a view to one chat model share."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, field_validator

from avtempo.core.settings import FreeForm, Name
from avtempo.media.view import Frame
from avtempo.models.dialects import file_handling
from avtempo.models.messages import Part, seconds, user
from avtempo.models.settings import Model, check_params
from avtempo.systems.base import Needs, Reading, System, Turn
from avtempo.systems.inputs import Input, overlaid
from avtempo.systems.search.loop import answer_with_search
from avtempo.systems.search.settings import Search

PROMPTS = Path(__file__).parent / "prompts"


class OneModelSystem(System):
    """A strategy that shows its `input` to one model."""

    input_defaults: ClassVar[Mapping[str, Any]] = {}

    model: Name
    """A name under `models`."""
    input: Input = Field(default={}, validate_default=True)
    """What the model is shown."""
    params: FreeForm = {}
    """Request options, which override the model's own."""

    _check_params = field_validator("params")(check_params)

    @field_validator("input", mode="before")
    @classmethod
    def _with_defaults(cls, given: Any) -> Any:
        return overlaid(cls.input_defaults, given)

    def model_names(self) -> list[str]:
        return [self.model]

    def reading(self) -> Reading:
        return self.input.reading()

    def signature(self) -> dict[str, str]:
        return {"input": self.input.signature()}


class ChatSystem(OneModelSystem):
    local_keys = frozenset({"search", "model"})

    search: Search | None = None
    """A search tool for the model. Without one, questions that need a search are `unsupported`."""

    @property
    def needs_media(self) -> bool:
        return self.input.needs_media

    @property
    def reads_transcript(self) -> bool:
        return self.input.reads_transcript

    @property
    def insists_on_transcript(self) -> bool:
        return bool(self.input.transcript) and not self.input_defaults.get("transcript")

    @property
    def can_search(self) -> bool:
        return self.search is not None

    def needs(self) -> Needs:
        return Needs(self.model_names(), self.search.services() if self.search else {})

    def files(self) -> list[Path]:
        return self.search.files() if self.search else []

    def prompt_digests(self) -> dict[str, str]:
        searching = self.search.prompt_digests() if self.search else {}
        return super().prompt_digests() | {f"search.{name}": value for name, value in searching.items()}

    @property
    def frames_per_request(self) -> int | None:
        return self.reading().frames_per_ask

    def conflicts(self, models: Mapping[str, Model]) -> Iterator[str]:
        yield from self.input.conflicts(self.model, models[self.model], self.frames_per_request)
        if refusal := models[self.model].params_refusal(self.params):
            yield refusal

    def signature(self) -> dict[str, str]:
        return super().signature() | ({"search": self.search.signature()} if self.search else {})

    def model_signature(self, models: Mapping[str, Model]) -> dict[str, str]:
        return {"video": file_handling(models[self.model])} if self.input.video == "file" else {}

    async def answer(self, turn: Turn, parts: Sequence[Part], template: str, /, **facts: Any) -> str:
        """Ask the model, with the turn's history, and with the search tools if the turn may use them."""
        history = [(seconds(time), question, answer) for time, question, answer in turn.history]
        request = [*parts, self.render(template, prompt=turn.prompt, history=history, **facts)]
        if self.search and turn.may_search:
            frames = [part for part in parts if isinstance(part, Frame)]
            return await answer_with_search(self.search, turn, self.model, request, frames, self.params)
        return (await turn.calls.chat(self.model, [user(*request)], params=self.params)).text
