"""Prices and limits from litellm's table. The file is read directly, since importing litellm takes seconds."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from avtempo.models.settings import Model

_LONG_PROMPT = 200_000


class Price(NamedTuple):
    """US dollars."""

    input_token: float
    output_token: float
    sound_token: float
    sound_second: float = 0.0
    long_prompt: tuple[float, float] | None = None
    """For input and output tokens, where a prompt of over 200,000 tokens costs more."""

    def of(self, input_tokens: float, output_tokens: float, sound_tokens: float = 0, seconds: float = 0) -> float:
        """`sound_tokens` are among the input tokens."""
        is_long = self.long_prompt is not None and input_tokens > _LONG_PROMPT
        reading, writing = self.long_prompt if self.long_prompt and is_long else (self.input_token, self.output_token)
        sound = sound_tokens * max(0.0, self.sound_token - reading) + seconds * self.sound_second
        return input_tokens * reading + output_tokens * writing + sound


@cache
def _table() -> dict[str, dict[str, Any]]:
    spec = find_spec("litellm")
    assert spec is not None and spec.origin is not None
    return dict(json.loads((Path(spec.origin).parent / "model_prices_and_context_window_backup.json").read_bytes()))


def listed(model: "Model") -> dict[str, Any]:
    """Its row in the table. Some providers' rows are named without the prefix."""
    if row := _table().get(model.model):
        return row
    row = _table().get(model.model.partition("/")[2], {})
    return row if model.provider and row.get("litellm_provider", "").startswith(model.provider) else {}


def price(model: "Model") -> Price | None:
    """The config's, or else litellm's. An unknown price is None, never 0."""
    if model.input_cost_per_token is not None and model.output_cost_per_token is not None:
        return Price(model.input_cost_per_token, model.output_cost_per_token, model.input_cost_per_token)
    row = listed(model)
    reading, writing = row.get("input_cost_per_token") or 0.0, row.get("output_cost_per_token") or 0.0
    by_the_second = 0.0 if reading else row.get("input_cost_per_second") or 0.0
    if not (reading or by_the_second):
        return None
    dearer = row.get("input_cost_per_token_above_200k_tokens")
    long_prompt = (dearer, row.get("output_cost_per_token_above_200k_tokens") or writing) if dearer else None
    return Price(reading, writing, row.get("input_cost_per_audio_token") or reading, by_the_second, long_prompt)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.995 or amount == 0 else f"${amount:.{6 if amount < 0.001 else 4}f}"
