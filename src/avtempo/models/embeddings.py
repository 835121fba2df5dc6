"""Text embeddings through litellm."""

import copy
import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from avtempo.core.errors import TransientError
from avtempo.models.calls import Calls
from avtempo.models.journal import Entry, Sender
from avtempo.models.library import litellm

if TYPE_CHECKING:
    from avtempo.models.endpoint import Endpoint


async def embed(calls: Calls, model: str, texts: Sequence[str]) -> list[list[float]]:
    """One vector for each text, from one journalled call."""
    params = calls.settings_of(model).params
    sendable = [text.encode(errors="replace").decode() for text in texts]
    request = {"embed": sendable, "params": params}
    entry = await calls.request(model, request, partial(_prepare, texts=sendable, params=params), "embeddings")
    return list(entry["vectors"])


def _prepare(endpoint: "Endpoint", texts: list[str], params: dict[str, Any]) -> Sender:
    model, library = endpoint.settings, litellm()

    async def send(connection: dict[str, Any]) -> Entry:
        response = await library.aembedding(model=model.model, input=list(texts), **copy.deepcopy(params), **connection)
        vectors = [row.get("embedding") for row in sorted(response.data or [], key=lambda row: row.get("index") or 0)]
        if len(vectors) != len(texts) or not all(map(_is_vector, vectors)) or len(set(map(len, vectors))) != 1:
            raise TransientError(f"{endpoint.name} did not send one embedding for each text")
        tokens = getattr(response.usage, "prompt_tokens", 0) or 0
        return {"vectors": vectors, "input_tokens": tokens}

    return send


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(x) in (int, float) and math.isfinite(x) for x in value)
