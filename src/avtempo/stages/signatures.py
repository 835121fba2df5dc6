"""How a model is named beside a number."""

from typing import Any

from avtempo.files import digest
from avtempo.models.settings import Model


def model_signature(model: Model) -> str:
    revision = f"@{model.revision}" if model.revision else ""
    served = [value for key, value in model.identity("").items() if key in ("serve", "weights")]
    return f"{model.model.rpartition('/')[2]}{revision}#{digest([model.model, model.params, *served])[:4]}"


def response_notes(signature: dict[str, str], transcripts: set[str]) -> dict[str, Any]:
    """The same for a shard as for a whole table, so that a single shard need only be copied."""
    sources = sorted(transcripts)
    return {"signature": signature | ({"transcript": ",".join(sources)} if sources else {}), "transcripts": sources}
