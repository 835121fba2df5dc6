"""From counted requests to tokens, dollars and the requests that will not fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from avtempo.check.counting import Tally
from avtempo.models.catalog import listed, price
from avtempo.models.dialects import DASHSCOPE_PART_BYTES
from avtempo.models.settings import Model

TYPICAL_REPLY = 200
"""Tokens, until the journal has replies to go by."""


@dataclass
class Forecast:
    calls: float
    input_tokens: float
    output_tokens: float
    cost: float | None
    """None where the price is unknown."""
    most_cost: float | None
    """If every reply ran to its max_tokens. None where that is unknown."""


def _correction(tally: Tally) -> float:
    """How the server's count of paid requests compares with our estimate of them."""
    estimated = sum(estimate for estimate, _, _ in tally.counted)
    return sum(counted for _, counted, _ in tally.counted) / estimated if estimated else 1.0


def forecast(tally: Tally) -> Forecast:
    known, correction = price(tally.model), _correction(tally)
    typical = fmean(output for _, _, output in tally.counted) if tally.counted else TYPICAL_REPLY
    longest = listed(tally.model).get("max_output_tokens")
    reading = writing = cost = 0.0
    most: float | None = 0.0
    for _, size in tally.new:
        limit = longest if size.most_output is None else size.most_output
        tokens, output = size.tokens * correction, size.replies * (typical if limit is None else min(typical, limit))
        reading, writing = reading + tokens, writing + output
        if known:
            sound = size.sound_tokens * correction, size.transcribed_seconds, 0, size.picture_tokens * correction
            cost += known.of(tokens, output, *sound)
            most = None if most is None or limit is None else most + known.of(tokens, limit * size.replies, *sound)
    scale = tally.scale
    is_priced = known is not None or not tally.new
    return Forecast(
        len(tally.new) * scale,
        reading * scale,
        writing * scale,
        cost * scale if is_priced else None,
        most * scale if is_priced and most is not None else None,
    )


@dataclass(frozen=True)
class Context:
    tokens: int
    source: str
    holds_reply: bool
    """Whether max_tokens has to fit in it too, as on vLLM."""


def context_of(model: Model, by_server: int | None) -> Context | None:
    if model.context_tokens and model.context_tokens <= (by_server or model.context_tokens):
        return Context(model.context_tokens, "context_tokens", not model.is_hosted)
    if by_server:
        return Context(by_server, "the server", True)
    tokens = listed(model).get("max_input_tokens")
    return Context(tokens, "litellm's table", False) if tokens else None


def too_long(tally: Tally, context: Context | None) -> Iterator[str]:
    """One line for each item or stream with a request that will not fit."""
    correction, limit, named = _correction(tally), tally.model.max_request_mb, set()
    for scope, size in tally.new:
        if scope in named or size.stream_seconds:
            continue
        tokens = size.tokens * correction
        reply = (size.most_output or 0) if context and context.holds_reply else 0
        if context and tokens + reply > context.tokens:
            named.add(scope)
            room = f" and {reply:,} for the reply" if reply else ""
            yield f"{scope}: about {tokens:,.0f} tokens{room}, over {context.tokens:,} (from {context.source})"
        elif size.least_bytes > limit * 1e6:
            named.add(scope)
            yield f"{scope}: about {size.least_bytes / 1e6:,.2f} MB, over a max_request_mb of {limit:g}"
        elif tally.model.family == "dashscope" and size.largest_part > DASHSCOPE_PART_BYTES:
            named.add(scope)
            yield f"{scope}: a sound or file of about {size.largest_part / 1e6:,.1f} MB, over DashScope's limit for one"
