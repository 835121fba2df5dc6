"""Whose limit ended a reply. Only one that the user set makes a reply that was cut off the model's answer."""

import re
from collections.abc import Mapping
from typing import Any

from avtempo.models.catalog import listed
from avtempo.models.estimates import text_tokens
from avtempo.models.journal import Entry
from avtempo.models.settings import Model

# For a model that has no row in litellm's table.
LONGEST_REPLY = 32_768
_LIMIT = re.compile(r"max_?(new|answer|output|completion)?_?tokens|max_length|n(um)?_predict", re.IGNORECASE)
# A server may count a few tokens fewer than the limit that ended the reply.
_NEARLY = 0.9
SMALLEST_CONTEXT = 500
_FIRST_RAISE, _GROWTH = 4096, 4
# What `avtempo run --model` and the starter of release 0.2 put into each request.
_RELEASED_LIMIT = 512


def token_limit(options: Mapping[str, Any]) -> int | None:
    """The lowest limit on a reply among these options, at any depth."""
    nested = (token_limit(value) for value in options.values() if isinstance(value, Mapping))
    named = (value for name, value in options.items() if _LIMIT.fullmatch(str(name)) and type(value) is int)
    return min((limit for limit in (*nested, *named) if limit and limit > 0), default=None)


def longest_reply(model: Model) -> int:
    return int(listed(model).get("max_output_tokens") or LONGEST_REPLY)


def is_cut_off(entry: Entry, allowed: int | None) -> bool:
    """Whether it was ended by something other than the model, or the tokens that the user `allowed`."""
    if entry["finish"] != "length" or entry.get("finish_reason") == "repetition":
        return False
    read, said = entry.get("input_tokens", 0), entry.get("output_tokens", 0)
    return allowed is None or (0 < said < _NEARLY * allowed and read + said >= SMALLEST_CONTEXT)


def raised_limit(entry: Entry, last: int | None, model: Model) -> int | None:
    """A max_tokens to go over a default that cut this reply off, unless none can help. `last` was tried for it.

    It grows in steps, since servers refuse a limit that does not fit their context.
    """
    said = entry.get("output_tokens") or round(text_tokens(entry["raw"] + entry.get("reasoning", "")))
    limit = min(max(_GROWTH * said, _FIRST_RAISE), longest_reply(model))
    return limit if limit > max(said, last or 0) and said >= _NEARLY * (last or 0) else None


def as_released(request: Any, model: Model) -> tuple[Any, float] | None:
    """The request under which release 0.2 may have stored the same reply, and how long that reply may be."""
    params = request[-1].get("params") if isinstance(request, list) and isinstance(request[-1], dict) else None
    if not params or params.get("temperature") != 0 or ((limit := token_limit(params)) and not model.greedy):
        return None
    return [*request[:-1], request[-1] | {"params": params | {"max_tokens": _RELEASED_LIMIT}}], limit or _RELEASED_LIMIT
